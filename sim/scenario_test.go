package sim

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/report"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

func testScenarios(t *testing.T, runners Runners, writer Writer) {
	plans, err := load(nil, runners.mode())
	require.NoError(t, err)
	require.NoError(t, writer.use(plans))
	pool, err := newPool(t.Context(), runners)
	require.NoError(t, err)
	ran := 0
	pool.runAll(t.Context(), len(plans), func(i int) job { return job{Plan: plans[i]} }, func(p *plan.Plan, r *run.Result) bool {
		ran++
		assert.NotEmpty(t, p.Reaches, "%s must name what it reaches, or it could pass by doing nothing", p.Name)
		if r.Failure != nil {
			var text strings.Builder
			report.Failure(&text, report.Run{Result: r})
			t.Error(text.String())
		}
		return true
	})
	require.NoError(t, pool.close())
	assert.GreaterOrEqual(t, ran, 20)
}

// Among them is crash-during-write: the consumer, the driver, NATS and the
// emulator on a fake clock, with a crash in the middle of a statement.
func TestScenariosOnAFakeClock(t *testing.T) {
	for _, writer := range []Writer{{"insert", ""}, {"copy", ""}, {"streaming", ""}, {"streaming_elastic", ""}, {"insert", "merge"}, {"copy", "merge"}} {
		t.Run(writer.Ingest+writer.WriteMode, func(t *testing.T) { testScenarios(t, Runners{}, writer) })
	}
}

func TestScenariosAgainstTheRealBinary(t *testing.T) {
	testScenarios(t, Runners{Mode: "process", Parallel: 8}, Writer{}) // they mostly wait
}

func TestACampaignFailsIfACounterStaysAtZero(t *testing.T) {
	assert.ErrorContains(t, (&campaign{Passed: coverageRunsMin, Unreached: []string{"lose_ack"}}).verdict(), "never reached lose_ack")
	assert.NoError(t, (&campaign{Passed: coverageRunsMin}).verdict())
}
