package live

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/siphon-sf/siphon-sf/internal/sandbox"
	"github.com/siphon-sf/siphon-sf/sim"
	"github.com/siphon-sf/siphon-sf/sim/duckemu"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

// Scenarios mostly sleep, so they all run at once.
const emulatorParallel = 64

// onEmulator starts an emulator and points every variable at it, whatever the environment
// held. The test fails if a schema is left in the end.
func onEmulator(t *testing.T, options sandbox.EmulatorOptions) (*run.Account, *sandbox.Emulator) {
	options.CrossCheck = true
	emulator, err := sandbox.StartEmulator(t.TempDir(), options)
	require.NoError(t, err)
	variables := map[string]string{}
	for _, variable := range emulator.Env() {
		name, value, _ := strings.Cut(variable, "=")
		variables[name] = value
		t.Setenv(name, value)
	}
	account, err := run.AccountFromEnv(func(name string) string {
		require.Contains(t, variables, name, "it would come from the environment")
		return os.Getenv(name)
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, scratchSchemas(t, emulator))
		assert.NoError(t, emulator.Close())
	})
	return account, emulator
}

func scratchSchemas(t *testing.T, emulator *sandbox.Emulator) []string {
	result, err := emulator.Query(context.Background(), "SHOW SCHEMAS LIKE 'SIMRUN%'")
	require.NoError(t, err)
	return lines(result)
}

// intercept lets answer see each request's body before the emulator does.
func intercept(answer func(body []byte, w http.ResponseWriter, serve func(http.ResponseWriter))) sandbox.EmulatorOptions {
	return sandbox.EmulatorOptions{Wrap: func(emulator http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body) // the emulator refuses a part of one
			r.Body = io.NopCloser(bytes.NewReader(body))
			answer(body, w, func(w http.ResponseWriter) { emulator.ServeHTTP(w, r) })
		})
	}}
}

func TestSuiteOnTheEmulator(t *testing.T) {
	var consumerLogin atomic.Pointer[map[string]any]
	account, _ := onEmulator(t, intercept(func(body []byte, w http.ResponseWriter, serve func(http.ResponseWriter)) {
		var login struct {
			Data struct {
				Parameters map[string]any `json:"SESSION_PARAMETERS"`
			}
		}
		if bytes.Contains(body, []byte(`"APPLICATION":"siphon_sf"`)) && json.Unmarshal(body, &login) == nil {
			consumerLogin.Store(&login.Data.Parameters)
		}
		serve(w)
	}))
	runSuite(t.Context(), t, account, emulatorParallel)

	t.Run("scenarios-log-in-as-probes-do", func(t *testing.T) {
		want := map[string]any{"CLIENT_VALIDATE_DEFAULT_PARAMETERS": true} // the driver's own
		for name, value := range consumerParameters() {
			want[name] = *value
		}
		assert.Equal(t, &want, consumerLogin.Load())
	})
}

func TestAFailingProbeSaysWhatIsReliedOnAndWhatItSaw(t *testing.T) {
	account, _ := onEmulator(t, sandbox.EmulatorOptions{})
	for saw, s := range map[string]step{
		`"1.01"`:               gives("1.005", "SELECT '1.005'::NUMBER(5,2)"),
		`"success"`:            fails(2003, "SELECT 1"),
		`"000904 `:             fails(2003, "SELECT B FROM T"),
		`"002003 `:             do("SELECT * FROM U"),
		`"1 inserted"`:         inserts(2, "INSERT INTO T VALUES (?)", array{"1"}),
		`"(no column colour)"`: shows("red", "colour", showColumns),
	} {
		p := probe{basis: assumed, reliance: "Pigs fly.", steps: []step{do("CREATE TABLE T (A INT)"), s}}
		err := p.check(t.Context(), account)
		assert.ErrorContains(t, err, "relies on this (assumed): Pigs fly.\nstatement: "+s.sql)
		assert.ErrorContains(t, err, "saw: "+saw)
	}
}

func TestAnInterruptLeavesNoSchema(t *testing.T) {
	for _, at := range []string{"CREATE SCHEMA", "CREATE TABLE", "INSERT", "DROP SCHEMA"} {
		t.Run(at, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			onEmulator(t, sandbox.EmulatorOptions{OnStatement: func(s duckemu.Statement) {
				if strings.HasPrefix(s.SQL, at) {
					interrupt()
				}
			}})
			require.Error(t, sim.Run(ctx, sim.RunOptions{Runners: sim.Runners{Mode: "snowflake"}, Plans: []string{"crash-before-write"}}, io.Discard))
			require.Error(t, ctx.Err())
		})
	}
}

type discard struct{ http.ResponseWriter }

func (discard) Write(b []byte) (int, error) { return len(b), nil }

func TestASchemaWhoseCreationSeemsToFailIsDropped(t *testing.T) {
	account, _ := onEmulator(t, intercept(func(body []byte, w http.ResponseWriter, serve func(http.ResponseWriter)) {
		if bytes.Contains(body, []byte("CREATE SCHEMA")) {
			w.WriteHeader(http.StatusBadRequest)
			w = discard{w}
		}
		serve(w)
	}))
	_, err := account.Scratch(t.Context())
	require.ErrorContains(t, err, "create a scratch schema")
}

func TestAScratchSchemaIsReadAsTheEmulatorIs(t *testing.T) {
	const statement = `SELECT 1.50, 'inf'::FLOAT, '1e21'::FLOAT, '1234567.5'::FLOAT, TRUE, 'ff'::BINARY, ''::BINARY, NULL::DATE, '0001-01-01'::DATE,
'01:02:03.000000004'::TIME, '1969-12-31 23:59:59.5'::TIMESTAMP_NTZ, '2024-01-02 03:04:05 +05:30'::TIMESTAMP_TZ, PARSE_JSON('{"a": [1, " "]}')`
	account, emulator := onEmulator(t, sandbox.EmulatorOptions{})
	scratch, err := account.Scratch(t.Context())
	require.NoError(t, err)
	defer scratch.Close()
	assert.Len(t, scratchSchemas(t, emulator), 1)
	want, err := emulator.Query(t.Context(), statement)
	require.NoError(t, err)
	got, err := scratch.Query(t.Context(), statement)
	require.NoError(t, err)
	assert.Equal(t, lines(want), lines(got))
}
