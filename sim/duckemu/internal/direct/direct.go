// Package direct answers plain queries on small tables in Go. DuckDB takes milliseconds to plan any query, which
// would be most of a simulated run.
//
// It is a shortcut, and has no behaviour of its own: it answers only where SQL fixes the answer. A nil *Expr or Rows
// stands for something that it does not cover, and makes all that is built from it nil. A query that meets an error,
// or a tie between rows that differ, is given up. DuckDB then has the word.
package direct

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
)

// Rows computes a relation. Values have the forms that package value gives them.
type Rows func() [][]any

var errGivenUp = errors.New("left to DuckDB")

func giveUpIf(reason bool) {
	if reason {
		refusal.Raise(errGivenUp)
	}
}

// Answer returns the rows, unless the query is left to DuckDB.
func (r Rows) Answer() (rows [][]any, ok bool) {
	if r == nil {
		return nil, false
	}
	var err error
	defer refusal.Catch(&err)
	return r(), true
}

// compare orders two values of one type, neither NULL. Floats have too many ways to be equal.
func compare(a, b any) int {
	switch a := a.(type) {
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	case string:
		return strings.Compare(a, b.(string))
	case []byte:
		return bytes.Compare(a, b.([]byte))
	case bool:
		return order(a, b.(bool))
	}
	giveUpIf(true)
	return 0
}

// order puts false before true.
func order(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Same reports whether nothing could tell two rows apart.
func Same(a, b []any) bool {
	return slices.EqualFunc(a, b, func(a, b any) bool {
		if a == nil || b == nil {
			return a == nil && b == nil
		}
		if x, isFloat := a.(float64); isFloat {
			y := b.(float64)
			return math.Float64bits(x) == math.Float64bits(y) || math.IsNaN(x) && math.IsNaN(y)
		}
		return compare(a, b) == 0
	})
}
