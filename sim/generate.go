package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
)

// A random plan has loads until they have published this many messages. The rest of
// the last load, replays, heartbeats and corrections bring the average to 100.
const loadedMin = 88

var (
	keyTypes = []string{"bigint", "bigint", "integer", "smallint", "text", "text", "uuid", "date", "timestamptz", "bytea", "numeric(12,3)"}
	// Those that PostgreSQL stores out of line when they are large.
	toastTypes = []string{"text", "text", "bytea", "json", "jsonb", "text[]", "bigint[]", "numeric", "numeric(38,10)"}
	plainTypes = []string{
		"smallint", "integer", "bigint", "real", "double precision", "boolean", "text", "varchar", "bytea", "uuid", "inet", "interval", "daterange",
		"date", "time", "timestamp", "timestamptz", "numeric", "numeric(19,2)", "numeric(38,10)", "numeric(50,0)",
	}
	structuredTypes = []string{"json", "jsonb", "smallint[]", "integer[]", "text[]", "boolean[]", "date[]", "double precision[]", "jsonb[]", "uuid[]"}
)

// generator draws a plan. The whole plan is drawn before it runs, so a seed always means the same one.
type generator struct {
	*rand.Rand
	plan *plan.Plan
}

func choose[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) millis(from ...int) plan.Duration {
	return plan.Duration(time.Duration(choose(g, from...)) * time.Millisecond)
}

// generate returns the random plan of a seed.
func generate(seed uint64) *plan.Plan {
	p := draw(rand.NewPCG(seed, 0))
	p.Name, p.Seed = fmt.Sprintf("seed-%d", seed), seed
	return p
}

func draw(source rand.Source) *plan.Plan {
	g := generator{rand.New(source), &plan.Plan{Version: plan.Version}}
	g.drawSettings()
	for _, name := range []string{"issues", "notes", "builds"}[:choose(g, 1, 1, 1, 2, 2, 3)] {
		g.drawTable(name)
	}
	g.drawSteps()
	g.drawFaults()
	g.drawRepairs()
	g.drawWriter()
	return g.plan
}

func (g generator) drawSettings() {
	p := g.plan
	p.Replicas, p.Latency = choose(g, 1, 1, 1, 2, 2, 3), g.millis(0, 200, 600, 600, 1500)
	p.Producer = plan.Producer{Nulls: choose(g, plan.NullForms()...), ByteaAsText: g.oneIn(3), NoTypeOIDs: g.oneIn(4)}
	p.Queueing = plan.Settings{"ack_wait": choose(g, "3s", "30s"), "epoch": choose(g, 0, 0, 0, 7), "leases": g.oneIn(2)}
	p.Settings = plan.Settings{
		"statement_timeout": "1m",
		"ingest":            choose(g, "auto", "insert", "copy"),
		"flush_interval":    choose(g, "0s", "0s", "0s", "0s", "0s", "0s", "5s"),
		"memory_limit":      choose(g, "256MiB", "256MiB", "256MiB", "32KiB"),
		"batch":             g.drawBatch(),
		"current":           choose(g, "dynamic_table", "view"),
		"semi_structured":   choose(g, "variant", "variant", "text"),
		"keep_every_event":  g.oneIn(6),
		"on_schema_drift":   choose(g, "warn", "warn", "fail", "evolve", "evolve"),
		"on_bad_value":      choose(g, "flag", "flag", "flag", "flag", "flag", "fail"),
		"on_bad_package":    choose(g, "stop", "dead_letter"),
	}
}

func (g generator) drawBatch() plan.Settings {
	return choose(g,
		plan.Settings{}, plan.Settings{}, plan.Settings{}, plan.Settings{"max_packages": 1 + g.IntN(12)},
		plan.Settings{"max_rows": 5 + g.IntN(60)}, plan.Settings{"max_bytes": 1024 + g.IntN(16000)})
}

func (g generator) drawTable(name string) {
	t := plan.Table{Name: name}
	add := func(prefix string, types []string) string {
		column := fmt.Sprintf("%s%d", prefix, len(t.Columns)+1)
		t.Columns = append(t.Columns, column+" "+choose(g, types...))
		return column
	}
	for range choose(g, 1, 1, 2, 3) {
		t.Key = append(t.Key, add("k", keyTypes))
	}
	for range choose(g, 0, 0, 0, 1, 2) {
		t.Toast = append(t.Toast, add("big", toastTypes))
	}
	for range g.IntN(5) {
		add("c", slices.Concat(plainTypes, structuredTypes))
	}
	g.Shuffle(len(t.Columns), func(i, j int) { t.Columns[i], t.Columns[j] = t.Columns[j], t.Columns[i] })
	g.plan.Tables = append(g.plan.Tables, t)
}

func (g generator) drawSteps() {
	p := g.plan
	unfit, replays, clockTrouble, poison, drift := g.oneIn(3), g.oneIn(3), g.oneIn(3), g.oneIn(6), g.oneIn(2)
	// The model could not tell whether a bad value in a late column stops the table.
	drift = drift && (p.Settings["on_schema_drift"] != "warn" || p.Settings["on_bad_value"] != "fail")
	lossAt := -1 // how many messages come before NATS loses some
	if g.oneIn(4) {
		// The model takes no loss after a table has stopped.
		lossAt, drift, poison = g.IntN(loadedMin*3/4), false, poison && p.Settings["on_bad_package"] == "dead_letter"
		p.Settings["on_bad_value"] = "flag"
	}
	deletesDurables := g.oneIn(6)
	var owed []plan.Step // columns that the operator has yet to add
	add := func(s plan.Step) { p.Steps = append(p.Steps, s) }
	for messages := 0; messages < loadedMin; {
		table := choose(g, p.Tables...).Name
		load := &plan.Load{Packages: 1 + g.IntN(20), Events: choose(g, 1, 3, 6), Keys: choose(g, 3, 8, 20), Every: g.millis(0, 0, 10, 50), Unfit: unfit, Seed: g.Uint64() >> 40}
		load.ByReference = g.oneIn(25)
		if clockTrouble && g.oneIn(3) {
			load.Stored = new(-g.millis(0, 1, 5000))
		}
		add(plan.Step{Table: table, Load: load})
		messages += load.Packages
		if lossAt >= 0 && messages > lossAt {
			messages, lossAt = messages+g.drawLoss(), -1
		}
		if deletesDurables && g.oneIn(4) {
			add(plan.Step{NATS: plan.DeleteDurables})
		}
		switch n := g.IntN(16); {
		case n < 2:
			add(plan.Step{Table: table, Send: choose(g, plan.Heartbeat, plan.Refresh)})
		case n < 5 && replays:
			add(plan.Step{Table: table, Replay: 1 + g.IntN(6), Repackage: choose(g, 0, 0, 1, 4)})
		case n == 5 && poison:
			add(plan.Step{Table: table, Send: choose(g, plan.Garbage, plan.MissingObject, plan.UnknownType)})
		case n == 6:
			add(plan.Step{Flush: true})
		case n > 6 && n < 11 && drift:
			owed = append(owed, g.drawDrift(table)...)
		case n > 10 && len(owed) > 0:
			add(owed[0])
			owed = owed[1:]
		case n > 10:
			add(plan.Step{Wait: g.millis(300, 1000, 4000)})
		}
	}
}

// drawLoss has NATS drop messages or replace the stream, and returns how many messages it publishes meanwhile.
func (g generator) drawLoss() (messages int) {
	add := func(steps ...plan.Step) { g.plan.Steps = append(g.plan.Steps, steps...) }
	changeEveryTable := func() {
		for _, t := range g.plan.Tables {
			load := &plan.Load{Packages: 1 + g.IntN(6), Seed: g.Uint64() >> 40}
			add(plan.Step{Table: t.Name, Load: load})
			messages += load.Packages
		}
	}
	down, up := plan.Step{Down: true}, plan.Step{Up: true}
	mishap := choose(g, plan.Expire, plan.Expire, plan.Purge, plan.Purge, plan.Recreate, plan.Wipe, plan.Restore)
	if mishap == plan.Restore {
		add(down, plan.Step{NATS: plan.Backup}, up)
	}
	if mishap.Replaces() {
		changeEveryTable() // a table knows of the loss by its rows
	} else if g.oneIn(3) {
		add(plan.Step{NATS: mishap})
		return 0
	}
	if add(down); !g.oneIn(3) {
		changeEveryTable()
	}
	if add(plan.Step{NATS: mishap}); !g.oneIn(3) {
		changeEveryTable()
	}
	if mishap.Replaces() && !g.oneIn(4) {
		add(up, down) // before the operator knows
	}
	add(plan.Step{Up: true, RaiseEpoch: mishap.Replaces()})
	return messages
}

// drawDrift changes a source table, and returns what an operator may later do about it.
func (g generator) drawDrift(table string) []plan.Step {
	p := g.plan
	add := func(s plan.Step) {
		s.Table = table
		p.Steps = append(p.Steps, s)
	}
	t := &p.Tables[slices.IndexFunc(p.Tables, func(t plan.Table) bool { return t.Name == table })]
	if name, _, _ := strings.Cut(choose(g, t.Columns...), " "); g.oneIn(4) && !slices.Contains(t.Key, name) &&
		!slices.ContainsFunc(p.Steps, func(s plan.Step) bool { return s.Table == table && s.DropColumn == name }) {
		add(plan.Step{DropColumn: name})
		return nil
	}
	if p.Settings["on_schema_drift"] == "evolve" && g.oneIn(2) {
		add(plan.Step{AddColumn: fmt.Sprintf("added%d %s", len(p.Steps), choose(g, structuredTypes...)), Toast: g.oneIn(2)})
		return nil
	}
	column := fmt.Sprintf("added%d %s", len(p.Steps), choose(g, plainTypes...))
	atTarget := plan.Step{Table: table, AddTargetColumn: column}
	ahead := g.oneIn(3)
	if ahead {
		add(atTarget)
	}
	add(plan.Step{AddColumn: column, Toast: strings.HasSuffix(column, " text") || g.oneIn(4)})
	if ahead || g.oneIn(5) {
		return nil
	}
	return []plan.Step{atTarget}
}

// drawWriter gives half the plans a streaming writer or merge mode, unless the model could then not tell the outcome.
func (g generator) drawWriter() {
	p := g.plan.Clone()
	switch writer := choose(g, "streaming", "streaming", "streaming_elastic", "merge", "merge", "", "", "", "", ""); writer {
	case "":
		return
	case "merge":
		p.Settings["write_mode"] = writer
		g.strainMerge(p)
	default:
		p.Settings["ingest"] = writer
	}
	if p.Settings["ingest"] == "streaming_elastic" && !g.oneIn(5) { // or most would stop at their first marker
		for i := range p.Tables {
			p.Tables[i].Toast = nil
		}
		for i := range p.Steps {
			p.Steps[i].Toast = false
		}
	}
	if _, err := model.Build(p); err == nil {
		*g.plan = *p
	}
}

// strainMerge has a merged table run ahead of its writers, which the usual faults seldom do where it matters.
func (g generator) strainMerge(p *plan.Plan) {
	if t := &p.Tables[0]; len(t.Toast) == 0 {
		t.Columns, t.Toast = append(t.Columns, "big0 text"), []string{"big0"}
	}
	if g.oneIn(3) {
		p.Settings["on_bad_value"] = "fail" // a marker that finds its row deleted would then show as a bad package
	}
	if g.oneIn(2) {
		p.Faults = append(p.Faults, plan.Fault{Do: plan.LateCommit, Nth: 1 + g.IntN(2), For: g.millis(40_000)})
	}
	for nth := range choose(g, 0, 3, 6) {
		p.Faults = append(p.Faults, plan.Fault{Do: plan.LoseReply, Nth: 1 + 2*nth})
	}
	for i := 0; i < len(p.Steps) && g.IntN(12) > 0; i++ { // a slow feed makes many batches, each with its own redelivery
		if load := p.Steps[i].Load; load != nil {
			load.Every = g.millis(200, 500)
		}
	}
}

// drawFaults uses a random few kinds in each run, since all at once would hide one another.
func (g generator) drawFaults() {
	for _, action := range plan.Actions() {
		if !g.oneIn(5) && (action != plan.Crash || g.oneIn(2)) {
			continue
		}
		count := choose(g, 1, 1, 2, 3)
		if action == plan.RejectRow {
			count = 1
		}
		// A lost download strands a goroutine of nats.go's, which would keep its whole run in the worker's memory.
		points := slices.DeleteFunc(slices.Clone(action.Points()), func(p plan.Point) bool { return p == plan.Download })
		for range count {
			f := plan.Fault{Do: action, At: choose(g, points...), Nth: 1 + g.IntN(10), For: g.millis(0, 200, 2000, 8000)}
			switch f.At {
			case plan.BeforeAck, plan.BetweenAcks:
				f.Nth = 1 + g.IntN(60)
			case plan.Catalog:
				f.Nth = 1 + g.IntN(4)
			default:
			}
			if (action == plan.Slow || action == plan.Pause || action == plan.Timeout) && g.oneIn(3) {
				f.For = g.millis(40_000, 70_000) // past AckWait, and past the statement's timeout
			}
			if g.oneIn(4) {
				f.Table = choose(g, g.plan.Tables...).Name
			}
			g.plan.Faults = append(g.plan.Faults, f)
		}
	}
}
