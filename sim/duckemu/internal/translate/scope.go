package translate

import (
	"slices"
	"strconv"
	"strings"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
)

// output is a named term: a column of a source, or an entry of a select list.
type output struct {
	term
	name      string
	qualifier syntax.Name
	number    int  // as in $1
	merged    bool // by USING, so that only a qualified name reaches it
}

func (o output) within(qualifier syntax.Name) bool {
	if len(qualifier) == 0 {
		return !o.merged
	}
	extra := len(o.qualifier) - len(qualifier)
	return extra >= 0 && slices.Equal(o.qualifier[extra:], qualifier)
}

// scope holds the names that one query block can see.
type scope struct {
	parent  *scope
	ctes    map[string]Relation
	columns []output
	aliases []output // of the select list; a column of the same name wins

	width      int      // how many columns the sources have
	ties       []string // what tells the sources' rows apart
	grouped    bool
	aggregates int
}

func (s *scope) cte(name syntax.Name) (Relation, bool) {
	for ; s != nil && len(name) == 1; s = s.parent {
		if r, found := s.ctes[name[0]]; found {
			return r, true
		}
	}
	return Relation{}, false
}

func (s *scope) resolve(ref *syntax.ColumnRef) term {
	qualifier, written := ref.Name, ref.Name.String()
	if ref.Number == 0 {
		qualifier = qualifier[:len(qualifier)-1]
	} else {
		written += "$" + strconv.Itoa(ref.Number)
	}
	matches := func(o output) bool {
		if ref.Number > 0 {
			return o.number == ref.Number && o.within(qualifier)
		}
		return o.name == ref.Name.Last() && o.within(qualifier)
	}
	for ; s != nil; s = s.parent {
		for _, candidates := range [][]output{s.columns, s.aliases} {
			if i := find(candidates, written, matches); i >= 0 {
				return candidates[i].term
			}
		}
	}
	refusal.Raise(refusal.BadIdentifier.New("SQL compilation error: error %s\ninvalid identifier '%s'", ref.At, written))
	return term{}
}

// find returns the index of the one output that matches, or -1.
func find(outputs []output, name string, matches func(output) bool) int {
	i := slices.IndexFunc(outputs, matches)
	if i >= 0 && slices.ContainsFunc(outputs[i+1:], matches) {
		refusal.Raise(refusal.Ambiguous.Compile("ambiguous column name '%s'", name))
	}
	return i
}

func mustFind(outputs []output, name string) int {
	i := find(outputs, name, func(o output) bool { return o.name == name && !o.merged })
	if i < 0 {
		refusal.Raise(refusal.BadIdentifier.Compile("invalid identifier '%s'", name))
	}
	return i
}

// tieBreak is a last sort key that is repeatable, and favours neither old rows nor new ones.
func (s *scope) tieBreak() string {
	if s.grouped || len(s.ties) == 0 {
		return ""
	}
	return ", hash(" + strings.Join(s.ties, ", ") + ")"
}
