package translate

import (
	"fmt"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/function"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

var (
	boolean = value.Of(value.Boolean)
	text    = value.Of(value.Text)
	integer = value.Of(value.Number)
)

// term is a translated expression.
type term struct {
	function.Arg
	sql string // empty for a constant
	// inGo computes the same without DuckDB, or is nil.
	inGo *direct.Expr
}

func constant(v any, t value.Type) term {
	return term{Arg: function.Arg{Type: t, Const: true, Value: v}}
}

func computed(sql string, t value.Type) term { return term{Arg: function.Arg{Type: t}, sql: sql} }

// with gives a term its counterpart in Go.
func (e term) with(inGo *direct.Expr) term {
	e.inGo = inGo
	return e
}

func (e term) direct() *direct.Expr {
	if e.Const {
		return direct.Constant(e.Value)
	}
	return e.inGo
}

func directs(terms []term) []*direct.Expr {
	exprs := make([]*direct.Expr, len(terms))
	for i, e := range terms {
		exprs[i] = e.direct()
	}
	return exprs
}

func (e term) String() string {
	if e.Const {
		return Literal(e.Value, e.Type)
	}
	return e.sql
}

func join(terms []term) string { return joinWith(terms, ", ") }

func joinWith(terms []term, separator string) string { return strings.Join(written(terms), separator) }

func written(terms []term) []string {
	sql := make([]string, len(terms))
	for i, e := range terms {
		sql[i] = e.String()
	}
	return sql
}

func argsOf(terms []term) []function.Arg {
	args := make([]function.Arg, len(terms))
	for i, e := range terms {
		args[i] = e.Arg
	}
	return args
}

// invoke computes a call now if it can, and otherwise has DuckDB call back.
// A constant call that fails is left to DuckDB too, as a CASE may never reach it.
func (t *Translator) invoke(name string, plan function.Plan, args ...term) term {
	values, constants := make([]any, len(args)), true
	given := argsOf(args)
	for i := range args {
		if i < len(plan.Params) {
			args[i] = t.coerce(args[i], plan.Params[i])
		}
		values[i], constants = args[i].Value, constants && args[i].Const
	}
	if constants {
		if v, err := plan.Call(values); err == nil {
			return constant(v, plan.Result)
		}
	}
	inGo := direct.Call(plan.Call, directs(args)...)
	if plan.Native != nil {
		return computed(plan.Native(written(args)), plan.Result).with(inGo)
	}
	// Equal calls must read the same, or DuckDB would not match a select list with its GROUP BY.
	// A plan depends on its arguments' types, and on constants such as a format.
	key := name + plan.Result.String()
	for _, arg := range given {
		key += fmt.Sprintf(" %s %q", arg.Type, fmt.Sprint(arg.Value))
	}
	index, found := t.indexes[key]
	if !found {
		if t.indexes == nil {
			t.indexes, t.Returns = map[string]int{}, map[string]bool{}
		}
		index = len(t.Calls)
		t.Calls, t.indexes[key], t.Returns[Storage(plan.Result)] = append(t.Calls, plan), index, true
	}
	return computed(fmt.Sprintf("go_%s(%d, %s)", Storage(plan.Result), index, join(args)), plan.Result).with(inGo)
}

func (t *Translator) call(name string, args ...term) term {
	return t.invoke(name, refusal.Must(function.Resolve(t.Env, name, argsOf(args))), args...)
}

func (t *Translator) coerce(e term, to value.Type) term {
	from := e.Type
	holds := from.Kind == to.Kind && from.Precision <= to.Precision && from.Length <= to.Length &&
		(from.Scale == to.Scale || to.HasClock() && from.Scale < to.Scale)
	switch {
	case from.Kind == value.Null:
		return constant(nil, to)
	case holds:
		e.Type = to
		return e
	}
	return t.invoke("CAST", refusal.Must(function.Cast(t.Env, from, to, false)), e)
}

// unify converts terms, in place, to their common type.
func (t *Translator) unify(name string, terms []term) value.Type {
	return t.convertAll(terms, refusal.Must(function.Common(name, argsOf(terms))))
}

// align is unify for terms that are to be compared: one instant is one value, whatever its offset.
func (t *Translator) align(name string, terms []term) {
	common := refusal.Must(function.Common(name, argsOf(terms)))
	if common.Kind == value.TimestampTZ {
		common = value.Of(value.TimestampLTZ)
	}
	t.convertAll(terms, common)
}

func (t *Translator) convertAll(terms []term, to value.Type) value.Type {
	for i, e := range terms {
		if to.Kind == value.Number && e.Type.Kind == value.Text {
			e = t.coerce(e, function.AsNumber(e.Arg))
		}
		terms[i] = t.coerce(e, to)
	}
	return to
}

// unifyColumns gives each column of the rows one type, with unify or align.
func unifyColumns(rows [][]term, unify func([]term)) {
	column := make([]term, len(rows))
	for j := range rows[0] {
		for i, row := range rows {
			sameWidth(len(rows[0]), len(row))
			column[i] = row[j]
		}
		unify(column)
		for i, row := range rows {
			row[j] = column[i]
		}
	}
}

func sameWidth(want, got int) {
	if want != got {
		refusal.Raise(refusal.ColumnCount.Compile("invalid number of result columns, expected %d, got %d", want, got))
	}
}
