package direct

import (
	"cmp"
	"math/big"
	"slices"
)

// Key is one key of an ORDER BY.
type Key struct {
	By               *Expr
	Desc, NullsFirst bool
}

func ascending(exprs []*Expr) (keys []Key) {
	for _, by := range exprs {
		keys = append(keys, Key{By: by})
	}
	return keys
}

func exprsOf(keys []Key) []*Expr {
	exprs := make([]*Expr, len(keys))
	for i, key := range keys {
		exprs[i] = key.By
	}
	return exprs
}

// sorted is an input's rows in the order of some keys.
type sorted struct {
	keys   []Key
	values [][]any // of the keys, by row
	rows   []int
}

func (in *input) sort(keys []Key) sorted {
	s, exprs := sorted{keys, make([][]any, len(in.rows)), make([]int, len(in.rows))}, exprsOf(keys)
	for row := range in.rows {
		s.rows[row], s.values[row] = row, in.tuple(exprs, row)
	}
	slices.SortFunc(s.rows, func(a, b int) int {
		if order := s.compare(len(keys), a, b); order != 0 {
			return order
		}
		return a - b
	})
	return s
}

// compare orders two rows by the first n keys.
func (s sorted) compare(n, a, b int) int {
	for i, key := range s.keys[:n] {
		x, y, result := s.values[a][i], s.values[b][i], 0
		if x == nil || y == nil {
			if result = order(x == nil, y == nil); key.NullsFirst {
				result = -result
			}
		} else if result = compare(x, y); key.Desc {
			result = -result
		}
		if result != 0 {
			return result
		}
	}
	return 0
}

// runs splits sorted rows into those that tie on the first n keys.
func (s sorted) runs(rows []int, n int) (runs [][]int) {
	start := 0
	for i := range rows {
		if i+1 == len(rows) || s.compare(n, rows[i], rows[i+1]) != 0 {
			runs, start = append(runs, rows[start:i+1]), i+1
		}
	}
	return runs
}

// requireSame gives up unless it makes no difference which of some tied rows comes first.
func requireSame(rows [][]any, tied []int) {
	for _, row := range tied[1:] {
		giveUpIf(!Same(rows[tied[0]], rows[row]))
	}
}

// Window is an OVER with the default frame: the partition, up to the last row that ties with the current one.
type Window struct {
	Partition []*Expr
	Order     []Key
}

// function calls fill for each partition, as runs of rows that tie, to set their results.
func (w Window) function(arg *Expr, fill func(in *input, ties [][]int, results []any)) *Expr {
	keys := append(ascending(w.Partition), w.Order...)
	parts := append(exprsOf(keys), arg)
	if !ArePlain(parts...) {
		return nil
	}
	var e *Expr
	e = derive(parts, func(in *input, row int) any {
		results, done := in.windows[e]
		if !done {
			results = make([]any, len(in.rows))
			s := in.sort(keys)
			for _, partition := range s.runs(s.rows, len(w.Partition)) {
				fill(in, s.runs(partition, len(keys)), results)
			}
			in.windows[e] = results
		}
		return results[row]
	})
	e.hasWindow = true
	return e
}

// RowNumber is ROW_NUMBER() over the window.
func (w Window) RowNumber() *Expr {
	return w.function(Constant(nil), func(in *input, ties [][]int, results []any) {
		var n int64
		for _, tied := range ties {
			requireSame(in.rows, tied)
			for _, row := range tied {
				n++
				results[row] = big.NewInt(n)
			}
		}
	})
}

// Fold is an aggregate function. It passes over NULLs.
type Fold struct {
	start any
	add   func(total, v any) any
}

// Folds holds the aggregate functions that are covered, by DuckDB's name in lower case.
var Folds = map[string]*Fold{
	"count": {new(big.Int), func(total, _ any) any { return new(big.Int).Add(total.(*big.Int), big.NewInt(1)) }},
	"count_if": {nil, func(total, v any) any {
		n, _ := total.(*big.Int)
		return new(big.Int).Add(cmp.Or(n, new(big.Int)), big.NewInt(int64(order(v.(bool), false))))
	}},
	"min": {nil, extreme(-1)},
	"max": {nil, extreme(+1)},
	"sum": {nil, func(total, v any) any {
		n, isNumber := v.(*big.Int)
		// The order of the rows decides a sum of floats, and whether one of large numbers overflows.
		if giveUpIf(!isNumber || n.BitLen() > 100); total != nil {
			n = new(big.Int).Add(total.(*big.Int), n)
		}
		return n
	}},
}

func extreme(direction int) func(total, v any) any {
	return func(total, v any) any {
		if total == nil || compare(v, total) == direction {
			return v
		}
		return total
	}
}

func (f *Fold) next(total, v any) any {
	if v == nil {
		return total
	}
	return f.add(total, v)
}

// Over is the function over a window.
func (f *Fold) Over(w Window, arg *Expr) *Expr {
	return w.function(arg, func(in *input, ties [][]int, results []any) {
		total := f.start
		for _, tied := range ties {
			for _, row := range tied {
				total = f.next(total, arg.at(in, row))
			}
			for _, row := range tied {
				results[row] = total
			}
		}
	})
}

// Shared is a key of GROUP BY, which all the rows of a group share.
func Shared(key *Expr) *Expr { return (&Fold{add: func(_, v any) any { return v }}).All(key) }

// All is the function over all the rows of a block, or of a group.
func (f *Fold) All(arg *Expr) *Expr {
	if !ArePlain(arg) {
		return nil
	}
	e := derive(nil, func(in *input, _ int) any {
		total := f.start
		for _, v := range in.all(arg) {
			total = f.next(total, v)
		}
		return total
	})
	e.hasAggregate = true
	return e
}
