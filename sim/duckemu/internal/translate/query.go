package translate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

func (t *Translator) query(q *syntax.Query, parent *scope) Relation {
	outer := &scope{parent: parent, ctes: map[string]Relation{}}
	for _, cte := range q.With {
		r := renamed(t.query(cte.Query, outer), cte.Columns)
		r.Name = syntax.Name{cte.Name}
		outer.ctes[cte.Name] = r
	}
	s := &scope{parent: outer}
	var r Relation
	var outputs []output
	var block direct.Select
	if q.Select != nil {
		r, outputs, block = t.selectBlock(q.Select, s)
	} else {
		combined := t.setOperation(q, outer)
		from := t.attach(combined, s)
		r, outputs = project("SELECT ", s.columns), s.columns
		block = direct.Select{From: combined.Direct, Outputs: directOutputs(outputs)}
		r.SQL += " FROM " + from
	}
	order, keys := t.orderBy(q.Order, func(e syntax.Expr) term {
		// Here, unlike elsewhere, a name of the select list wins over a column.
		if ref, ok := e.(*syntax.ColumnRef); ok && len(ref.Name) == 1 && ref.Number == 0 {
			if i := slices.IndexFunc(outputs, func(o output) bool { return o.name == ref.Name[0] }); i >= 0 {
				return outputs[i].term
			}
		}
		return t.positional(e, outputs, s)
	})
	if r.SQL += order; q.Order != nil && q.Select != nil && !q.Select.Distinct {
		r.SQL += s.tieBreak()
	}
	block.Order = keys
	r.Direct, r.Ordered = block.Rows(), q.Order != nil
	if limit := t.rowCount("LIMIT", q.Limit); limit != nil {
		if r.SQL, r.Direct = r.SQL+" LIMIT "+limit.String(), direct.Limit(r.Direct, limit.Int64()); !r.Ordered {
			r.Direct = nil
		}
	}
	if offset := t.rowCount("OFFSET", q.Offset); offset != nil {
		r.SQL, r.Direct = r.SQL+" OFFSET "+offset.String(), nil
	}
	return r
}

func directOutputs(outputs []output) []*direct.Expr {
	exprs := make([]*direct.Expr, len(outputs))
	for i, o := range outputs {
		exprs[i] = o.direct()
	}
	return exprs
}

// rowCount returns nil if there is none.
func (t *Translator) rowCount(keyword string, e syntax.Expr) *big.Int {
	if e == nil {
		return nil
	}
	t.NotIncremental = "LIMIT"
	count := t.expr(e, &scope{})
	if count.Const && count.Value == nil {
		return nil
	}
	n, ok := count.Value.(*big.Int)
	if !ok || count.Type.Kind != value.Number || count.Type.Scale != 0 || n.Sign() < 0 || !n.IsInt64() {
		refusal.Raise(refusal.Syntax.Compile("Invalid row count in %s clause", keyword))
	}
	return n
}

func (t *Translator) setOperation(q *syntax.Query, s *scope) Relation {
	left := t.query(q.Left, s)
	if q.Right == nil {
		return left
	}
	if !strings.HasPrefix(q.Operator, "UNION") {
		t.NotIncremental = q.Operator
	}
	leftFrom, leftFields := t.embed(left, 0)
	right := t.query(q.Right, s)
	rightFrom, rightFields := t.embed(right, 0)
	unifyColumns([][]term{leftFields, rightFields}, func(column []term) { t.unify(q.Operator, column) })
	outputs := make([]output, len(leftFields))
	for i, field := range leftFields {
		outputs[i] = output{term: field, name: left.Columns[i].Name}
	}
	r := project("SELECT ", outputs)
	r.SQL += fmt.Sprintf(" FROM %s %s SELECT %s FROM %s", leftFrom, q.Operator, join(rightFields), rightFrom)
	if q.Operator == "UNION ALL" {
		r.Direct = direct.UnionAll(direct.Select{From: left.Direct, Outputs: directs(leftFields)}.Rows(),
			direct.Select{From: right.Direct, Outputs: directs(rightFields)}.Rows())
	}
	return r
}

func project(keyword string, outputs []output) Relation {
	var r Relation
	items := make([]string, len(outputs))
	for i, o := range outputs {
		items[i] = o.String() + " AS " + Field(i)
		r.Columns = append(r.Columns, Column{o.name, o.Type, Field(i)})
	}
	r.SQL = keyword + strings.Join(items, ", ")
	return r
}

func (t *Translator) selectBlock(q *syntax.Select, s *scope) (Relation, []output, direct.Select) {
	s.grouped = q.Group != nil || q.GroupAll
	from, rows := t.from(q.From, s)
	var outputs []output
	var group []term
	for _, item := range q.Items {
		aggregates := s.aggregates
		for _, o := range t.item(item, s) {
			if outputs = append(outputs, o); q.GroupAll && s.aggregates == aggregates {
				group = append(group, o.term)
			}
		}
	}
	if len(outputs) == 0 {
		refusal.Raise(refusal.Syntax.Compile("SELECT with no columns"))
	}
	keyword := "SELECT "
	if q.Distinct {
		keyword += "DISTINCT "
	}
	r := project(keyword, outputs)
	where := t.filter(" WHERE ", q.Where, s)
	if r.SQL += from + where.sql; q.Where != nil {
		rows = direct.Where(rows, where.inGo)
	}
	for _, e := range q.Group {
		group = append(group, t.positional(e, outputs, s))
	}
	if group != nil {
		r.SQL += " GROUP BY " + join(group)
	}
	r.SQL += t.filter(" HAVING ", q.Having, s).sql
	qualify, block := t.filter(" QUALIFY ", q.Qualify, s), direct.Select{From: rows, Outputs: directOutputs(outputs)}
	if r.SQL += qualify.sql; q.Qualify != nil {
		block.Qualify = []*direct.Expr{qualify.inGo}
	}
	for _, key := range group {
		block.Group = append(block.Group, key.direct())
		for i, o := range outputs {
			if !key.Const && o.sql == key.sql {
				block.Outputs[i] = direct.Shared(key.inGo)
			}
		}
	}
	if q.Distinct || q.GroupAll || q.Having != nil {
		block.From = nil
	}
	return r, outputs, block
}

func (t *Translator) item(item syntax.Item, s *scope) []output {
	if item.Expr == nil {
		outputs := slices.DeleteFunc(slices.Clone(s.columns), func(o output) bool { return !o.within(item.Qualifier) })
		if len(outputs) == 0 && item.Qualifier != nil {
			refusal.Raise(refusal.NoTable.Compile("Object '%s' does not exist or not authorized.", item.Qualifier))
		}
		for _, name := range item.Exclude {
			i := mustFind(outputs, name)
			outputs = slices.Delete(outputs, i, i+1)
		}
		return outputs
	}
	o := output{term: t.expr(item.Expr, s), name: item.Alias}
	if ref, ok := item.Expr.(*syntax.ColumnRef); item.Alias != "" {
		s.aliases = append(s.aliases, o)
	} else if ok && ref.Number == 0 {
		o.name = ref.Name.Last()
	} else {
		o.name = strings.ToUpper(item.Text)
	}
	return []output{o}
}

// positional translates a key of GROUP BY or ORDER BY, where a number stands for an entry of the select list.
func (t *Translator) positional(e syntax.Expr, outputs []output, s *scope) term {
	literal, ok := e.(*syntax.Literal)
	if !ok || literal.Type.Kind != value.Number {
		return t.expr(e, s)
	}
	n := literal.Value.(*big.Int)
	if literal.Type.Scale != 0 || n.Sign() <= 0 || n.Cmp(value.Int(len(outputs))) > 0 {
		refusal.Raise(refusal.BadGrouping.Compile("[%s] is not a valid position in the select list", n))
	}
	return outputs[n.Int64()-1].term
}

// filter translates a condition, with its keyword in front. If there is none, its SQL is empty.
func (t *Translator) filter(keyword string, e syntax.Expr, s *scope) term {
	if e == nil {
		return term{}
	}
	condition := t.expr(e, s)
	if kind := condition.Type.Kind; kind != value.Boolean && kind != value.Null {
		refusal.Raise(refusal.ArgumentTypes.Compile("Invalid data type [%s] for predicate", condition.Type))
	}
	condition = t.coerce(condition, boolean)
	return computed(keyword+condition.String(), boolean).with(condition.direct())
}

func (t *Translator) orderBy(keys []syntax.Order, translate func(syntax.Expr) term) (string, []direct.Key) {
	if keys == nil {
		return "", nil
	}
	written, inGo := make([]string, len(keys)), make([]direct.Key, len(keys))
	for i, key := range keys {
		by := translate(key.By)
		inGo[i] = direct.Key{By: by.direct(), Desc: key.Desc, NullsFirst: key.NullsFirst}
		if written[i] = by.String(); key.Desc {
			written[i] += " DESC"
		}
		if key.NullsFirst {
			written[i] += " NULLS FIRST"
		} else {
			written[i] += " NULLS LAST"
		}
	}
	return " ORDER BY " + strings.Join(written, ", "), inGo
}
