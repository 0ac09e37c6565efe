package duckemu

import (
	"math/rand/v2"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
)

// Snowflake's limit, which also ends a cycle of views.
const viewDepthMax = 20

// translator returns a translator for the statement's own text.
func (x *execution) translator() *translate.Translator {
	t := x.translatorIn(x.session.namespace, 0)
	t.Binds = x.scalars
	return t
}

// translatorIn returns a translator for a definition that lies in a schema, beneath depth views.
func (x *execution) translatorIn(current namespace, depth int) *translate.Translator {
	return &translate.Translator{
		Program: &x.program, Env: x.env, Call: x.tableFunction,
		Open: func(name syntax.Name) (translate.Relation, error) {
			x.readsTable = true
			return x.open(current, name, depth)
		},
		OpenErrors: func(name syntax.Name) (translate.Relation, error) {
			x.readsTable = true
			return x.openErrors(current, name)
		},
	}
}

func (x *execution) open(current namespace, name syntax.Name, depth int) (translate.Relation, error) {
	if full, err := x.catalog.qualify(current, name[:len(name)-1]); err == nil && full.schema == informationSchema {
		return x.information(name.Last())
	}
	o, err := x.object(current, name, "Object")
	if err == nil {
		err = x.needOn(o, "SELECT")
	}
	switch {
	case err != nil:
		return translate.Relation{}, err
	case o.kind == syntax.View && depth >= viewDepthMax:
		return translate.Relation{}, refusal.Unsupported.Compile("View '%s' is nested too deeply, or refers to itself.", o.fullName())
	case o.kind == syntax.View:
		return x.expand(o, depth+1)
	case o.storage == nil:
		return translate.Relation{}, refusal.NotInitialized.Compile("Dynamic Table '%s' is not initialized. Please run a manual refresh before querying.", o.fullName())
	}
	return o.relation(), nil
}

func (x *execution) fetch(r translate.Relation) ([][]any, error) {
	if x.readsTable {
		if err := x.needWarehouse(); err != nil {
			return nil, err
		}
	}
	return x.store.query(x.ctx, r, &x.program, x.session.uncommitted())
}

func (x *execution) query(q *syntax.Query) (*result, error) {
	r, err := x.translator().Query(q)
	if err != nil {
		return nil, err
	}
	rows, err := x.fetch(r)
	if q.Order == nil && x.readsTable {
		shuffle(rows)
	}
	return &result{kind: typeSelect, columns: r.Columns, rows: rows}, err
}

// shuffle spoils an order that Snowflake does not promise, in the same way each time.
func shuffle(rows [][]any) {
	random := rand.New(rand.NewPCG(1, uint64(len(rows)))) //nolint:gosec // must be repeatable
	for i := len(rows) - 1; i > 0; i-- {
		j := random.IntN(i) // never i itself, so that no row keeps its place
		rows[i], rows[j] = rows[j], rows[i]
	}
}
