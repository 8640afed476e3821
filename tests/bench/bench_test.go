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
			var ours, floor series
			for b.Loop() {
				ours.add(ourTurn)
				floor.add(floorTurn)
			}
			b.ReportMetric(0, "ns/op")
			report(b, "rested", ours.rested, floor.rested)
			report(b, "next", ours.next, floor.next)
		})
	}
}

// A series holds the times of turns on a server at rest, and of the turns sent
// right after those, which also meet the work that follows a turn, such as sealing.
type series struct{ rested, next []time.Duration }

func (s *series) add(turn func()) {
	time.Sleep(100 * time.Millisecond)
	for _, times := range []*[]time.Duration{&s.rested, &s.next} {
		began := time.Now()
		turn()
		*times = append(*times, time.Since(began))
	}
}

func report(b *testing.B, kind string, ours, floor []time.Duration) {
	b.ReportMetric(median(ours), kind+"-turn-ms")
	b.ReportMetric(median(floor), kind+"-floor-ms")
	b.ReportMetric(median(ours)/median(floor), kind+"-ratio")
}

func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}
