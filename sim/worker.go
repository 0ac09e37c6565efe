package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

const (
	workerVariable = "SIMRUN_WORKER"
	// A process is replaced after this many plans, since it grows slower over thousands.
	plansPerProcess = 250
)

// ServeIfWorker must come first in a program that runs plans. In a process that
// was started as a worker, it runs the plans on standard input and never returns.
//
// Fake clocks cannot run side by side in one process, so each core gets a process.
func ServeIfWorker() {
	if os.Getenv(workerVariable) == "" {
		return
	}
	results := json.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // testing prints its verdict there
	// The collector runs between plans, and during one only if it has to.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)
	// A fake clock needs a *testing.T, and this is the one way to get it outside a test.
	testing.Main(func(_, _ string) (bool, error) { return true, nil }, []testing.InternalTest{{Name: "worker", F: func(t *testing.T) {
		bench, err := run.NewFakeBench(t)
		if err != nil {
			t.Fatal(err)
		}
		defer bench.Close()
		for jobs := json.NewDecoder(os.Stdin); ; {
			var j job
			if jobs.Decode(&j) != nil || results.Encode(j.runOn(t.Context(), bench)) != nil {
				return // the parent has finished, or has gone
			}
		}
	}}}, nil, nil)
}

// worker is a process that runs plans on a fake clock, one at a time. It starts when first needed, and again after it has died.
type worker struct {
	watchdog time.Duration

	cmd     *exec.Cmd
	dir     string
	in      io.WriteCloser
	out     *json.Decoder
	lastLog bytes.Buffer
	plans   int // that the process has been sent
}

// fastTempDir prefers memory, since NATS rewrites a file at each ack. Empty means the usual place.
func fastTempDir() string {
	const inMemory, freeBytesMin, mayWrite = "/dev/shm", 1 << 30, 2
	var fs syscall.Statfs_t
	if os.Getenv("TMPDIR") != "" || syscall.Access(inMemory, mayWrite) != nil || syscall.Statfs(inMemory, &fs) != nil || fs.Bavail*uint64(fs.Bsize) < freeBytesMin {
		return ""
	}
	return inMemory
}

func (w *worker) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// The parent owns the worker's files, so that they go even if it is killed.
	if w.dir, err = os.MkdirTemp(fastTempDir(), "simrun-worker-"); err != nil {
		return err
	}
	cmd := exec.Command(self)
	// One thread makes a plan's goroutines take the same turns far more often.
	cmd.Env = append(os.Environ(), workerVariable+"=1", "GOMAXPROCS=1", "TMPDIR="+w.dir,
		// DuckDB frees large blocks after each query, and glibc would hand them back to the kernel each time.
		"MALLOC_TRIM_THRESHOLD_=268435456", "MALLOC_MMAP_THRESHOLD_=33554432",
		// Nor need Go's heap be faulted in again for each plan.
		"GODEBUG=madvdontneed=0,"+os.Getenv("GODEBUG"))
	w.lastLog.Reset()
	cmd.Stderr = &w.lastLog
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return errors.Join(err, os.RemoveAll(w.dir))
	}
	w.cmd, w.in, w.out, w.plans = cmd, in, json.NewDecoder(out), 0
	return nil
}

// Run gives a run that hangs, or that takes the process down, a failure like any other.
func (w *worker) Run(ctx context.Context, j job) *run.Result {
	p, start := j.Plan, time.Now()
	failed := func(guarantee, detail string) *run.Result {
		return &run.Result{Name: p.Name, Shows: p.Shows, Seed: p.Seed, Mode: plan.Fake, Elapsed: time.Since(start),
			Failure: &run.Failure{Guarantee: guarantee, Detail: detail}}
	}
	if w.cmd == nil || w.plans == plansPerProcess {
		if err := errors.Join(w.Close(), w.start()); err != nil {
			return failed(run.Broken, "start a worker: "+err.Error())
		}
	}
	w.plans++
	// The watchdog is outside the worker, whose own clock stops when it hangs.
	watched, cancel := context.WithTimeout(ctx, w.watchdog)
	defer cancel()
	process := w.cmd.Process
	spare := context.AfterFunc(watched, func() {
		_ = process.Signal(syscall.SIGQUIT) // Go prints every goroutine, and exits
		time.AfterFunc(2*time.Second, func() { _ = process.Kill() })
	})

	var result run.Result
	err := json.NewEncoder(w.in).Encode(j)
	if err == nil {
		err = w.out.Decode(&result)
	}
	if spare() && err == nil {
		return &result
	}
	_ = w.Close() // it is known to have failed
	switch {
	case ctx.Err() != nil:
		return failed(run.Broken, "interrupted")
	case watched.Err() != nil:
		return failed(run.Hung, fmt.Sprintf("the watchdog ended the run after %s of real time%s", w.watchdog, culprit(busyGoroutine, w.lastLog.String())))
	case strings.Contains(w.lastLog.String(), "blocked goroutines remain"):
		return failed(run.Broken, "the run left something blocked"+culprit(blockedGoroutine, w.lastLog.String()))
	}
	const shownBytesMax = 1500
	return failed(run.Broken, "the process died: "+string(w.lastLog.Bytes()[:min(w.lastLog.Len(), shownBytesMax)]))
}

// busyGoroutine matches one that keeps a fake clock from moving: it is in the bubble, and its wait is not durable.
var busyGoroutine = regexp.MustCompile(`(?m)^goroutine \d+ [^\[]*\[((?:running|runnable|syscall|sync\.\w*Mutex)[^,]*)[^\n]*synctest bubble[^\n]*\n((?:.+\n)+)`)

// blockedGoroutine matches one that only another in its bubble can wake.
var blockedGoroutine = regexp.MustCompile(`(?m)^goroutine \d+ [^\[]*\[([^,\n]*) \(durable\)[^\n]*synctest bubble[^\n]*\n((?:.+\n)+)`)

// culprit says where such a goroutine was, from a worker's last words.
func culprit(goroutine *regexp.Regexp, stacks string) string {
	m := goroutine.FindStringSubmatch(stacks)
	if m == nil {
		return ""
	}
	var calls []string
	for line := range strings.Lines(m[2]) {
		if end := strings.LastIndex(line, "("); end > 0 && strings.HasPrefix(line, "github.com/") && len(calls) < 4 {
			calls = append(calls, strings.ReplaceAll(path.Base(line[:end]), "%2e", "."))
		}
	}
	return fmt.Sprintf("; a goroutine was in %s at %s", m[1], strings.Join(calls, " < "))
}

// Close ends the process.
func (w *worker) Close() error {
	if w.cmd == nil {
		return nil
	}
	_ = w.cmd.Process.Kill() // it holds nothing of worth, and may have gone already
	_ = w.cmd.Wait()
	w.cmd = nil
	return os.RemoveAll(w.dir)
}
