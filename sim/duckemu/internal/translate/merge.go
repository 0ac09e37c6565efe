package translate

import (
	"slices"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// Merge translates a MERGE into one query, with a row for each source row and match that some clause takes.
// Its columns are the clause's index, the target's row id or NULL, the target's columns as they are stored, and then
// the values of each clause in turn. A value is computed only for the rows of its own clause.
func (t *Translator) Merge(m *syntax.Merge, target Relation) (r Relation, err error) {
	defer refusal.Catch(&err)
	both, source := &scope{}, aliased(t.source(m.Source, nil), m.Source)
	from := " FROM " + t.attach(source, both)
	sourceOnly := &scope{columns: slices.Clone(both.columns)}
	from += " LEFT JOIN " + t.attach(aliased(target, m.Target), both)
	alias := t.alias()
	id := computed(alias+"."+RowID, integer).with(direct.Column(both.width))
	on := t.filter(" ON ", m.On, both)
	unmatched, _ := t.operator("IS NULL", []term{id})
	matched, _ := t.operator("NOT", []term{unmatched})

	var conditions, indexes []term
	values := make([][]term, len(m.Clauses))
	for i, c := range m.Clauses {
		s, applies := both, matched
		if c.Verb == "INSERT" {
			s, applies = sourceOnly, unmatched
		}
		if c.Condition != nil { // nested, so that it is not computed for the other kind of row
			applies = only(applies, t.filter("", c.Condition, s))
		}
		conditions, indexes = append(conditions, applies), append(indexes, constant(value.Int(i), integer))
		values[i] = t.exprs(c.Values, s)
		for _, set := range c.Set {
			values[i] = append(values[i], t.expr(set.Value, s))
		}
	}
	clause := firstTrue(conditions, append(indexes, constant(nil, integer)), integer)
	outputs := []output{{term: clause}, {term: id}}
	for i, c := range target.Columns {
		outputs = append(outputs, output{term: computed(alias+"."+c.Field, c.Type).with(direct.Column(len(source.Columns) + i))})
	}
	for i := range values {
		isTaken, _ := t.operator("=", []term{clause, indexes[i]})
		for _, v := range values[i] {
			if !v.Const && strings.Contains(v.sql, "(") { // neither a constant nor a bare column can fail
				v = only(isTaken, v)
			}
			outputs = append(outputs, output{term: v})
		}
	}
	r = project("SELECT ", outputs)
	r.SQL += from + on.sql + " WHERE " + clause.sql + " IS NOT NULL"
	join := direct.Join{Left: source.Direct, Right: target.WithIDs, LeftWidth: len(source.Columns), RightWidth: len(target.Columns) + 1, On: on.inGo, KeepsLeft: true}
	if exprs := directOutputs(outputs); direct.ArePlain(exprs...) {
		r.Direct = direct.Select{From: direct.Where(join.Rows(), direct.Not(direct.IsNull(clause.inGo))), Outputs: exprs}.Rows()
	}
	return r, nil
}

// only computes e where a condition holds, and is NULL elsewhere.
func only(condition, e term) term {
	return firstTrue([]term{condition}, []term{e, constant(nil, e.Type)}, e.Type)
}
