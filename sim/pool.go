package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/siphon-sf/siphon-sf/internal/cli"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

// Runners says how plans are run.
type Runners struct {
	// Mode is fake (the default), process or snowflake.
	Mode string
	// Parallel is how many plans run at once. The default is the number of cores.
	Parallel int
	// Watchdog is the real time after which a run counts as hung. The default is 1m in fake mode, and 15m in the others.
	Watchdog time.Duration
	// Binary is siphon-sf, for process mode. If empty, it is looked for.
	Binary string
}

func (r Runners) mode() plan.Mode { return cmp.Or(plan.Mode(r.Mode), plan.Fake) }

// job is a plan to run, and what a worker is sent.
type job struct {
	Plan *plan.Plan
	// Quick leaves out the emulator's cross-check.
	Quick bool
	// Brief leaves out the timeline of a run that passes.
	Brief bool
}

func (j job) runOn(ctx context.Context, bench *run.Bench) *run.Result {
	if j.Quick {
		bench = bench.Quick()
	}
	result := bench.Run(ctx, j.Plan)
	if j.Brief && result.Failure == nil {
		result.Timeline = nil
	}
	return result
}

// runner runs one plan at a time.
type runner interface {
	Run(ctx context.Context, j job) *run.Result
	Close() error
}

// pool runs several plans at once. It is safe for concurrent use.
type pool struct {
	idle chan runner
	size int
}

func newPool(ctx context.Context, r Runners) (*pool, error) {
	if r.Parallel < 0 || r.Watchdog < 0 {
		return nil, cli.Usage(errors.New("--parallel and --watchdog cannot be negative"))
	}
	size := cmp.Or(r.Parallel, runtime.GOMAXPROCS(0))
	p := &pool{make(chan runner, size), size}
	var (
		bench *run.Bench
		err   error
	)
	switch r.mode() {
	case plan.Fake:
		for range size {
			p.idle <- &worker{watchdog: cmp.Or(r.Watchdog, time.Minute)}
		}
		return p, nil
	case plan.Process:
		bench, err = run.NewProcessBench(ctx, r.Binary)
	case plan.Snowflake:
		account, accountErr := run.AccountFromEnv(os.Getenv)
		if accountErr != nil {
			return nil, cli.Usage(accountErr)
		}
		bench, err = run.NewSnowflakeBench(account)
	default:
		err = cli.Usage(fmt.Errorf("--mode cannot be %q; write one of %v", r.Mode, plan.Modes()))
	}
	if err != nil {
		return nil, err
	}
	for range size {
		p.idle <- watchedBench{bench, cmp.Or(r.Watchdog, 15*time.Minute)}
	}
	return p, nil
}

// run is quick, for the many tries of shrinking.
func (p *pool) run(ctx context.Context, one *plan.Plan) *run.Result {
	r := <-p.idle
	defer func() { p.idle <- r }()
	return r.Run(ctx, job{Plan: one, Quick: true})
}

// runAll runs n plans, and calls visit with each result in order, until it returns false or ctx ends.
func (p *pool) runAll(ctx context.Context, n int, nth func(int) job, visit func(*plan.Plan, *run.Result) bool) {
	type started struct {
		job
		result chan *run.Result
	}
	ctx, cancel := context.WithCancel(ctx)
	var wg sync.WaitGroup
	defer wg.Wait()
	defer cancel()
	// Several jobs a runner, so that one slow run does not leave the others idle.
	jobs := make(chan started, 8*p.size)
	wg.Go(func() {
		defer close(jobs)
		for i := 0; i < n && ctx.Err() == nil; i++ {
			j := started{nth(i), make(chan *run.Result, 1)}
			select {
			case jobs <- j:
			case <-ctx.Done():
				return
			}
			r := <-p.idle
			wg.Go(func() {
				j.result <- r.Run(ctx, j.job)
				p.idle <- r
			})
		}
	})
	for j := range jobs {
		if result := <-j.result; ctx.Err() != nil || !visit(j.Plan, result) {
			return
		}
	}
}

func (p *pool) close() error {
	var err error
	for range p.size {
		err = errors.Join(err, (<-p.idle).Close())
	}
	return err
}

// watchedBench runs plans in this process, in real time.
type watchedBench struct {
	*run.Bench
	watchdog time.Duration
}

func (b watchedBench) Run(ctx context.Context, j job) *run.Result {
	watched, cancel := context.WithTimeout(ctx, b.watchdog)
	defer cancel()
	result := j.runOn(watched, b.Bench)
	if watched.Err() != nil && ctx.Err() == nil {
		result.Failure = &run.Failure{Guarantee: run.Hung, Detail: fmt.Sprintf("the watchdog ended the run after %s", b.watchdog)}
	}
	return result
}
