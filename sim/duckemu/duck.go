package duckemu

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

// Committed rows wait in Go until a query or this many cells, as an Appender costs more than a small insert.
const pendingCellsMax = 1 << 16

// duck is the one DuckDB connection. Only queries can be interrupted, so a write is never half done.
type duck struct {
	db        *sql.DB
	conn      *sql.Conn
	callbacks callbacks
	optimized bool
	unflushed []*storage
}

func openDuck(threads int) (*duck, error) {
	connector, err := duckdb.NewConnector(fmt.Sprintf(
		"?threads=%d&autoinstall_known_extensions=false&autoload_known_extensions=false&enable_external_access=false", threads), nil)
	if err != nil {
		return nil, fmt.Errorf("open DuckDB: %w", err)
	}
	d := &duck{db: sql.OpenDB(connector), optimized: true}
	if d.conn, err = d.db.Conn(context.Background()); err != nil {
		return nil, errors.Join(err, d.db.Close())
	}
	return d, nil
}

func (d *duck) close() error { return errors.Join(d.conn.Close(), d.db.Close()) }

func (d *duck) exec(statement string, args ...any) error {
	_, err := d.conn.ExecContext(context.Background(), statement, args...)
	return err
}

// copyIn gives DuckDB a small table as it is now.
func (d *duck) copyIn(t *storage) error {
	columns := []string{translate.RowID + " HUGEINT"}
	for i, typ := range t.types {
		columns = append(columns, translate.Field(i)+" "+translate.Storage(typ))
	}
	if err := d.exec(fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s)", t.name, strings.Join(columns, ", "))); err != nil {
		return err
	}
	t.inDuck = true
	return d.apply(change{table: t, inserted: t.small})
}

func (d *duck) addSlot(t *storage, typ value.Type, fill any) error {
	return d.exec(fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s %s DEFAULT (%s)",
		t.name, translate.Field(len(t.fill)), translate.Storage(typ), translate.Literal(fill, typ)))
}

func (d *duck) apply(c change) error {
	t := c.table
	if t.name == "" {
		return nil
	}
	if t.pending = append(t.pending, c.inserted...); !slices.Contains(d.unflushed, t) {
		d.unflushed = append(d.unflushed, t)
	}
	if len(c.deleted) == 0 && len(t.pending)*len(t.fill) < pendingCellsMax {
		return nil
	}
	if err := d.flush(); err != nil || len(c.deleted) == 0 {
		return err
	}
	ids := make([]int64, len(c.deleted))
	for i, id := range c.deleted {
		ids[i] = id.Int64()
	}
	return d.exec(fmt.Sprintf("DELETE FROM %s WHERE %s IN (SELECT unnest(?::BIGINT[]))", t.name, translate.RowID), ids)
}

func (d *duck) flush() (err error) {
	for _, t := range d.unflushed {
		if len(t.pending) > 0 {
			err = errors.Join(err, d.conn.Raw(t.appendPending))
		}
		t.pending = nil
	}
	d.unflushed = nil
	return err
}

func (d *duck) optimize(on bool) error {
	if on == d.optimized {
		return nil
	}
	if d.optimized = on; on {
		return d.exec("PRAGMA enable_optimizer")
	}
	return d.exec("PRAGMA disable_optimizer")
}

func (t *storage) appendPending(conn any) error {
	appender, err := duckdb.NewAppenderFromConn(conn.(driver.Conn), "", t.name)
	if err != nil {
		return err
	}
	cells := make([]driver.Value, 1+len(t.fill))
	for _, row := range t.pending {
		for i := range cells {
			cells[i] = t.cell(row, i-1)
			if n, ok := cells[i].(*big.Int); ok && n.IsInt64() {
				cells[i] = n.Int64() // which the appender converts far faster
			}
		}
		if err := appender.AppendRow(cells...); err != nil {
			return errors.Join(err, appender.Close())
		}
	}
	return appender.Close()
}

// query reads the committed rows, as changed by the reader's own transaction.
// Those changes are undone afterwards. So DuckDB never holds a transaction open, which it would abort on an error.
func (d *duck) query(ctx context.Context, query string, p *translate.Program, uncommitted []change) (rows [][]any, err error) {
	if err := errors.Join(d.flush(), d.callbacks.load(d.conn, p)); err != nil {
		return nil, err
	}
	if len(uncommitted) > 0 {
		if err := d.exec("BEGIN"); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, d.exec("ROLLBACK")) }()
		for _, c := range uncommitted {
			err = errors.Join(err, d.apply(c))
		}
		if err = errors.Join(err, d.flush()); err != nil {
			return nil, err
		}
	}
	if rows, err = d.read(ctx, query); err != nil && ctx.Err() != nil {
		return nil, canceled(ctx)
	}
	return rows, d.callbacks.explain(err)
}

func (d *duck) read(ctx context.Context, query string) ([][]any, error) {
	cursor, err := d.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { _ = cursor.Close() }() // Err reports what matters
	columns, err := cursor.Columns()
	if err != nil {
		return nil, err
	}
	var rows [][]any
	targets := make([]any, len(columns))
	for cursor.Next() {
		row := make([]any, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := cursor.Scan(targets...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, cursor.Err()
}
