package run

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim/duckemu"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// warehouse is an empty schema for one run, in the emulator or in a real account.
type warehouse interface {
	// Query bypasses the faults.
	Query(ctx context.Context, sql string) (*duckemu.Result, error)
	// Transport carries the consumer's requests.
	Transport() http.RoundTripper
	// rowsOf returns at least the metadata columns of every row that a log has been given.
	rowsOf(ctx context.Context, log string) ([]found, error)
	// settings returns the connection's keys for the snowflake block.
	settings() plan.Settings
	Close() error
}

func (b *Bench) openWarehouse(ctx context.Context) (warehouse, error) {
	if b.account != nil {
		scratch, err := b.account.Scratch(ctx)
		if err != nil {
			return nil, err
		}
		return scratch, nil
	}
	e := &emulator{keyPath: b.keyPath(), committed: map[string][]found{}}
	server, err := duckemu.Open(duckemu.Options{
		Account: sandbox.Account, User: sandbox.User, Role: sandbox.Role, Warehouse: sandbox.Warehouse,
		Database: sandbox.Database, Schema: sandbox.Schema, PublicKey: b.key, OnCommit: e.onCommit, CrossCheck: !b.isQuick,
	})
	if err != nil {
		return nil, err
	}
	e.Server = server
	return e, nil
}

type emulator struct {
	*duckemu.Server
	keyPath string

	mu        sync.Mutex
	committed map[string][]found // by table
}

func (e *emulator) onCommit(table string, added *duckemu.Result) {
	e.mu.Lock()
	defer e.mu.Unlock()
	// compact inserts copies with negated versions, and its transaction leaves none. The judge would see one that stayed.
	rows := slices.DeleteFunc(byName(added), func(row found) bool {
		version := row["_SIPHON_VERSION"]
		return version != nil && strings.HasPrefix(*version, "-")
	})
	e.committed[table] = append(e.committed[table], rows...)
}

// rowsOf saves a query after each write, which would be a fifth of a run's cost. The judge reads the table itself.
func (e *emulator) rowsOf(_ context.Context, log string) ([]found, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.committed[log], nil
}

func (s *Scratch) rowsOf(ctx context.Context, log string) ([]found, error) {
	return read(ctx, s, log)
}

// found is a row as Snowflake gives it, by column name.
type found map[string]*string

func (f found) text(c *model.Column) *string { return f[c.TargetName()] }

func byName(answer *duckemu.Result) []found {
	rows := make([]found, len(answer.Rows))
	for n, values := range answer.Rows {
		rows[n] = make(found, len(values))
		for i, name := range answer.Columns {
			rows[n][name] = values[i]
		}
	}
	return rows
}

func read(ctx context.Context, from warehouse, table string) ([]found, error) {
	answer, err := from.Query(ctx, "SELECT * FROM "+quote(table))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", table, err)
	}
	rows := byName(answer)
	slices.SortStableFunc(rows, func(a, b found) int {
		x, y := *a["_SIPHON_VERSION"], *b["_SIPHON_VERSION"]
		return cmp.Or(len(x)-len(y), strings.Compare(x, y))
	})
	return rows, nil
}

func (e *emulator) settings() plan.Settings { return emulatorSettings(e.keyPath) }

func emulatorSettings(keyPath string) plan.Settings {
	return plan.Settings{
		"account": sandbox.Account, "user": sandbox.User, "role": sandbox.Role, "warehouse": sandbox.Warehouse,
		"database": sandbox.Database, "schema": sandbox.Schema, "private_key_path": keyPath,
		"host": "127.0.0.1", "port": 1, "protocol": "http", // the transport is in memory
	}
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
