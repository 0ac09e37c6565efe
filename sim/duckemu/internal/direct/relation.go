package direct

import "slices"

// Nothing here can be interrupted. So a join tries no more pairs of rows than this, and no relation has more rows.
const pairsMax, rowsMax = 1 << 20, 10_000

// Values is a VALUES list. With one empty row, it is what a SELECT with no FROM reads.
func Values(rows [][]*Expr) Rows {
	if len(rows) > rowsMax {
		return nil
	}
	for _, row := range rows {
		if !ArePlain(row...) || derive(row, nil).hasColumn {
			return nil
		}
	}
	return func() [][]any {
		values := make([][]any, len(rows))
		for i, row := range rows {
			values[i] = new(input).tuple(row, 0)
		}
		return values
	}
}

// UnionAll is the rows of one, and then those of the other.
func UnionAll(first, second Rows) Rows {
	if first == nil || second == nil {
		return nil
	}
	return func() [][]any {
		rows := slices.Concat(first(), second())
		giveUpIf(len(rows) > rowsMax)
		return rows
	}
}

// Join is an inner or left join, on comparisons that each have a side from either relation.
type Join struct {
	Left, Right           Rows
	LeftWidth, RightWidth int
	On                    *Expr
	KeepsLeft             bool
}

// split returns a condition's comparisons, each with the left relation's side on its left, or nil.
func (j Join) split(e *Expr) (all []comparison) {
	for _, part := range e.conjuncts {
		some := j.split(part)
		if some == nil {
			return nil
		}
		all = append(all, some...)
	}
	switch c := e.comparison; {
	case c == nil, !c.left.hasColumn, !c.right.hasColumn:
	case c.left.last < j.LeftWidth && c.right.first >= j.LeftWidth:
		return []comparison{*c}
	case c.right.last < j.LeftWidth && c.left.first >= j.LeftWidth:
		return []comparison{{left: c.right, right: c.left, less: c.above, equal: c.equal, above: c.less}}
	}
	return all
}

// Rows returns the joined rows.
func (j Join) Rows() Rows {
	if j.Left == nil || j.Right == nil || !ArePlain(j.On) {
		return nil
	}
	conditions := j.split(j.On)
	if conditions == nil {
		return nil
	}
	return func() (joined [][]any) {
		left, right := &input{rows: j.Left()}, &input{}
		for _, row := range j.Right() {
			right.rows = append(right.rows, append(make([]any, j.LeftWidth, j.LeftWidth+j.RightWidth), row...))
		}
		giveUpIf(len(left.rows)*len(right.rows) > pairsMax)
		leftSides, rightSides := make([][]any, len(conditions)), make([][]any, len(conditions))
		for i, c := range conditions {
			leftSides[i], rightSides[i] = left.all(c.left), right.all(c.right)
		}
		for l, row := range left.rows {
			before := len(joined)
			for r, other := range right.rows {
				met := 0
				for met < len(conditions) && conditions[met].of(leftSides[met][l], rightSides[met][r]) == true {
					met++
				}
				if met == len(conditions) {
					joined = append(joined, slices.Concat(row, other[j.LeftWidth:]))
				}
			}
			if j.KeepsLeft && len(joined) == before {
				joined = append(joined, slices.Concat(row, make([]any, j.RightWidth)))
			}
			giveUpIf(len(joined) > rowsMax)
		}
		return joined
	}
}

// Where keeps the rows for which a condition is true.
func Where(from Rows, condition *Expr) Rows {
	if from == nil || !ArePlain(condition) {
		return nil
	}
	return func() (kept [][]any) {
		in := &input{rows: from()}
		for i, row := range in.rows {
			if condition.at(in, i) == true {
				kept = append(kept, row)
			}
		}
		return kept
	}
}

// Select is a query block from its select list on. Group, Qualify and Order are empty if it has none.
type Select struct {
	From    Rows
	Outputs []*Expr
	Group   []*Expr
	Qualify []*Expr
	Order   []Key
}

// Rows returns the block's result. It leaves to DuckDB what DuckDB would refuse.
func (s Select) Rows() Rows {
	selected := derive(slices.Concat(s.Outputs, s.Qualify), nil)
	whole := derive(append(exprsOf(s.Order), selected), nil)
	switch {
	case s.From == nil, whole == nil, s.Qualify != nil && !selected.hasWindow:
		return nil
	case (whole.hasAggregate || s.Group != nil) && (whole.hasColumn || whole.hasWindow || s.Order != nil), !ArePlain(s.Group...):
		return nil
	case s.Group != nil:
		return s.grouped
	case whole.hasAggregate:
		return func() [][]any { return [][]any{(&input{rows: s.From()}).tuple(s.Outputs, 0)} }
	}
	return func() (result [][]any) {
		in := &input{rows: s.From(), windows: map[*Expr][]any{}}
		outputs, isKept := make([][]any, len(in.rows)), make([]bool, len(in.rows))
		for row := range in.rows {
			outputs[row], isKept[row] = in.tuple(s.Outputs, row), s.Qualify == nil || s.Qualify[0].at(in, row) == true
		}
		order := in.sort(s.Order)
		kept := slices.DeleteFunc(order.rows, func(row int) bool { return !isKept[row] })
		if s.Order != nil {
			for _, tied := range order.runs(kept, len(s.Order)) {
				requireSame(outputs, tied)
			}
		}
		for _, row := range kept {
			result = append(result, outputs[row])
		}
		return result
	}
}

func (s Select) grouped() (result [][]any) {
	in := &input{rows: s.From()}
	order := in.sort(ascending(s.Group))
	for _, members := range order.runs(order.rows, len(s.Group)) {
		group := &input{}
		for _, row := range members {
			group.rows = append(group.rows, in.rows[row])
		}
		result = append(result, group.tuple(s.Outputs, 0))
	}
	return result
}

// Limit keeps the first rows of a relation that is in order.
func Limit(ordered Rows, n int64) Rows {
	if ordered == nil {
		return nil
	}
	return func() [][]any {
		rows := ordered()
		return rows[:min(n, int64(len(rows)))]
	}
}
