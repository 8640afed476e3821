// Package bench_test times turns beside the floor: what Temporal itself charges
// for a child workflow that runs the same activities and records nothing.
package bench_test

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const warmUp = 10

// newAgent returns an agent whose instant model calls a tool in each of the first steps of a turn.
func newAgent(steps int) *agents.Agent {
	script := func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		if len(req.Messages) < 1+2*steps {
			return agentstest.CallTool("client.look", "{}")
		}
		return agentstest.Say(strings.Repeat("word ", 40))
	}
	look := func(context.Context, struct{}) (string, error) { return "found", nil }
	return &agents.Agent{
		Name: "bench-" + rand.Text(), Model: agentstest.NewModel(script), ContextTurns: 1,
		Tools: []agents.Tool{agents.NewTool("look", "", look, nil)},
	}
}

// BenchmarkTurn times a message from its sending until its caller has the
// answer. The two kinds of turn alternate, so that both meet the same machine.
func BenchmarkTurn(b *testing.B) {
	dir := b.TempDir()
	dev, err := rig.Dev(dir, "--no-worker")
	require.NoError(b, err)
	defer dev.Kill()

	for _, c := range []struct {
		name  string
		steps int
	}{{"no tool", 0}, {"three tool steps", 3}} {
		b.Run(c.name, func(b *testing.B) {
			ctx, agent := b.Context(), newAgent(c.steps)
			rt, err := connect.Open(ctx, &connect.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)}, agent)
			require.NoError(b, err)
			defer rt.Close()
			session, err := rt.Client().StartSession(ctx, agent.Name, nil)
			require.NoError(b, err)
			floorTurn := startFloor(b, rt.Temporal(), agent)
			ourTurn := func() {
				record, err := session.Run(ctx, agents.Text("go"), nil)
				require.NoError(b, err)
				require.Len(b, rig.As[*agents.Completed](b, record).ToolCalls, c.steps)
			}

			for range warmUp {
				ourTurn()
				floorTurn()
			}
			var ours, floor []time.Duration
			for b.Loop() {
				ours, floor = append(ours, timed(ourTurn)), append(floor, timed(floorTurn))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "turn-ms")
			b.ReportMetric(median(floor), "floor-ms")
			b.ReportMetric(median(ours)/median(floor), "ratio")
		})
	}
}

// timed first lets the work that follows the last turn finish, so that neither side is charged for the other's.
func timed(turn func()) time.Duration {
	time.Sleep(60 * time.Millisecond)
	began := time.Now()
	turn()
	return time.Since(began)
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
