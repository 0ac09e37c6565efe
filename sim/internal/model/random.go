package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// samples holds awkward values by the type's name in pg_type.
var samples = map[string][]string{
	"int2": {"-32768", "32767", "0"}, "int4": {"-2147483648", "2147483647"}, "int8": {"-9223372036854775808", "9223372036854775807"},
	"numeric":     {"0.1234567890123", "1000000000000000000000000000000000000000000000", "-1.50", "NaN", "Infinity"},
	"float4":      {"0.1", "NaN", "-Infinity", "3.4028235e+38"},
	"float8":      {"16777217", "3.141592653589793", "1e+300", "5e-324", "1.7976931348623157e+308", "Infinity", "NaN"},
	"bytea":       {`\x`, `\x00`, `\xff00fe`, `\x5c78`, `\x0d0a`},
	"date":        {"0001-01-01", "9999-12-31", "1969-12-31", "1582-10-10"},
	"time":        {"00:00:00", "23:59:59.999999", "12:34:56.789"},
	"timestamp":   {"1969-12-31 23:59:59.5", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999", "2263-01-01 00:00:00"},
	"timestamptz": {"1969-12-31 23:59:59.5+00", "1600-01-01 00:00:00+00", "2024-03-10 02:30:00.000001+00"},
	"text":        {"", `\N`, "NULL", `ends in \`, "ends in CR\r", "\"a\",b\nc", "\uFEFFmark first", "  spaces  ", "Zoë 日本語 🙂", "'); DROP TABLE t; -- ?", "<b>&amp;</b>"},
	"json":        {`{"a":1,"a":2}`, "null", `"text"`, ` [1, 2.50] `, `{"k":"\u0000"}`},
	"jsonb":       {`{"k": [1, 2.50]}`, "null", "[]"},
	"interval":    {"1 mon -2 days", "00:00:00"},
	"daterange":   {"empty"},
}

// unfitSamples holds values that the type's column cannot.
var unfitSamples = map[string][]string{
	"date": {"infinity", "-infinity", "15000-12-31", "0044-03-15 BC"}, "time": {"24:00:00"},
	"timestamp": {"infinity", "0044-03-15 12:00:00 BC"}, "timestamptz": {"-infinity", "20000-01-01 00:00:00+00"},
}

// ordinary returns the n'th plain value of a column's type, or of its elements'.
func (c *Column) ordinary(n int) string {
	at := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).AddDate(0, 0, n).Add(time.Duration(n) * 1001 * time.Millisecond)
	switch c.typeName {
	case "int2":
		return strconv.Itoa(n % 32768)
	case "int4", "int8":
		return strconv.Itoa(n)
	case "numeric":
		digits := fmt.Sprintf("%0*d", c.precision, n)
		digits = digits[len(digits)-c.precision:]
		whole := cmp.Or(strings.TrimLeft(digits[:max(0, c.precision-c.scale)], "0"), "0")
		return strings.TrimSuffix(whole+"."+digits[max(0, c.precision-c.scale):], ".")
	case "float4", "float8":
		return strconv.Itoa(n) + ".5"
	case "bool":
		return "ft"[n%2:][:1]
	case "bytea":
		return fmt.Sprintf(`\x%06x`, n)
	case "date":
		return at.Format(time.DateOnly)
	case "time":
		return at.Format("15:04:05.999")
	case "timestamp":
		return at.Format("2006-01-02 15:04:05.999")
	case "timestamptz":
		return at.Format("2006-01-02 15:04:05.999+00")
	case "uuid":
		return fmt.Sprintf("00000000-0000-4000-8000-%012x", n)
	case "inet":
		return fmt.Sprintf("2001:db8::%x:%x", 1+n>>16, n&0xffff)
	case "interval":
		return fmt.Sprintf("%d days", n+2)
	case "daterange":
		return "[2020-01-01," + at.Format(time.DateOnly) + ")"
	case "json", "jsonb":
		return fmt.Sprintf(`{"n": %d}`, n)
	}
	return "v" + strconv.Itoa(n)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (c *Column) randomElement(random *rand.Rand, unfit bool) string {
	awkward, beyond := samples[strings.Replace(c.typeName, "varchar", "text", 1)], unfitSamples[c.typeName]
	if c.typeName == "numeric" && c.Modifier >= 0 {
		nines := strings.Repeat("9", max(0, c.precision-c.scale)) + "." + strings.Repeat("9", c.scale)
		awkward, beyond = []string{"-" + strings.TrimSuffix(nines, ".")}, []string{"NaN"}
	}
	switch n := random.IntN(12); {
	case n > 9 && unfit && beyond != nil:
		return pick(random, beyond)
	case n < 4 && awkward != nil:
		return pick(random, awkward)
	}
	return c.ordinary(random.IntN(10000))
}

func (c *Column) randomValue(random *rand.Rand, unfit bool) *plan.Text {
	if random.IntN(7) == 0 {
		return nil
	}
	if !c.IsArray {
		return new(plan.Text(c.randomElement(random, unfit)))
	}
	list := func(n int) string {
		items := make([]string, n)
		for i := range items {
			if items[i] = "NULL"; random.IntN(6) > 0 {
				items[i] = arrayItem(c.randomElement(random, unfit))
			}
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	if random.IntN(6) == 0 {
		return new(plan.Text("{" + list(2) + "," + list(2) + "}"))
	}
	return new(plan.Text(list(random.IntN(4))))
}

// arrayItem quotes an element where PostgreSQL would.
func arrayItem(text string) string {
	if text != "" && !strings.EqualFold(text, "NULL") && !strings.ContainsAny(text, "{},\"\\ \r\n") {
		return text
	}
	return `"` + inQuotes.Replace(text) + `"`
}

var inQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// nthKey spreads n over the key's columns, so that keys share parts. Text keys differ only slightly.
func (t *Table) nthKey(n int) plan.Row {
	key := plan.Row{}
	for i, c := range t.Key {
		part := n
		if i < len(t.Key)-1 {
			part, n = n%2, n/2
		}
		text := c.ordinary(part + 1)
		if alike := []string{"a", "A", "a ", "", "a,b", `\N`, "é"}; c.typeName == "text" && part < len(alike) {
			text = alike[part]
		}
		if c.IsArray {
			text = "{" + arrayItem(text) + "}"
		}
		key[c.Name] = new(plan.Text(text))
	}
	return key
}

func (t *Table) randomEvent(random *rand.Rand, load *plan.Load) plan.Event {
	keys := cmp.Or(load.Keys, 8)
	// Each column is set once in so many times, so that TOAST values are often left alone.
	with := func(key plan.Row, oneIn int) plan.Row {
		for _, c := range t.Columns {
			if !slices.Contains(t.Key, c) && random.IntN(oneIn) == 0 {
				key[c.Name] = c.randomValue(random, load.Unfit)
			}
		}
		return key
	}
	key, other := t.nthKey(random.IntN(keys)), t.nthKey(random.IntN(keys))
	if _, err := t.find(key); err != nil {
		return plan.Event{Insert: with(key, 1)}
	}
	_, err := t.find(other)
	switch n := random.IntN(10); {
	case n < 2:
		return plan.Event{Delete: key}
	case n < 5 && err != nil:
		return plan.Event{Update: with(other, 4), Was: key}
	}
	return plan.Event{Update: with(key, 3)}
}

// load publishes random packages, and records each as the step that it amounts to.
func (b builder) load(t *Table, step plan.Step) {
	random := rand.New(rand.NewPCG(step.Load.Seed, uint64(len(b.Messages))))
	for range step.Load.Packages {
		var events []Event
		done := plan.Step{Table: step.Table, ByReference: step.Load.ByReference, Stored: step.Load.Stored, Silent: step.Silent}
		for range 1 + random.IntN(cmp.Or(step.Load.Events, 3)) {
			e := t.randomEvent(random, step.Load)
			sent, err := t.change(e)
			if err != nil {
				panic("model: drew an impossible event: " + err.Error())
			}
			events, done.Events = append(events, sent...), append(done.Events, e)
		}
		b.publishChanges(t, done, events)
		if wait := (plan.Step{Wait: step.Load.Every}); wait.Wait > 0 {
			b.Acts, b.Plan.Steps = append(b.Acts, Act{Step: wait}), append(b.Plan.Steps, wait)
		}
	}
}
