package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// from translates a FROM clause and brings its columns into scope.
func (t *Translator) from(sources []syntax.Source, s *scope) (sql string, rows direct.Rows) {
	rows = direct.Values([][]*direct.Expr{{}})
	for i, source := range sources {
		r := aliased(t.source(source, s.parent), source)
		if i == 0 {
			sql, rows = " FROM "+t.attach(r, s), r.Direct
			continue
		}
		left, width := len(s.columns), s.width
		sql += " " + source.Join + " JOIN " + t.attach(r, s)
		on := t.filter(" ON ", source.On, s)
		sql += on.sql + t.using(source.Using, left, s)
		join := direct.Join{Left: rows, Right: r.Direct, LeftWidth: width, RightWidth: len(r.Columns), On: on.inGo, KeepsLeft: source.Join == "LEFT"}
		if rows = nil; source.Join == "INNER" || source.Join == "LEFT" {
			rows = join.Rows()
		}
	}
	return sql, rows
}

func (t *Translator) source(source syntax.Source, s *scope) Relation {
	switch {
	case source.Query != nil:
		return t.query(source.Query, s)
	case source.Args != nil:
		return refusal.Must(t.Call(source.Table, source.ArgNames, argsOf(t.exprs(source.Args, &scope{}))))
	case source.Errors:
		return refusal.Must(t.OpenErrors(source.Table))
	case source.Values != nil:
		return valuesRelation(t.values(source.Values, s))
	}
	if r, found := s.cte(source.Table); found {
		return r
	}
	return refusal.Must(t.Open(source.Table))
}

func (t *Translator) values(rows [][]syntax.Expr, parent *scope) ([]Column, [][]term) {
	checkListLength(len(rows))
	defer func(was bool) { t.inValues = was }(t.inValues)
	t.inValues = true
	terms := make([][]term, len(rows))
	for i, row := range rows {
		terms[i] = t.exprs(row, &scope{parent: parent})
	}
	unifyColumns(terms, func(column []term) { t.unify("VALUES", column) })
	columns := make([]Column, len(terms[0]))
	for i, cell := range terms[0] {
		if columns[i] = (Column{Name: "COLUMN" + strconv.Itoa(i+1), Type: cell.Type}); cell.Type.IsJSON() {
			refusal.Raise(refusal.BadValuesClause.Compile("Invalid expression of type %s in VALUES clause", cell.Type))
		}
	}
	return columns, terms
}

func aliased(r Relation, source syntax.Source) Relation {
	if r = renamed(r, source.Columns); source.Alias != "" {
		r.Name = syntax.Name{source.Alias}
	}
	return r
}

func renamed(r Relation, names []string) Relation {
	if names == nil {
		return r
	}
	sameWidth(len(r.Columns), len(names))
	r.Columns = slices.Clone(r.Columns)
	for i, name := range names {
		r.Columns[i].Name = name
	}
	return r
}

func (t *Translator) alias() string { return "r" + strconv.Itoa(t.aliases) }

// embed returns a relation as an entry of FROM under a new alias, and its columns as seen from outside.
// The entries before it have width columns.
func (t *Translator) embed(r Relation, width int) (string, []term) {
	t.aliases++
	fields := make([]term, len(r.Columns))
	for i, c := range r.Columns {
		fields[i] = computed(t.alias()+"."+c.Field, c.Type).with(direct.Column(width + i))
	}
	if r.Stored {
		return r.SQL + " " + t.alias(), fields
	}
	return "(" + r.SQL + ") " + t.alias(), fields
}

// attach embeds a relation and brings its columns into scope.
func (t *Translator) attach(r Relation, s *scope) string {
	sql, fields := t.embed(r, s.width)
	s.width += len(fields)
	for i, field := range fields {
		if mask, masked := r.Masks[i]; masked {
			field = t.masked(field, mask)
		}
		s.columns = append(s.columns, output{term: field, name: r.Columns[i].Name, qualifier: r.Name, number: i + 1})
	}
	if r.Stored {
		s.ties = append(s.ties, t.alias()+"."+RowID)
	} else {
		s.ties = append(s.ties, join(fields))
	}
	return sql
}

// masked is what every use of a column sees, joins and filters included.
func (t *Translator) masked(field term, mask Mask) term {
	// A policy may ask who is reading, and a refresh is incremental all the same.
	defer func(was string) { t.NotIncremental = was }(t.NotIncremental)
	shown := t.expr(mask.Body, &scope{columns: []output{{term: field, name: mask.Parameter}}})
	if field.Type.Kind != value.Text {
		mask.Type = field.Type
	}
	return computed(t.coerce(shown, mask.Type).String(), mask.Type)
}

// CheckMask translates a policy's body, to find what is wrong with it.
func (t *Translator) CheckMask(mask Mask) (err error) {
	defer refusal.Catch(&err)
	t.masked(computed("NULL", mask.Type), mask)
	return nil
}

// using joins the first left columns of a scope to the rest, and puts each pair's merged column in front.
func (t *Translator) using(names []string, left int, s *scope) string {
	if names == nil {
		return ""
	}
	var merged []output
	var conditions []string
	for _, name := range names {
		a, b := &s.columns[mustFind(s.columns[:left], name)], &s.columns[left+mustFind(s.columns[left:], name)]
		a.merged, b.merged = true, true
		equal, _ := t.operator("=", []term{a.term, b.term})
		either, _ := t.conditional("COALESCE", []term{a.term, b.term})
		conditions, merged = append(conditions, equal.String()), append(merged, output{term: either, name: name})
	}
	s.columns = append(merged, s.columns...)
	return " ON " + strings.Join(conditions, " AND ")
}
