// Package bench_test sets Perdure beside two baselines on the same server: the
// floor, which is what Temporal itself charges for a turn of this shape, and
// the flat design that most agents on Temporal have. The contenders take turns,
// so that all meet the same machine.
package bench_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const warmUp = 10

// rest lets the work that follows a turn, such as sealing, finish before the next is timed.
func rest() { time.Sleep(100 * time.Millisecond) }

var shortReply = strings.Repeat("word ", 40)

// instant is a scripted model that calls a tool in each of the first steps of a turn.
func instant(steps int, reply string) agents.Model {
	return agentstest.NewModel(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		if len(req.Messages) < 1+2*steps {
			return agentstest.CallTool("client.look", "{}")
		}
		return agentstest.Say(reply)
	})
}

func newAgent(model agents.Model) *agents.Agent {
	look := func(context.Context, struct{}) (string, error) { return "found", nil }
	return &agents.Agent{
		Name: "bench", Model: model, ContextTurns: 1,
		Tools: []agents.Tool{agents.NewTool("look", "", look, nil)},
	}
}

// An arena is a fresh server process, with workers in this one for an agent and for its baselines.
type arena struct {
	*testing.B
	*connect.Runtime
	*baselines
}

func newArena(b *testing.B, agent *agents.Agent) *arena {
	dir := b.TempDir()
	dev, err := rig.Dev(dir, "--no-worker")
	require.NoError(b, err)
	b.Cleanup(dev.Kill)
	rt, err := connect.Open(b.Context(), &connect.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)}, agent)
	require.NoError(b, err)
	b.Cleanup(rt.Close)
	return &arena{B: b, Runtime: rt, baselines: startBaselines(b, rt.Temporal(), agent)}
}

// A turn sends a message to one session, and returns once its caller has the answer.
type turn func() error

func (a *arena) newSession() *starter.Session {
	session, err := a.Client().StartSession(a.Context(), a.agent.Name, nil)
	require.NoError(a, err)
	return session
}

func (a *arena) perdureTurn(session *starter.Session, opts *starter.RunOptions) turn {
	return func() error {
		record, err := session.Run(a.Context(), agents.Text("go"), opts)
		if _, completed := record.(*agents.Completed); err == nil && !completed {
			a.Errorf("the turn ended as a %T", record)
		}
		return err
	}
}

// time returns a turn's milliseconds.
func (a *arena) time(run turn) float64 {
	began := time.Now()
	require.NoError(a, run())
	return since(began)
}

func since(began time.Time) float64 { return 1000 * time.Since(began).Seconds() }

// alternate takes each measure once a round, beginning with another each time, and returns what each gave.
func (a *arena) alternate(measures ...func() float64) []sample {
	samples := make([]sample, len(measures))
	round := func(first int) {
		for i := range measures {
			i = (first + i) % len(measures)
			rest()
			samples[i] = append(samples[i], measures[i]())
		}
	}
	for i := range warmUp {
		round(i)
	}
	for i := 0; a.Loop(); i++ {
		round(i)
	}
	for i := range samples {
		samples[i] = slices.Delete(samples[i], 0, warmUp)
	}
	return samples
}
