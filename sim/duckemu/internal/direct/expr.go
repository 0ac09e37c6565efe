package direct

import (
	"math"
	"slices"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
)

// Expr computes a value for each row of a query block.
type Expr struct {
	at func(in *input, row int) any
	// It reads no column before first or after last. Columns are numbered across the block's sources.
	first, last int
	// What it has outside any aggregate. These decide where SQL allows it.
	hasColumn, hasWindow, hasAggregate bool

	conjuncts  []*Expr     // of an AND
	comparison *comparison // if it is one
}

// input is the rows that a block's expressions see.
type input struct {
	rows    [][]any
	windows map[*Expr][]any
}

func (in *input) all(e *Expr) []any {
	values := make([]any, len(in.rows))
	for row := range values {
		values[row] = e.at(in, row)
	}
	return values
}

// tuple computes several expressions for one row.
func (in *input) tuple(exprs []*Expr, row int) []any {
	values := make([]any, len(exprs))
	for i, e := range exprs {
		values[i] = e.at(in, row)
	}
	return values
}

// derive returns an expression that is computed from others.
func derive(from []*Expr, at func(in *input, row int) any) *Expr {
	e := &Expr{at: at, first: math.MaxInt, last: -1}
	for _, part := range from {
		if part == nil {
			return nil
		}
		e.first, e.last = min(e.first, part.first), max(e.last, part.last)
		e.hasColumn, e.hasWindow, e.hasAggregate = e.hasColumn || part.hasColumn, e.hasWindow || part.hasWindow, e.hasAggregate || part.hasAggregate
	}
	return e
}

// ArePlain reports whether each needs no row but its own.
func ArePlain(exprs ...*Expr) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool { return e == nil || e.hasWindow || e.hasAggregate })
}

// Constant is the same for every row.
func Constant(v any) *Expr { return derive(nil, func(*input, int) any { return v }) }

// Column is column i of the block's sources.
func Column(i int) *Expr {
	return &Expr{at: func(in *input, row int) any { return in.rows[row][i] }, first: i, last: i, hasColumn: true}
}

// Call computes every argument, and then f.
func Call(f func([]any) (any, error), args ...*Expr) *Expr {
	return derive(args, func(in *input, row int) any { return refusal.Must(f(in.tuple(args, row))) })
}

// Not is NULL for NULL.
func Not(e *Expr) *Expr {
	return derive([]*Expr{e}, func(in *input, row int) any {
		if v, known := e.at(in, row).(bool); known {
			return !v
		}
		return nil
	})
}

// IsNull is never NULL.
func IsNull(e *Expr) *Expr {
	return derive([]*Expr{e}, func(in *input, row int) any { return e.at(in, row) == nil })
}

// And computes every part, since DuckDB may, and one of them may fail.
func And(parts ...*Expr) *Expr {
	e := decidedBy(false, parts)
	if e != nil {
		e.conjuncts = parts
	}
	return e
}

// Or computes every part, as And does.
func Or(parts ...*Expr) *Expr { return decidedBy(true, parts) }

func decidedBy(decisive bool, parts []*Expr) *Expr {
	return derive(parts, func(in *input, row int) any {
		var result any = !decisive
		for _, part := range parts {
			if v := part.at(in, row); v != !decisive && result != decisive {
				result = v
			}
		}
		return result
	})
}

// lazy is derive for an expression that may skip some of its parts. DuckDB never skips an aggregate or a window.
func lazy(parts []*Expr, at func(in *input, row int) any) *Expr {
	if !ArePlain(parts...) {
		return nil
	}
	return derive(parts, at)
}

// Case computes only the result that it gives. The last is its ELSE.
func Case(conditions, results []*Expr) *Expr {
	return lazy(slices.Concat(conditions, results), func(in *input, row int) any {
		taken := 0
		for taken < len(conditions) && conditions[taken].at(in, row) != true {
			taken++
		}
		return results[taken].at(in, row)
	})
}

// Coalesce computes nothing after the first that is not NULL.
func Coalesce(parts ...*Expr) *Expr {
	return lazy(parts, func(in *input, row int) (v any) {
		for i := 0; i < len(parts) && v == nil; i++ {
			v = parts[i].at(in, row)
		}
		return v
	})
}

// comparison says for which orders of its two sides it is true.
type comparison struct {
	left, right        *Expr
	less, equal, above bool
}

func (c *comparison) of(left, right any) any {
	if left == nil || right == nil {
		return nil
	}
	order := compare(left, right)
	return order < 0 && c.less || order == 0 && c.equal || order > 0 && c.above
}

// Compare applies one of SQL's six operators.
func Compare(operator string, left, right *Expr) *Expr {
	c := &comparison{left: left, right: right}
	switch operator {
	case "=":
		c.equal = true
	case "<>", "!=":
		c.less, c.above = true, true
	case "<", "<=":
		c.less, c.equal = true, operator == "<="
	case ">", ">=":
		c.above, c.equal = true, operator == ">="
	default:
		return nil
	}
	e := derive([]*Expr{left, right}, func(in *input, row int) any { return c.of(left.at(in, row), right.at(in, row)) })
	if e != nil {
		e.comparison = c
	}
	return e
}

// In is true if e equals one of a list.
func In(e *Expr, list []*Expr) *Expr {
	equals := make([]*Expr, len(list))
	for i, item := range list {
		equals[i] = Compare("=", e, item)
	}
	return Or(equals...)
}
