// Package duckemu is a Snowflake server on an in-memory DuckDB, for the real Snowflake driver to talk to.
//
// It parses all that it accepts and refuses the rest with Snowflake's error numbers. Where Snowflake promises no
// order or tie-break, it gives an unhelpful but repeatable one. Statements run one at a time and are atomic.
// It takes time from Go's clock and shares nothing between servers, so it runs in a testing/synctest bubble.
package duckemu

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/bucket"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/refusal"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/syntax"
)

// Options describe the account.
type Options struct {
	// These exist from the start. The role is the user's default, owns the schema, and may use the warehouse and
	// create schemas. Names that are not in double quotes are upper-cased.
	Account, User, Role, Warehouse, Database, Schema string
	// PublicKey is the user's. Without one, no login succeeds.
	PublicKey *rsa.PublicKey
	// Threads is the number of DuckDB threads; 0 means 1.
	Threads int
	// CrossCheck has DuckDB answer those queries too that are small and plain enough to be answered in Go.
	// A difference fails the statement, and Close.
	CrossCheck bool
	// OnStatement, if set, is called for each statement that arrives over HTTP, before it runs.
	// It may block, and may be called from several goroutines. A repeated request id does not call it again.
	OnStatement func(Statement)
	// OnCommit, if set, gets the rows that a commit adds to a table, updated ones included. It costs
	// far less than reading the table after each write. It must not block, or call the Server.
	OnCommit func(table string, added *Result)
	// OnLoad, if set, is for benchmarks. The rows of a COPY or an array-bound INSERT are then neither converted
	// nor stored: they are summed up, side by side with other statements, and OnLoad gets the sum as the statement
	// commits. So are those of a streaming append. It must not block, or call the Server.
	OnLoad func(Load)
	// S3Endpoint, if set, is the host:port of a TLS listener that serves this Server. Stages are then S3 buckets there,
	// with encrypted files. Otherwise a file goes, unencrypted, to a presigned GCS URL on the host that got its PUT.
	S3Endpoint string
	// CommitDelay is how long streamed rows wait for their commit; 0 means a second. No timer runs: rows that are due
	// commit, and reach OnCommit or OnLoad, ahead of the next statement or streaming request.
	CommitDelay time.Duration
	// OtherForms makes the streaming API answer in the second of two documented forms, and vary the shape of its errors.
	OtherForms bool
}

// Statement is a statement as a client sent it.
type Statement struct {
	SQL string
	// Binds has an entry for each placeholder, of one element for a scalar. nil is NULL.
	Binds    [][]*string
	Array    bool
	QueryTag string
}

// Result is a statement's result, as readable text that loses nothing. nil is NULL.
type Result struct {
	Columns []string
	Rows    [][]*string
}

// Error is a statement's failure as Snowflake would report it.
type Error struct {
	Number            int
	SQLState, Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%06d (%s): %s", e.Number, e.SQLState, e.Message) }

func (e *Error) code() refusal.Code { return refusal.Code{Number: e.Number, SQLState: e.SQLState} }

func asError(err error) *Error {
	r, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		r = &refusal.Error{Code: refusal.Internal, Message: "SQL execution internal error: " + err.Error()}
	}
	return &Error{Number: r.Number, SQLState: r.SQLState, Message: r.Message}
}

// Server is one emulated account. It is safe for concurrent use.
type Server struct {
	options   Options
	defaults  *parameters
	firstUser *user
	routes    *http.ServeMux
	bucket    *bucket.Bucket
	buffers   sync.Pool // of *[]byte, for decompressed files

	tokenSecret []byte       // signs scoped tokens
	refusals    atomic.Int64 // by the streaming API, for Options.OtherForms

	// turn is held while a statement runs, and guards the catalog, the store, the pipes and each session's SQL state.
	// It is a channel so that a waiting statement can be aborted.
	turn    chan struct{}
	catalog *catalog
	store   *store // nil once closed

	pipes         map[*object]*pipe
	batches       []*batch // uncommitted, oldest first
	continuations int64

	mu         sync.Mutex
	sessions   map[string]*connection // by master token
	sessionIDs int64
}

// Open returns a server whose schema is empty. It starts no listener and no timer.
func Open(o Options) (*Server, error) {
	for _, name := range []*string{&o.Account, &o.User, &o.Role, &o.Warehouse, &o.Database, &o.Schema} {
		if *name = syntax.ParseIdentifier(*name); *name == "" {
			return nil, errors.New("open emulator: set all of Account, User, Role, Warehouse, Database and Schema")
		}
	}
	o.CommitDelay = cmp.Or(o.CommitDelay, time.Second)
	defaults, err := new(parameters).with(defaultParameters())
	if err != nil {
		return nil, fmt.Errorf("open emulator: %w", err)
	}
	s := &Server{
		options: o, defaults: defaults, turn: make(chan struct{}, 1), store: &store{threads: max(o.Threads, 1), crossCheck: o.CrossCheck},
		catalog: newCatalog(o, time.Now()), sessions: map[string]*connection{},
		pipes: map[*object]*pipe{}, tokenSecret: []byte(rand.Text()),
	}
	s.firstUser = s.catalog.users[o.User]
	s.routes, s.bucket = s.newRoutes(), bucket.New()
	s.buffers.New = func() any { return new([]byte) }
	return s, nil
}

// Query runs one statement in a session of its own, as an administrator who needs no privilege.
// Options.Role is its current role, and owns what it creates. Its error is an *Error.
func (s *Server) Query(ctx context.Context, sql string) (*Result, error) {
	session := newSession(s.defaults)
	session.administers, session.role, session.user = true, s.options.Role, s.firstUser
	session.warehouse, session.namespace = s.options.Warehouse, namespace{s.options.Database, s.options.Schema}
	r, err := s.execute(ctx, session, call{sql: sql})
	if err != nil {
		return nil, asError(err)
	}
	result := &Result{Rows: r.cells(s.defaults.Display)}
	for _, column := range r.columns {
		result.Columns = append(result.Columns, column.Name)
	}
	return result, nil
}

// Close waits for the running statement and frees the database. Later statements fail.
func (s *Server) Close() error {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	store := s.store
	if s.store = nil; store == nil {
		return nil
	}
	return store.close()
}
