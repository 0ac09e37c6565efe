// Package snowflake is the connection to Snowflake: its errors, its catalog and the writers.
//
// It never retries, and neither does the driver: the consumer does, after letting
// go of what it holds. No error from here holds a row's value.
package snowflake

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/snowflakedb/gosnowflake/v2"

	"github.com/siphon-sf/siphon-sf/consumer/config"
	"github.com/siphon-sf/siphon-sf/consumer/internal/streaming"
)

const (
	// Bounds the abort and the logout that follow a cancelled statement.
	cleanupTimeout = 5 * time.Second
	loginTimeout   = 30 * time.Second
	// A session dies after four idle hours, and the driver does not notice.
	sessionLifetime = time.Hour
)

// prepareDriver must run before the first connection, which would otherwise probe
// cloud metadata addresses, load a native library, and log failed statements
// with the values that Snowflake quotes.
var prepareDriver = sync.OnceValue(func() error {
	// With retries, an OCSP responder that cannot be reached outlasts the login, even one that is to fail open.
	gosnowflake.OcspMaxRetryCount = 0
	return errors.Join(
		os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"),
		os.Setenv("SF_DISABLE_MINICORE", "true"),
		gosnowflake.GetLogger().SetLogLevel("OFF"),
		gosnowflake.SetLogger(silentLogger{gosnowflake.GetLogger()}),
	)
})

// silentLogger spares the driver from masking a context's fields for each line that it does not write.
type silentLogger struct{ gosnowflake.SFLogger }

func (l silentLogger) WithContext(context.Context) gosnowflake.LogEntry { return l.SFLogger }

// Client is a pool of sessions. It is safe for concurrent use.
type Client struct {
	db      *sql.DB
	timeout time.Duration
	// turns has room for each session. database/sql would pick among those who wait at random.
	turns      chan struct{}
	scratch    *scratch
	csvWriters chan *csvWriter
	streaming  *streaming.Client
}

// Open reads the key and prepares a pool; the first statement logs in. transport may be nil.
func Open(cfg config.Snowflake, transport http.RoundTripper) (*Client, error) {
	key, err := OpenKey(cfg)
	if err != nil {
		return nil, err
	}
	if err := prepareDriver(); err != nil {
		return nil, fmt.Errorf("prepare the Snowflake driver: %w", err)
	}
	login := gosnowflake.Config{
		Account: cfg.Account, User: cfg.User, Role: cfg.Role,
		Warehouse: cfg.Warehouse, Database: cfg.Database, Schema: cfg.Schema,
		Host: cfg.Host, Port: cfg.Port, Protocol: cfg.Protocol,
		Authenticator: gosnowflake.AuthTypeJwt, Application: "siphon_sf", Transporter: transport,
		MaxRetryCount:  -1, // none; 0 would mean seven, over 50 s in which the batch is held
		CleanupTimeout: cleanupTimeout,
	}
	if transport == nil {
		if err := route(&login, cfg); err != nil {
			return nil, err
		}
	}
	files := newScratch(cfg.TempDir)
	files.sweep()
	db := sql.OpenDB(connector{files, key, cfg.SessionParams(), login})
	db.SetMaxOpenConns(cfg.MaxConnections)
	db.SetMaxIdleConns(cfg.MaxConnections)
	db.SetConnMaxLifetime(sessionLifetime)
	c := NewClient(db, cfg.StatementTimeout)
	c.scratch, c.streaming = files, newStreamingClient(cfg, key, transport)
	return c, nil
}

// NewClient wraps a pool that is already open.
func NewClient(db *sql.DB, statementTimeout time.Duration) *Client {
	return &Client{db: db, timeout: statementTimeout, turns: make(chan struct{}, max(1, db.Stats().MaxOpenConnections)),
		scratch: newScratch(""), csvWriters: newCSVWriters()}
}

// WithTag marks the statements made under ctx in Snowflake's query history, so that their cost can be told apart.
func WithTag(ctx context.Context, consumer, identifier string) context.Context {
	tag, _ := json.Marshal(map[string]string{"application": "siphon-sf", "consumer": consumer, "table": identifier})
	return gosnowflake.WithQueryTag(ctx, string(tag))
}

// connector gives each session the key of the moment, and its own parameters, since the driver writes to that map.
type connector struct {
	files  *scratch
	key    *Key
	params map[string]string
	config gosnowflake.Config
}

func (c connector) Connect(ctx context.Context) (_ driver.Conn, err error) {
	if c.config.PrivateKey, err = c.key.Current(); err != nil {
		return nil, err
	}
	c.config.Params = map[string]*string{}
	for name, value := range c.params {
		c.config.Params[name] = &value
	}
	// The driver's encrypted copies go there too. It refuses a folder that does not exist, and INSERT needs none.
	if c.files.prepare() == nil {
		c.config.TmpDirPath = c.files.path
	}
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	return gosnowflake.NewConnector(gosnowflake.SnowflakeDriver{}, c.config).Connect(ctx)
}

func (connector) Driver() driver.Driver { return gosnowflake.SnowflakeDriver{} }

// Close ends the sessions, and removes its files.
func (c *Client) Close() error { return errors.Join(c.db.Close(), c.scratch.remove()) }

// Exec runs a statement that returns nothing of interest.
func (c *Client) Exec(ctx context.Context, statement string) error {
	// Not through exec: asking for the row count of DDL is an error.
	return c.withSession(ctx, statement, func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, statement)
		return err
	})
}

func (c *Client) exec(ctx context.Context, statement string, args ...any) (affected int64, err error) {
	err = c.withSession(ctx, statement, func(ctx context.Context, conn *sql.Conn) error {
		result, err := conn.ExecContext(ctx, statement, args...)
		if err == nil {
			affected, err = result.RowsAffected()
		}
		return err
	})
	return affected, err
}

// query calls each for every row of a statement's result.
func (c *Client) query(ctx context.Context, statement string, args []any, each func(*sql.Rows) error) error {
	return c.withSession(ctx, statement, func(ctx context.Context, conn *sql.Conn) error {
		rows, err := conn.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			if err := each(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

func (c *Client) count(ctx context.Context, statement string, args ...any) (n int, err error) {
	n = -1
	err = c.query(ctx, statement, args, func(rows *sql.Rows) error { return rows.Scan(&n) })
	if err == nil && n < 0 {
		err = errors.New("a count had no result")
	}
	return n, err
}

// record is a result row by lower-cased column name, since the columns of SHOW come and go. NULL is "".
type record map[string]string

func (c *Client) records(ctx context.Context, statement string) ([]record, error) {
	var records []record
	err := c.query(ctx, statement, nil, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		r := make(record, len(names))
		for i, name := range names {
			r[strings.ToLower(name)] = values[i].String
		}
		records = append(records, r)
		return nil
	})
	return records, err
}
