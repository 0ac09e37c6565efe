package sim

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/siphon-sf/siphon-sf/internal/cli"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/report"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

const oneInsert = `version: 1
seed: 4817
tables: [{name: t, key: [id], columns: [id bigint]}]
steps: [{events: [{insert: {id: 1}}]}]
`

func savePlan(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func printed(t *testing.T, options RunOptions) (string, error) {
	var out strings.Builder
	err := Run(t.Context(), options, &out)
	return out.String(), err
}

func TestDocumentedPlanPasses(t *testing.T) {
	page, err := os.ReadFile("../docs/plans.md")
	require.NoError(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]
	text, err := printed(t, RunOptions{Plans: []string{savePlan(t, "orders.yaml", string(example))}, Timeline: true})
	require.NoError(t, err, text)
	assert.Contains(t, text, "FAULT    crash after_write")
	assert.Contains(t, text, "Sent 33 messages through 2 faults")
	assert.NotContains(t, text, "never fired")
	assert.Regexp(t, "\n1 passed, 0 failed\n$", text)
	for _, action := range plan.Actions() {
		assert.Contains(t, string(page), "`"+action+"`")
	}
}

func TestFailureReachesEveryOutput(t *testing.T) {
	dir := t.TempDir()
	outputs := Outputs{JSON: true, JUnit: filepath.Join(dir, "junit.xml"), Report: filepath.Join(dir, "report.html")}
	idle := savePlan(t, "idle.yaml", oneInsert+"faults: [{do: crash, nth: 50}]")
	failing := savePlan(t, "my plan.yaml", oneInsert+"reaches: [crash]")
	text, err := printed(t, RunOptions{Outputs: outputs, Plans: []string{idle, failing}})
	require.EqualError(t, err, "1 of 2 plans failed")

	var got struct {
		Version int
		Totals  report.Totals
		Runs    []report.Run
	}
	require.NoError(t, json.Unmarshal([]byte(text), &got))
	assert.Equal(t, 1, got.Version)
	assert.Equal(t, report.Totals{Passed: 1, Failed: 1, Messages: 2, LogRows: 2, CurrentRows: 2, Simulated: got.Runs[0].Simulated + got.Runs[1].Simulated}, got.Totals)
	assert.Equal(t, "faults that never fired: crash", got.Runs[0].Note)
	assert.Equal(t, "simrun run '"+failing+"'", got.Runs[1].Replay)
	for _, path := range []string{outputs.JUnit, outputs.Report} {
		file, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(file), "the run never reached crash")
	}
}

func TestWrongUsageExits2BeforeAnythingRuns(t *testing.T) {
	dir := t.TempDir()
	fresh, old := filepath.Join(dir, "fresh.xml"), savePlan(t, "old.xml", "kept")
	for cause, options := range map[string]RunOptions{
		"bad.yaml:5: ":                    {Plans: []string{savePlan(t, "bad.yaml", oneInsert+"replicas: two")}},
		"nearest scenario is steady-load": {Plans: []string{"steady-lod"}},
		"--mode cannot be":                {Runners: Runners{Mode: "real"}, Plans: []string{"steady-load"}},
		"no such file or directory":       {Outputs: Outputs{JUnit: fresh, Report: filepath.Join(dir, "absent", "report.html")}},
		"is a directory":                  {Outputs: Outputs{JUnit: old, Report: dir}},
		"the same file":                   {Outputs: Outputs{JUnit: fresh, Report: fresh}},
	} {
		var out, problems strings.Builder
		cmd := runAsCommand(options, &out)
		cmd.SetErr(&problems)
		assert.Equal(t, 2, cli.Run(cmd), cause)
		assert.Contains(t, problems.String(), cause)
		assert.Empty(t, out.String())
	}
	assert.NoFileExists(t, fresh)
	kept, err := os.ReadFile(old)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(kept))
}

func runAsCommand(options RunOptions, out io.Writer) *cobra.Command {
	cmd := &cobra.Command{Use: "simrun", RunE: func(cmd *cobra.Command, _ []string) error { return Run(cmd.Context(), options, out) }}
	cmd.SetArgs([]string{})
	return cmd
}

func TestListDescribesEveryScenario(t *testing.T) {
	var text strings.Builder
	require.NoError(t, List(&text, true))
	var entries []struct {
		Name, Shows string
		Modes       []string
	}
	require.NoError(t, json.Unmarshal([]byte(text.String()), &entries))
	files, err := filepath.Glob("scenarios/*.yaml")
	require.NoError(t, err)
	require.Len(t, entries, len(files))
	for _, e := range entries {
		assert.NotEmpty(t, e.Shows, e.Name)
		assert.NotEmpty(t, e.Modes, e.Name)
	}
}

func TestWorkerThatHangsOrDiesFailsItsRunAndIsReplaced(t *testing.T) {
	p, err := plan.Parse("small.yaml", []byte(oneInsert), run.Check)
	require.NoError(t, err)
	w := &worker{watchdog: time.Minute}
	defer w.Close()
	require.Nil(t, w.Run(t.Context(), job{Plan: p}).Failure)
	for _, c := range []struct {
		signal   syscall.Signal
		watchdog time.Duration
		want     string
	}{
		{syscall.SIGSTOP, 200 * time.Millisecond, "FAIL hung   small   seed 4817"},
		{syscall.SIGKILL, time.Minute, "FAIL run-error   small   seed 4817"},
	} {
		pid, dir := w.cmd.Process.Pid, w.dir
		require.NoError(t, w.cmd.Process.Signal(c.signal))
		w.watchdog = c.watchdog
		var text strings.Builder
		report.Failure(&text, report.Run{Result: w.Run(t.Context(), job{Plan: p})})
		assert.Contains(t, text.String(), c.want)
		assert.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
		assert.NoDirExists(t, dir)

		w.watchdog = time.Minute
		require.Nil(t, w.Run(t.Context(), job{Plan: p}).Failure)
	}
}

func TestInterruptLeavesNoProcessOrFolder(t *testing.T) {
	const childVariable = "SIMRUN_TEST_INTERRUPTED"
	if os.Getenv(childVariable) != "" {
		os.Exit(cli.Run(runAsCommand(RunOptions{}, os.Stdout)))
	}
	// Ctrl-C signals the whole group, workers too.
	for name, sign := range map[string]int{"simrun alone": 1, "its group": -1} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			var problems strings.Builder
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestInterruptLeavesNoProcessOrFolder$")
			child.Env, child.Stderr = append(os.Environ(), childVariable+"=1", "TMPDIR="+dir), &problems
			child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			out, err := child.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, child.Start())
			for lines := bufio.NewScanner(out); lines.Scan() && !strings.HasPrefix(lines.Text(), "ok "); {
			}
			during, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.NotEmpty(t, during)

			require.NoError(t, syscall.Kill(sign*child.Process.Pid, syscall.SIGINT))
			require.EqualError(t, child.Wait(), "exit status 1")
			assert.Contains(t, problems.String(), "interrupted after")
			assert.ErrorIs(t, syscall.Kill(-child.Process.Pid, 0), syscall.ESRCH)
			after, err := os.ReadDir(dir)
			require.NoError(t, err)
			assert.Empty(t, after)
		})
	}
}
