package duckemu_test

import (
	"crypto/rand"
	"crypto/rsa"
	"database/sql"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	sf "github.com/snowflakedb/gosnowflake/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/siphon-sf/siphon-sf/sim/duckemu"
)

var userKey *rsa.PrivateKey

func TestMain(m *testing.M) {
	must := func(err error) {
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}
	must(os.Setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true"))
	must(os.Setenv("SF_DISABLE_MINICORE", "true"))
	must(sf.GetLogger().SetLogLevel("off"))
	var err error
	userKey, err = rsa.GenerateKey(rand.Reader, 2048)
	must(err)
	m.Run()
}

func open(t testing.TB, onStatement func(duckemu.Statement)) *duckemu.Server {
	t.Helper()
	return openWith(t, duckemu.Options{OnStatement: onStatement})
}

func openWith(t testing.TB, o duckemu.Options) *duckemu.Server {
	t.Helper()
	o.Account, o.User, o.Role, o.Warehouse, o.Database, o.Schema = "acct", "loader", "owner", "wh", "db", "s"
	o.PublicKey, o.CrossCheck = &userKey.PublicKey, true
	server, err := duckemu.Open(o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	return server
}

// connect returns the real driver with one session, after the given changes to a working configuration.
func connect(t testing.TB, server *duckemu.Server, changes ...func(*sf.Config)) *sql.DB {
	t.Helper()
	config := sf.Config{
		Account: "acct", User: "loader", Role: "owner", Warehouse: "wh", Database: "db", Schema: "s",
		Host: "127.0.0.1", Port: 1, Protocol: "http", Authenticator: sf.AuthTypeJwt, PrivateKey: userKey,
		Transporter: server.Transport(), MaxRetryCount: -1, CleanupTimeout: time.Second,
	}
	for _, change := range changes {
		change(&config)
	}
	db := sql.OpenDB(sf.NewConnector(sf.SnowflakeDriver{}, config))
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() }) // some tests leave the session expired
	return db
}

func exec(t testing.TB, db *sql.DB, statement string, args ...any) int64 {
	t.Helper()
	result, err := db.ExecContext(t.Context(), statement, args...)
	require.NoError(t, err, statement)
	affected, _ := result.RowsAffected() // only DML has a count
	return affected
}

func scalar[T any](t testing.TB, db *sql.DB, statement string, args ...any) (v T) {
	t.Helper()
	require.NoError(t, db.QueryRowContext(t.Context(), statement, args...).Scan(&v), statement)
	return v
}

func array(t testing.TB, values ...any) any {
	t.Helper()
	bound, err := sf.Array(&values)
	require.NoError(t, err)
	return bound
}

func refused(t testing.TB, db *sql.DB, number int, statement string, args ...any) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statement, args...)
	var failure *sf.SnowflakeError
	require.ErrorAs(t, err, &failure, statement)
	assert.Equal(t, number, failure.Number, "%s: %v", statement, err)
}

// smallRun is what one simulated run asks of a fresh emulator.
func smallRun(t testing.TB) {
	server := open(t, nil)
	db := connect(t, server)
	exec(t, db, `CREATE TABLE t (id NUMBER(38,0) NOT NULL, j VARCHAR, at TIMESTAMP_NTZ(6), v NUMBER(38,0),
		gone BOOLEAN NOT NULL DEFAULT FALSE, PRIMARY KEY (id)) CLUSTER BY (id) CHANGE_TRACKING = TRUE`)
	exec(t, db, `CREATE DYNAMIC TABLE c TARGET_LAG = '1 minute' WAREHOUSE = wh REFRESH_MODE = INCREMENTAL AS
		SELECT * EXCLUDE (j), TRY_PARSE_JSON(j, 'd') AS j FROM t
		QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY v DESC) = 1 AND NOT gone`)
	exec(t, db, "SHOW COLUMNS IN TABLE t")
	exec(t, db, "SHOW PRIMARY KEYS IN TABLE t")
	for i := range 40 {
		v := strconv.Itoa(i)
		require.EqualValues(t, 2, exec(t, db, "INSERT INTO t (id, j, at, v) VALUES (?, ?, ?, ?)",
			array(t, "1", "2"), array(t, `{"v": `+v+`}`, nil), array(t, "2024-01-02 03:04:05.123456", nil), array(t, v, v)))
	}
	assert.Equal(t, 39, scalar[int](t, db, "SELECT MAX(v) FROM t WHERE id = ?", "1"))
	exec(t, db, "ALTER DYNAMIC TABLE c REFRESH")
	assert.Equal(t, `1|{"v":39} / 2|NULL`, query(t, server, "SELECT id, j FROM c ORDER BY id"))
	require.NoError(t, db.Close())
	require.NoError(t, server.Close())
}

func TestSmallRun(t *testing.T) { smallRun(t) }

func BenchmarkSmallRun(b *testing.B) {
	for b.Loop() {
		smallRun(b)
	}
}
