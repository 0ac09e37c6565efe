package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/siphon-sf/siphon-sf/internal/cli"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/report"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

// jsonVersion rises when a key of Run's JSON goes, or changes its meaning.
const jsonVersion = 1

// RunOptions say which plans to run, and how.
type RunOptions struct {
	Runners
	Outputs
	// Plans are names of scenarios, or files of plans or captures. The default is every scenario that suits the mode.
	Plans []string
	Writer
	// Timeline prints every event of each run. JSON always has them.
	Timeline bool
}

// Run runs plans and reports on each. It returns an error if one fails.
func Run(ctx context.Context, options RunOptions, out io.Writer) (err error) {
	if mode := options.mode(); !slices.Contains(plan.Modes(), mode) {
		return cli.Usage(fmt.Errorf("--mode cannot be %q; write one of %v", mode, plan.Modes()))
	}
	plans, err := load(options.Plans, options.mode())
	if err != nil {
		return err
	}
	if err := errors.Join(options.use(plans), options.check()); err != nil {
		return err
	}
	start := time.Now()
	pool, err := newPool(ctx, options.Runners)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.close()) }()

	text := out
	if options.JSON {
		text = io.Discard
	}
	runs := options.play(ctx, pool, plans, text)
	if len(runs) < len(plans) {
		return fmt.Errorf("interrupted after %d of %s", len(runs), report.Count(len(plans), "plan"))
	}
	totals, elapsed := report.Total(runs), time.Since(start)
	summarize(text, runs, options.mode(), elapsed)
	err = options.writeFiles("simrun", runs)
	if options.JSON {
		err = errors.Join(err, cli.JSON(out, struct {
			Version int           `json:"version"`
			Totals  report.Totals `json:"totals"`
			Elapsed time.Duration `json:"elapsed_ns"`
			Runs    []report.Run  `json:"runs"`
		}{jsonVersion, totals, elapsed, runs}))
	}
	if totals.Failed > 0 {
		err = errors.Join(err, fmt.Errorf("%d of %s failed", totals.Failed, report.Count(len(runs), "plan")))
	}
	return err
}

var settings = map[plan.Mode]string{
	plan.Fake:      "the real consumer and Snowflake driver,\nagainst embedded NATS and a Snowflake emulator, on a fake clock",
	plan.Process:   "the real siphon-sf binary, with real signals,\nagainst embedded NATS and a Snowflake emulator, in real time",
	plan.Snowflake: "the real consumer and Snowflake driver,\nagainst embedded NATS and the account in SIPHON_SNOWFLAKE_*, in real time",
}

// play runs the plans, and prints a line for each as it ends.
func (o RunOptions) play(ctx context.Context, pool *pool, plans []*plan.Plan, out io.Writer) (runs []report.Run) {
	fmt.Fprintf(out, "Running %s through %s.\n\n", report.Count(len(plans), "scenario"), settings[o.mode()])
	width := nameWidth(plans)
	pool.runAll(ctx, len(plans), func(i int) job { return job{Plan: plans[i]} }, func(p *plan.Plan, result *run.Result) bool {
		argument := p.Name
		if len(o.Plans) > 0 {
			argument = o.Plans[len(runs)]
		}
		r := report.Run{Result: result, Replay: o.replay(argument)}
		verdict, remark := "ok", p.Shows
		if r.Failure != nil {
			verdict, remark = "FAIL", r.Failure.Guarantee
		} else {
			r.Note = cmp.Or(strings.Join(r.Remarks, "; "), unfired(p, result)) // a failure ends a run before its later faults
		}
		printLine(out, fmt.Sprintf("%-4s  %-*s  %s", verdict, width, p.Name, remark))
		if r.Note != "" {
			printLine(out, fmt.Sprintf("%-4s  %-*s  (%s)", "", width, "", r.Note))
		}
		if o.Timeline {
			report.Timeline(out, r)
		}
		runs = append(runs, r)
		return true
	})
	return runs
}

// replay returns the command that runs one scenario or file again.
func (o RunOptions) replay(argument string) string {
	command := "simrun run " + shellWord(argument)
	if o.mode() != plan.Fake {
		command += " --mode " + o.Mode
	}
	if o.Ingest != "" {
		command += " --ingest " + shellWord(o.Ingest)
	}
	if o.WriteMode != "" {
		command += " --write-mode " + shellWord(o.WriteMode)
	}
	if o.Binary != "" {
		command += " --siphon-sf " + shellWord(o.Binary)
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// unfired names the plan's faults whose point was not reached, since a pass says nothing about them.
func unfired(p *plan.Plan, r *run.Result) string {
	planned := map[plan.Action]int{}
	for _, f := range p.Faults {
		planned[f.Do]++
	}
	for _, s := range p.Steps {
		if s.Do != "" {
			planned[s.Do]++
		}
	}
	var missed []string
	for _, action := range slices.Sorted(maps.Keys(planned)) {
		if n := planned[action] - r.Counters[string(action)]; n == planned[action] {
			missed = append(missed, string(action))
		} else if n > 0 {
			missed = append(missed, fmt.Sprintf("%d of %d %s", n, planned[action], action))
		}
	}
	if missed == nil {
		return ""
	}
	return "faults that never fired: " + strings.Join(missed, ", ")
}

func summarize(out io.Writer, runs []report.Run, mode plan.Mode, elapsed time.Duration) {
	for _, r := range runs {
		if r.Failure != nil {
			fmt.Fprintln(out)
			report.Failure(out, r)
		}
	}
	t := report.Total(runs)
	took := "That took " + report.Span(elapsed)
	if mode == plan.Fake {
		took += ", for " + report.Span(t.Simulated) + " of simulated time"
	}
	fmt.Fprintf(out, "\nSent %s through %s, then judged %s and %s.\n%s.\n%d passed, %d failed\n",
		report.Count(t.Messages, "message"), report.Count(t.Faults, "fault"),
		report.Count(t.LogRows, "log row"), report.Count(t.CurrentRows, "current row"), took, t.Passed, t.Failed)
}

// Outputs are the forms of a result other than plain text.
type Outputs struct {
	// JSON prints one object in place of the text.
	JSON bool
	// JUnit and Report are the paths of an XML file and an HTML page to write, or empty.
	JUnit, Report string
}

// check refuses a path that cannot be written, so that a long run is not lost at its end. It changes no file.
func (o Outputs) check() error {
	if o.JUnit != "" && filepath.Clean(o.JUnit) == filepath.Clean(o.Report) {
		return cli.Usage(errors.New("--junit and --report name the same file; give each its own"))
	}
	for _, file := range []struct{ flag, path string }{{"--junit", o.JUnit}, {"--report", o.Report}} {
		if file.path == "" {
			continue
		}
		_, absent := os.Lstat(file.path)
		f, err := os.OpenFile(file.path, os.O_WRONLY|os.O_CREATE, 0o666)
		if err == nil {
			err = f.Close()
		}
		if err == nil && absent != nil {
			err = os.Remove(file.path)
		}
		if err != nil {
			return cli.Usage(fmt.Errorf("%s needs a file that can be written, in a folder that exists: %w", file.flag, err))
		}
	}
	return nil
}

func (o Outputs) writeFiles(title string, runs []report.Run) error {
	write := func(path string, render func(io.Writer, string, []report.Run) error) error {
		if path == "" {
			return nil
		}
		var text bytes.Buffer
		if err := render(&text, title, runs); err != nil {
			return fmt.Errorf("write %s: %w", path, err)
		}
		return os.WriteFile(path, text.Bytes(), 0o666)
	}
	return errors.Join(write(o.JUnit, report.JUnit), write(o.Report, report.HTML))
}
