package sim

import (
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/siphon-sf/siphon-sf/sim/internal/model"
	"github.com/siphon-sf/siphon-sf/sim/internal/plan"
	"github.com/siphon-sf/siphon-sf/sim/internal/run"
)

// check runs a property with a fixed seed and few cases, unless -rapid.seed or -rapid.checks says otherwise.
func check(t *testing.T, cases string, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": cases} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			require.NoError(t, f.Value.Set(value))
			t.Cleanup(func() { _ = f.Value.Set(f.DefValue) })
		}
	}
	rapid.Check(t, property)
}

// draws lets rapid make, and so shrink, each of the generator's choices.
type draws struct{ *rapid.T }

func (d draws) Uint64() uint64 {
	// rapid favours small numbers, and the generator reads the high bits too.
	return (rapid.Uint64().Draw(d.T, "choice") + 1) * 0x9e3779b97f4a7c15
}

func startWorker(t *testing.T) *worker {
	w := &worker{watchdog: time.Minute}
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	return w
}

func mustPass(t *rapid.T, w *worker, p *plan.Plan) *run.Result {
	result := w.Run(t.Context(), job{Plan: p})
	require.Nil(t, result.Failure, "%s", p.YAML())
	return result
}

func TestRandomSchemasHistoriesAndFaultsEndInTheModelsState(t *testing.T) {
	w := startWorker(t)
	check(t, "30", func(t *rapid.T) { mustPass(t, w, draw(draws{t})) })
}

func TestBatchLimitsReplicasAndFaultsNeverChangeTheState(t *testing.T) {
	w := startWorker(t)
	check(t, "10", func(t *rapid.T) {
		p := draw(draws{t})
		p.Settings["on_schema_drift"] = "fail" // under warn, timing decides what is left out
		if _, err := model.Build(p); err != nil {
			t.Skip("under fail, a table stops before NATS loses messages")
		}
		calm := p.Clone()
		calm.Faults, calm.Replicas, calm.Latency = nil, 1, 0
		calm.Settings["batch"] = plan.Settings{"max_packages": rapid.IntRange(1, 200).Draw(t, "max_packages")}
		require.Equal(t, mustPass(t, w, calm).State, mustPass(t, w, p).State)
	})
}

func TestARandomPlanSurvivesBeingSaved(t *testing.T) {
	for seed := range uint64(15) {
		p, err := model.Prune(generate(seed))
		require.NoError(t, err)
		again, err := plan.Parse("saved.yaml", p.YAML(), run.Check)
		require.NoError(t, err)
		assert.Equal(t, string(p.YAML()), string(again.YAML()))
	}
}
