package duckemu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/direct"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// A table that has had more rows than this lives in DuckDB alone.
const smallRowsMax = 2000

// Until there have been this many rows, DuckDB's optimizer costs more than it saves.
const unoptimizedRowsMax = 2000

// store holds the rows. Small tables are kept in Go, where most queries on them are answered too.
// DuckDB is opened when it is first needed, and gets a copy of each that has changed before it runs a query.
type store struct {
	threads    int
	crossCheck bool
	duck       *duck
	tables     int
	rowIDs     int
	changed    []*storage // the small tables that DuckDB does not have as they are
	// disagreement is the first that a cross-check found.
	disagreement error
}

// storage is a table. Each row is an id and then a value for each slot. A dropped column keeps its slot.
type storage struct {
	name  string
	types []value.Type
	fill  []any // for each slot, its value in rows that are older than it
	rows  int

	small   [][]any // every row, until it is large
	isLarge bool
	inDuck  bool
	pending [][]any // on their way there
}

// change is the effect of one statement on one table. An update deletes a row and inserts another.
type change struct {
	table     *storage
	object    *object
	deleted   []*big.Int
	inserted  [][]any
	rejected  []rejection
	locks     bool   // even if it deletes nothing
	silent    bool   // OnCommit does not hear of it
	committed func() // if set, is called once the change is committed
}

// idSlot is where a row has its id.
const idSlot = -1

func (t *storage) cell(row []any, slot int) any {
	if 1+slot < len(row) {
		return row[1+slot]
	}
	return t.fill[slot]
}

// scan reads some slots of every row, if the table is small.
func (t *storage) scan(slots ...int) direct.Rows {
	if t.isLarge {
		return nil
	}
	return func() [][]any {
		rows, cells := make([][]any, len(t.small)), make([]any, 0, len(t.small)*len(slots))
		for i, row := range t.small {
			for _, slot := range slots {
				cells = append(cells, t.cell(row, slot))
			}
			rows[i] = slices.Clip(cells[i*len(slots):])
		}
		return rows
	}
}

func (s *store) close() error {
	if s.duck == nil {
		return nil
	}
	return errors.Join(s.disagreement, s.duck.close())
}

// catchUp gives DuckDB every table as it is now.
func (s *store) catchUp(optimize bool) (err error) {
	if s.duck == nil {
		if s.duck, err = openDuck(s.threads); err != nil {
			return err
		}
	}
	if err := s.duck.optimize(optimize); err != nil {
		return err
	}
	for ; len(s.changed) > 0; s.changed = s.changed[1:] {
		if err := s.duck.copyIn(s.changed[0]); err != nil {
			return err
		}
	}
	return s.duck.flush()
}

func (s *store) noteChanged(t *storage) {
	if !slices.Contains(s.changed, t) {
		s.changed = append(s.changed, t)
	}
}

func (s *store) newStorage(types []value.Type) *storage {
	s.tables++
	return &storage{name: fmt.Sprintf("t%d", s.tables), types: types, fill: make([]any, len(types))}
}

func (s *store) create(types []value.Type) *storage {
	t := s.newStorage(types)
	s.noteChanged(t)
	return t
}

// createFrom stores the result of a query.
func (s *store) createFrom(ctx context.Context, r translate.Relation, p *translate.Program) (*storage, error) {
	types := make([]value.Type, len(r.Columns))
	for i, c := range r.Columns {
		types[i] = c.Type
	}
	if rows, ok := r.Direct.Answer(); ok {
		if err := s.check(ctx, r, p, rows); err != nil {
			return nil, err
		}
		c := change{table: s.create(types)}
		for _, values := range rows {
			c.inserted = append(c.inserted, append(s.newRow(c.table)[:1], values...))
		}
		return c.table, s.commit(c)
	}
	t := s.newStorage(types)
	create := fmt.Sprintf("CREATE TABLE %s AS SELECT (row_number() OVER ())::HUGEINT AS %s, * FROM (%s)", t.name, translate.RowID, r.SQL)
	count, err := s.ask(ctx, create, p, nil)
	if err != nil {
		return nil, err
	}
	t.rows, t.isLarge, t.inDuck = int(count[0][0].(int64)), true, true
	return t, nil
}

func (s *store) drop(t *storage) error {
	if t == nil {
		return nil
	}
	// An open transaction may still hold changes to it, which are passed over.
	was := *t
	*t, s.changed = storage{}, slices.DeleteFunc(s.changed, func(other *storage) bool { return other == t })
	if !was.inDuck {
		return nil
	}
	return s.duck.exec("DROP TABLE " + was.name)
}

func (s *store) addSlot(t *storage, typ value.Type, fill any) (int, error) {
	if !t.isLarge {
		s.noteChanged(t)
	} else if err := s.duck.addSlot(t, typ, fill); err != nil {
		return 0, err
	}
	t.types, t.fill = append(t.types, typ), append(t.fill, fill)
	return len(t.fill) - 1, nil
}

// newRow returns a row of NULLs with an id of its own.
func (s *store) newRow(t *storage) []any {
	s.rowIDs++
	row := make([]any, 1+len(t.fill))
	row[0] = value.Int(s.rowIDs)
	return row
}

func (s *store) commit(changes ...change) error {
	for _, c := range changes {
		if err := s.apply(c); err != nil {
			return err
		}
		c.table.rows += len(c.inserted) - len(c.deleted)
	}
	return nil
}

func (s *store) apply(c change) error {
	t := c.table
	if t.name == "" {
		return nil
	}
	if !t.isLarge && len(t.small)+len(c.inserted) > smallRowsMax {
		if err := s.catchUp(true); err != nil {
			return err
		}
		t.small, t.isLarge = nil, true
	}
	if t.isLarge {
		return s.duck.apply(c)
	}
	if len(c.deleted) > 0 {
		deleted := make(map[int64]bool, len(c.deleted))
		for _, id := range c.deleted {
			deleted[id.Int64()] = true
		}
		t.small = slices.DeleteFunc(t.small, func(row []any) bool { return deleted[row[0].(*big.Int).Int64()] })
	}
	if t.small = append(t.small, c.inserted...); len(c.deleted)+len(c.inserted) > 0 {
		s.noteChanged(t)
	}
	return nil
}

// query reads the committed rows, as changed by the reader's own transaction.
func (s *store) query(ctx context.Context, r translate.Relation, p *translate.Program, uncommitted []change) ([][]any, error) {
	if len(uncommitted) == 0 {
		if rows, ok := r.Direct.Answer(); ok {
			return rows, s.check(ctx, r, p, rows)
		}
	}
	return s.ask(ctx, r.SQL, p, uncommitted)
}

func (s *store) ask(ctx context.Context, query string, p *translate.Program, uncommitted []change) ([][]any, error) {
	if err := s.catchUp(s.rowIDs > unoptimizedRowsMax); err != nil {
		return nil, err
	}
	return s.duck.query(ctx, query, p, uncommitted)
}

// check holds an answer that was found in Go to DuckDB's, if the options ask for that.
func (s *store) check(ctx context.Context, r translate.Relation, p *translate.Program, got [][]any) error {
	if !s.crossCheck {
		return nil
	}
	// The optimizer may try a condition on rows that a join would drop, and fail there.
	if err := s.catchUp(false); err != nil {
		return err
	}
	want, err := s.duck.query(context.WithoutCancel(ctx), r.SQL, p, nil)
	if err == nil && sameRows(want, got, r.Ordered) {
		return nil
	}
	//nolint:errorlint // DuckDB's refusal must not pass for the statement's own
	err = fmt.Errorf("the emulator's shortcut gave %d rows, and DuckDB %d others (error: %v), for %s", len(got), len(want), err, r.SQL)
	s.disagreement = cmp.Or(s.disagreement, err)
	return err
}

// sameRows spoils want.
func sameRows(want, got [][]any, inOrder bool) bool {
	if inOrder || len(want) != len(got) {
		return slices.EqualFunc(want, got, direct.Same)
	}
	for _, row := range got {
		i := slices.IndexFunc(want, func(other []any) bool { return direct.Same(row, other) })
		if i < 0 {
			return false
		}
		want[i] = want[0]
		want = want[1:]
	}
	return true
}
