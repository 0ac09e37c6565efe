package translate

import (
	"fmt"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/function"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// aggregation is one call of an aggregate or window function.
type aggregation struct {
	*Translator
	*syntax.Call
	scope *scope
}

func (t *Translator) aggregate(c *syntax.Call, args []term, s *scope) (term, bool) {
	a := aggregation{t, c, s}
	if c.Name == "COUNT" && c.Star {
		args = []term{constant(true, boolean)}
	}
	switch c.Name {
	case "COUNT":
		return a.count("count", a.takes(args, 1, 1)...), true
	case "COUNT_IF":
		return a.count("count_if", t.coerce(a.takes(args, 1, 1)[0], boolean)), true
	case "MIN", "MAX", "ANY_VALUE":
		return a.write(c.Name, a.takes(args, 1, 1)[0].Type, args...), true
	case "MIN_BY", "MAX_BY":
		return a.write("arg_"+c.Name[:3]+"_null", a.takes(args, 2, 2)[0].Type, args...), true
	case "BOOLAND_AGG", "BOOLOR_AGG":
		name := "bool_" + strings.TrimSuffix(c.Name[4:], "_AGG")
		return a.write(name, boolean, t.coerce(a.takes(args, 1, 1)[0], boolean)), true
	case "SUM", "AVG":
		return a.sum(a.takes(args, 1, 1)), true
	case "LISTAGG":
		args = append(a.takes(args, 1, 2), constant("", text))[:2]
		t.convertAll(args, text)
		return computed("COALESCE("+a.write("string_agg", text, args...).sql+", '')", text), true
	case "ARRAY_AGG":
		items := a.write("string_agg", text, t.coerce(a.takes(args, 1, 1)[0], value.Of(value.Variant)), constant(",", text))
		return computed("concat('[', "+items.sql+", ']')", value.Of(value.Array)), true
	case "ROW_NUMBER", "RANK", "DENSE_RANK":
		return a.ranked().count(c.Name, a.takes(args, 0, 0)...), true
	case "FIRST_VALUE", "LAST_VALUE":
		return a.ranked().write(c.Name, a.takes(args, 1, 1)[0].Type, args...), true
	case "LAG", "LEAD":
		if len(a.takes(args, 1, 3)) > 1 {
			args[1] = computed(t.coerce(args[1], integer).String()+"::BIGINT", integer)
		}
		if len(args) == 3 {
			pair := []term{args[0], args[2]}
			t.unify(c.Name, pair)
			args[0], args[2] = pair[0], pair[1]
		}
		return a.ranked().write(c.Name, args[0].Type, args...), true
	}
	return term{}, false
}

func (a aggregation) takes(args []term, least, most int) []term {
	function.Arity(a.Name, len(args), least, most)
	return args
}

func (a aggregation) ranked() aggregation {
	if a.Over == nil || a.Over.Order == nil {
		refusal.Raise(refusal.Syntax.Compile("Window function type [%s] requires ORDER BY in window specification.", a.Name))
	}
	return a
}

func (a aggregation) count(name string, args ...term) term {
	e := a.write(name, value.Type{Kind: value.Number, Precision: 18}, args...)
	e.sql += "::HUGEINT"
	return e
}

func (a aggregation) sum(args []term) term {
	t := function.AsNumber(args[0].Arg)
	if args[0].Type.Kind == value.Text {
		t = value.Of(value.Float)
	}
	if !t.IsNumeric() {
		refusal.Raise(function.Mismatch(a.Name, argsOf(args)))
	}
	if t.Kind == value.Number {
		t = value.Decimal(t.Scale)
	}
	of := a.coerce(args[0], t)
	sum := a.write("sum", t, of)
	if a.Name == "AVG" {
		return a.call("/", sum, a.count("count", of))
	}
	return a.call("+", sum, constant(value.Int(0), integer)) // for its check of 38 digits
}

func (a aggregation) write(name string, result value.Type, args ...term) term {
	sql, fold := join(args), direct.Folds[strings.ToLower(name)]
	if a.Distinct {
		sql, fold = "DISTINCT "+sql, nil
	}
	if a.Within != nil && name != "string_agg" || a.IgnoreNulls && a.Over == nil {
		refusal.Raise(refusal.Syntax.Compile("Function %s takes no WITHIN GROUP or IGNORE NULLS.", a.Name))
	}
	within, _ := a.orderBy(a.Within, a.term)
	if sql += within; a.IgnoreNulls {
		sql += " IGNORE NULLS"
	}
	e := computed(fmt.Sprintf("%s(%s)", name, sql), result)
	if a.Over == nil {
		a.scope.grouped = true
		if a.scope.aggregates++; fold != nil {
			e.inGo = fold.All(args[0].direct())
		}
		return e
	}
	over, window := a.window()
	switch e.sql += " OVER (" + over + ")"; {
	case a.Over.Frame != "", a.Distinct, a.IgnoreNulls:
	case name == "ROW_NUMBER":
		e.inGo = window.RowNumber()
	case fold != nil:
		e.inGo = fold.Over(window, args[0].direct())
	}
	return e
}

func (a aggregation) term(e syntax.Expr) term { return a.expr(e, a.scope) }

func (a aggregation) window() (string, direct.Window) {
	w, sql := a.Over, ""
	partition := a.exprs(w.Partition, a.scope)
	if w.Partition != nil {
		sql = "PARTITION BY " + join(partition)
	}
	order, keys := a.orderBy(w.Order, a.term)
	sql += order
	frame := w.Frame
	if frame == "" && strings.HasSuffix(a.Name, "_VALUE") && w.Order != nil {
		frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
	}
	if a.Name == "ROW_NUMBER" || a.Name == "LAG" || a.Name == "LEAD" || strings.HasPrefix(frame, "ROWS") {
		sql += a.scope.tieBreak()
	}
	return sql + " " + frame, direct.Window{Partition: directs(partition), Order: keys}
}
