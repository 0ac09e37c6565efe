package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/siphon-sf/siphon-sf/internal/cli"
	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/report"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

const (
	// A campaign this long reaches every situation many times over, so one that it misses is a fault of the simulator's.
	coverageRunsMin = 500
	// One run in so many is made twice, up to the most.
	rerunOneIn, rerunsMax = 20, 200
	// How often a shrunk plan is run, to tell how reliably it fails.
	replays = 5
	// A page with thousands of timelines would not open.
	reportedRunsMax = 10
)

// ExploreOptions describe a campaign of random plans.
type ExploreOptions struct {
	Runners
	Outputs
	// Runs plans are drawn, from Seed upwards. The campaign ends at its first failure.
	Runs int
	Seed uint64
	// Dir is where a failing plan is saved.
	Dir      string
	NoShrink bool
}

// campaign is the outcome of Explore, and its JSON.
type campaign struct {
	Version  int           `json:"version"`
	Seed     uint64        `json:"seed"`
	Passed   int           `json:"passed"`
	Failed   int           `json:"failed"`
	Messages int           `json:"messages"`
	Elapsed  time.Duration `json:"elapsed_ns"`
	// RunsPerMinute is for one worker, which has one core.
	RunsPerMinute int `json:"runs_per_minute_per_worker"`
	// Counters holds, for each situation, the number of runs that reached it.
	Counters  map[string]int `json:"counters"`
	Unreached []string       `json:"unreached"`
	// Of Reruns runs that were made again, Agreed had the same writes and faults in the same order.
	Reruns  int         `json:"reruns"`
	Agreed  int         `json:"agreed"`
	Failure *run.Result `json:"failure,omitempty"`
	Plan    string      `json:"plan,omitempty"`

	runs []report.Run // the first few, and the failure
}

// Explore runs random plans, and shrinks and saves the first that fails. Progress goes to log.
func Explore(ctx context.Context, options ExploreOptions, out, log io.Writer) (err error) {
	if options.Runs < 1 {
		return cli.Usage(errors.New("--runs must be at least 1"))
	}
	if err := options.check(); err != nil {
		return err
	}
	pool, err := newPool(ctx, options.Runners)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.close()) }()

	c := &campaign{Version: 1, Seed: options.Seed, Counters: map[string]int{}, Unreached: []string{}}
	sample := c.explore(ctx, pool, options.Runs, log)
	if c.Failure != nil {
		err = c.save(ctx, pool, options, log)
	} else {
		c.rerun(ctx, pool, sample)
	}
	if options.JSON {
		err = errors.Join(err, cli.JSON(out, c))
	} else {
		c.write(out)
	}
	return errors.Join(err, options.writeFiles("simrun explore", c.runs), c.verdict(), context.Cause(ctx))
}

// explore returns the runs that are to be made again.
func (c *campaign) explore(ctx context.Context, pool *pool, runs int, log io.Writer) (sample []*run.Result) {
	start, progress := time.Now(), cli.NewProgress(log)
	nth := func(i int) job {
		return job{Plan: generate(c.Seed + uint64(i)), Quick: true, Brief: i >= reportedRunsMax}
	}
	pool.runAll(ctx, runs, nth, func(_ *plan.Plan, r *run.Result) bool {
		c.Messages, c.Elapsed = c.Messages+r.Messages, time.Since(start)
		for situation, n := range r.Counters {
			c.Counters[situation] += min(n, 1)
		}
		if r.Failure != nil {
			c.Failed, c.Failure = 1, r
			return false
		}
		if len(c.runs) < reportedRunsMax {
			c.runs = append(c.runs, report.Run{Result: r, Replay: replaySeed(r.Seed)})
		}
		if c.Passed%rerunOneIn == 0 && len(sample) < rerunsMax {
			sample = append(sample, &run.Result{Seed: r.Seed, Trace: r.Trace})
		}
		c.Passed++
		c.RunsPerMinute = int(float64(c.Passed) / c.Elapsed.Minutes() / float64(min(pool.size, runs)))
		progress.Show("%d of %d runs passed, %d messages, %s", c.Passed, runs, c.Messages, c.Elapsed.Round(time.Second))
		return true
	})
	progress.Clear()
	for _, situation := range run.Situations() {
		if c.Counters[situation] += 0; c.Counters[situation] == 0 {
			c.Unreached = append(c.Unreached, situation)
		}
	}
	return sample
}

func replaySeed(seed uint64) string { return fmt.Sprintf("simrun explore --seed %d --runs 1", seed) }

// rerun measures how far a seed fixes a run, this time with the emulator's cross-check. A run that fails the second time is a failure too.
func (c *campaign) rerun(ctx context.Context, pool *pool, sample []*run.Result) {
	pool.runAll(ctx, len(sample), func(i int) job { return job{Plan: generate(sample[i].Seed)} }, func(_ *plan.Plan, r *run.Result) bool {
		if r.Trace == sample[c.Reruns].Trace {
			c.Agreed++
		}
		if c.Reruns++; r.Failure != nil {
			c.Passed, c.Failed, c.Failure = c.Passed-1, 1, r
			c.runs = append(c.runs, report.Run{Result: r, Replay: replaySeed(r.Seed), Note: "passed the first time"})
		}
		return r.Failure == nil
	})
}

// save shrinks the failing plan, and writes it to a file.
func (c *campaign) save(ctx context.Context, pool *pool, options ExploreOptions, log io.Writer) error {
	p, err := model.Prune(generate(c.Failure.Seed))
	if err != nil {
		return err
	}
	failure := report.Run{Result: c.Failure, Replay: replaySeed(c.Failure.Seed)}
	// Each try at a hang would take as long as the watchdog allows.
	if guarantee := c.Failure.Failure.Guarantee; !options.NoShrink && guarantee != run.Hung {
		fmt.Fprintf(log, "seed %d breaks %s; shrinking its plan\n", p.Seed, guarantee)
		steps, again := len(p.Steps), 0
		p, failure.Result = shrink(ctx, pool.run, p, c.Failure)
		pool.runAll(ctx, replays, func(int) job { return job{Plan: p} }, func(_ *plan.Plan, r *run.Result) bool {
			if r.Failure != nil && r.Failure.Guarantee == guarantee {
				again++
			}
			return true
		})
		failure.Note = fmt.Sprintf("shrunk %d -> %d steps, replays %d/%d", steps, len(p.Steps), again, replays)
	}
	path := filepath.Join(options.Dir, p.Name+".yaml")
	if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
		err = os.WriteFile(path, p.YAML(), 0o644)
	}
	if err == nil {
		c.Plan, failure.Replay = path, "simrun run "+path
	} else {
		err = fmt.Errorf("save the plan: %w; give another folder with --out", err)
	}
	c.Failure, c.runs = failure.Result, append(c.runs, failure)
	return err
}

func (c *campaign) verdict() error {
	switch {
	case c.Failure != nil:
		return fmt.Errorf("seed %d failed: %s", c.Failure.Seed, c.Failure.Failure.Guarantee)
	case c.Passed >= coverageRunsMin && len(c.Unreached) > 0:
		return fmt.Errorf("the campaign never reached %s", strings.Join(c.Unreached, ", "))
	}
	return nil
}

func (c *campaign) write(out io.Writer) {
	if c.Failure != nil {
		report.Failure(out, c.runs[len(c.runs)-1])
	} else if c.Passed > 0 {
		fmt.Fprintln(out, "Runs that reached each situation:")
		for row := range slices.Chunk(slices.Sorted(maps.Keys(c.Counters)), 2) {
			line := ""
			for _, situation := range row {
				line += fmt.Sprintf("  %6d  %-34s", c.Counters[situation], situation)
			}
			fmt.Fprintln(out, strings.TrimRight(line, " "))
		}
		if len(c.Unreached) > 0 && c.Passed < coverageRunsMin {
			fmt.Fprintf(out, "Some were not reached, which fails a campaign of %d runs or more.\n", coverageRunsMin)
		}
		fmt.Fprintf(out, "\nSeeds %d to %d: %d messages in %s, %d runs a minute per worker.\n",
			c.Seed, c.Seed+uint64(c.Passed-1), c.Messages, c.Elapsed.Round(time.Second), c.RunsPerMinute)
		fmt.Fprintf(out, "Of %d seeds run again, %d had the same writes and faults in the same order.\n", c.Reruns, c.Agreed)
	}
	fmt.Fprintf(out, "%d passed, %d failed\n", c.Passed, c.Failed)
}
