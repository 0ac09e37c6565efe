package duckemu

import (
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/translate"
	"github.com/siphon-sf/siphon-sf/sim/duckemu/internal/value"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // the command line may override it
}

func openStore(t *testing.T, crossCheck bool) *Server {
	s, err := Open(Options{Account: "a", User: "u", Role: "r", Warehouse: "w", Database: "d", Schema: "s", CrossCheck: crossCheck})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() }) // a test that cares has closed it already
	return s
}

// grammar gives each symbol its expansions, simplest first.
var grammar = map[string][]string{
	"query": {
		"SELECT <number> AS N, <text> AS T, <test> AS B FROM <from><where><qualify><order>",
		"SELECT <fold> AS N, <fold> + 1 AS T FROM <from><where>",
		"SELECT <text> AS T, X.B, <fold> AS N FROM <from><where> GROUP BY <group>",
		"SELECT <window> AS N, <text> AS T, X.F FROM <from><where><qualify><order>",
		"SELECT <number> AS N, <text> AS T FROM <from> UNION ALL SELECT X.N, X.T FROM <source> X<order>",
	},
	"change": {
		"MERGE INTO B Y USING <source> X ON <on> WHEN MATCHED AND <pair> THEN UPDATE SET N = <number>, T = Y.T || X.T WHEN NOT MATCHED THEN INSERT (N, T) VALUES (<number>, <text>)",
		"MERGE INTO B Y USING <source> X ON <on> WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND <test> THEN INSERT (N) VALUES (<number>)",
		"DELETE FROM B Y USING <source> X WHERE <on>",
		"UPDATE B Y SET N = <number> FROM <source> X WHERE <on>",
	},
	"from":      {"<source> X", "<source> X JOIN B Y ON <on>", "<source> X LEFT JOIN B Y ON <on>", "B Y LEFT JOIN <source> X ON <on>"},
	"source":    {"A", "A", "(SELECT <number> AS N, <text> AS T, X.B, X.F FROM A X<where><qualify>)"},
	"on":        {"<pair>", "<pair> AND <pair>"},
	"pair":      {"<number> <operator> Y.N", "Y.T <operator> <text>"},
	"where":     {"", " WHERE <test>"},
	"qualify":   {"", "", " QUALIFY <window> <operator> <number>", " QUALIFY <window> = 1 AND <test>"},
	"order":     {"", " ORDER BY N<direction>", " ORDER BY T<direction>, N<direction>", " ORDER BY N<direction>, T LIMIT 2"},
	"window":    {"ROW_NUMBER() OVER (<partition>ORDER BY <key>)", "<fold> OVER (<partition>)", "<fold> OVER (<partition>ORDER BY <key>)"},
	"fold":      {"COUNT(*)", "COUNT(<text>)", "SUM(<number>)", "MIN(<number>)", "MAX(<number>)", "COUNT_IF(<test>)"},
	"group":     {"1, 2", "X.B, X.N, 1"},
	"number":    {"X.N", "X.N", "X.N", "1", "(<number> + 1)", "COALESCE(X.N, <number>)", "IFF(<test>, X.N, <number>)", "OCTET_LENGTH(<text>)"},
	"text":      {"X.T", "X.T", "'a'", "TO_VARCHAR(<number>)", "(X.T || <text>)", "NULLIF(X.T, 'a')"},
	"test":      {"X.B", "<number> <operator> <number>", "<text> <operator> <text>", "(NOT <test>)", "(X.B AND <test>)", "(<test> OR X.B)", "X.T IS NULL", "X.N IN (1, <number>)", "X.B <operator> TRUE"},
	"key":       {"<number><direction>", "<text><direction>, X.B<direction>, X.N"},
	"partition": {"", "PARTITION BY X.B ", "PARTITION BY <text>, X.N "},
	"direction": {"", " DESC", " NULLS FIRST", " DESC NULLS LAST"},
	"operator":  {"=", "=", "<>", "<", "<=", ">", ">="},
	"n":         {"0", "1", "2", "-1", "NULL"},
	"t":         {"'a'", "'A'", "''", "'é'", "NULL"},
	"b":         {"TRUE", "FALSE", "NULL"},
	"f":         {"1.5::FLOAT", "'-0'::FLOAT", "0::FLOAT", "'NaN'::FLOAT", "NULL"},
}

// awkward expansions are rare. They are mistakes, fail on some rows, or are just beyond what a shortcut may answer.
var awkward = map[string][]string{
	"from":    {"<source> X RIGHT JOIN B Y ON <on>"},
	"on":      {"<pair> AND <test>", "<pair> OR <pair>"},
	"pair":    {"X.N + Y.N <operator> 2", "X.F <operator> Y.F"},
	"qualify": {" QUALIFY <test>", " HAVING <test>", " GROUP BY X.N"},
	"order":   {" LIMIT 1", " ORDER BY N, T LIMIT 2 OFFSET 1"},
	"window":  {"SUM(X.N) OVER (ORDER BY <key> ROWS 1 PRECEDING)"},
	"fold":    {"COUNT(DISTINCT X.N)", "SUM(X.F)", "MIN(X.F)", "X.N"},
	"number":  {"NULL::INT", "(2 / X.N)::INT", "(2 / X.N)::INT", "<fold>", "<window>"},
	"key":     {"X.F"},
	"group":   {"X.B", "X.T, X.B", "1, 2, 3", "1, 2, X.F"},
}

var symbol = regexp.MustCompile(`<[a-z]+>`)

func expand(t *rapid.T, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		name = strings.Trim(name, "<>")
		// Spread out, since rapid favours small numbers.
		choices, n := grammar[name], rapid.Uint64().Draw(t, name)*0x9e3779b97f4a7c15>>32
		if depth > 5 {
			choices = choices[:1]
		} else if n>>16%20 == 19 && awkward[name] != nil {
			choices = awkward[name]
		}
		return expand(t, choices[n%uint64(len(choices))], depth+1)
	})
}

func TestShortcutsAgreeWithDuckDB(t *testing.T) {
	checked, plain, statements, shortcuts := openStore(t, true), openStore(t, false), 0, 0
	rapid.Check(t, func(r *rapid.T) {
		run := func(sql string) error {
			_, _ = checked.Query(t.Context(), sql)
			require.NoError(r, checked.store.disagreement, sql)
			_, err := plain.Query(t.Context(), sql)
			return err
		}
		checked.store.disagreement = nil
		for _, table := range []string{"A", "B"} {
			require.NoError(r, run("CREATE OR REPLACE TABLE "+table+" (N INT, T TEXT, B BOOLEAN, F FLOAT)"))
			for range rapid.IntRange(0, 7).Draw(r, "rows") {
				require.NoError(r, run(expand(r, "INSERT INTO "+table+" VALUES (<n>, <t>, <b>, <f>)", 0)))
			}
		}
		for _, start := range []string{"<query>", "<query>", "<query>", "<query>", "<change>", "<query>"} {
			require.NoError(r, run("CREATE OR REPLACE TABLE UNSEEN (N INT)")) // it waits among the changed until DuckDB is asked
			unseen := plain.store.changed[len(plain.store.changed)-1]
			err := run(expand(r, start, 0))
			if statements++; err == nil && slices.Contains(plain.store.changed, unseen) {
				shortcuts++
			}
		}
	})
	assert.Greater(t, shortcuts, statements/3, "of %d statements", statements)
}

func TestACrossCheckFailsOnAWrongShortcut(t *testing.T) {
	one, two := []any{value.Int(1)}, []any{value.Int(2)}
	for name, c := range map[string]struct {
		sql   string
		wrong [][]any
	}{
		"a value":   {"VALUES (1::HUGEINT), (2)", [][]any{one, one}},
		"a count":   {"VALUES (1::HUGEINT), (2)", [][]any{one}},
		"an order":  {"SELECT * FROM (VALUES (1::HUGEINT), (2)) ORDER BY 1", [][]any{two, one}},
		"a refusal": {"SELECT absent", nil},
	} {
		s := openStore(t, true)
		r := translate.Relation{SQL: c.sql, Ordered: name == "an order", Direct: func() [][]any { return c.wrong }}
		_, err := s.store.query(t.Context(), r, &translate.Program{}, nil)
		assert.ErrorContains(t, err, "the emulator's shortcut", name)
		assert.ErrorIs(t, s.Close(), err, name)
	}
}

func TestATableKeepsItsRowsAsItGrowsLarge(t *testing.T) {
	s := openStore(t, false)
	run := func(format string, args ...any) string {
		result, err := s.Query(t.Context(), fmt.Sprintf(format, args...))
		require.NoError(t, err, format)
		return *result.Rows[0][0]
	}
	const summary = "SELECT COUNT(*) || ' ' || SUM(N) || ' ' || SUM(LATE) FROM T"
	run("CREATE TABLE T (N INT)")
	run("INSERT INTO T VALUES (1)%s", strings.Repeat(", (2)", smallRowsMax-1))
	run("ALTER TABLE T ADD COLUMN LATE INT DEFAULT 3")
	run("MERGE INTO T USING (SELECT 1 AS N) S ON T.N = S.N WHEN MATCHED THEN DELETE")
	rows := smallRowsMax - 1
	assert.Equal(t, fmt.Sprint(rows, 2*rows, 3*rows), run(summary))
	assert.Nil(t, s.store.duck)

	run("INSERT INTO T VALUES (2, 3), (2, 3), (1, 0)")
	run("DELETE FROM T WHERE N = 1")
	rows += 2
	assert.Equal(t, fmt.Sprint(rows, 2*rows, 3*rows), run(summary))
}

// A shortcut cannot be interrupted, so it must be short.
func TestALargeResultOfSmallTablesIsLeftToDuckDB(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT COUNT(*) FROM T X JOIN T Y ON X.N = Y.N":                                          "1000000",
		"SELECT COUNT(*) FROM (" + strings.Repeat("SELECT N FROM T UNION ALL ", 20) + "SELECT 1)": "20001",
	} {
		s := openStore(t, false)
		for _, statement := range []string{"CREATE TABLE T (N INT)", "INSERT INTO T VALUES (1)" + strings.Repeat(", (1)", 999)} {
			_, err := s.Query(t.Context(), statement)
			require.NoError(t, err)
		}
		result, err := s.Query(t.Context(), query)
		require.NoError(t, err)
		assert.Equal(t, want, *result.Rows[0][0])
		assert.NotNil(t, s.store.duck, query)
	}
}
