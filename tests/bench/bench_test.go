// Package bench_test sets Perdure beside two baselines on the same server: the
// floor, which is what Temporal itself charges for a turn of this shape, and
// the flat design that most agents on Temporal have. The contenders take turns,
// so that all meet the same machine.
package bench_test

import (
	"context"
	"fmt"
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

const warmUp = 5

// rest parts two measures.
func rest() { time.Sleep(100 * time.Millisecond) }

// settle outlasts a session's lingering, and the sealing that follows.
func settle() { time.Sleep(2500 * time.Millisecond) }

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
		Tools: []agents.Tool{agents.NewTool("look", "", look, &agents.ToolOptions{ReadOnly: true})},
	}
}

// An arena is a client of a server, with a worker in this process for an agent's baselines.
type arena struct {
	testing.TB
	*connect.Runtime
	*baselines
}

// newArena starts a fresh server process, and hosts the agent in this one.
func newArena(t testing.TB, agent *agents.Agent) *arena {
	dir := t.TempDir()
	dev, err := rig.Dev(dir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	rt := open(t, dir, agent)
	return &arena{TB: t, Runtime: rt, baselines: startBaselines(t, rt.Temporal(), agent)}
}

func open(t testing.TB, dir string, hosted ...*agents.Agent) *connect.Runtime {
	rt, err := connect.Open(t.Context(), &connect.Options{DataDir: dir, Logger: slog.New(slog.DiscardHandler)}, hosted...)
	require.NoError(t, err)
	t.Cleanup(rt.Close)
	return rt
}

// A turn sends a message to one session, and returns once its caller has the answer.
type turn func() error

func (a *arena) newSession() *starter.Session {
	session, err := a.Client().StartSession(a.Context(), a.agent.Name, nil)
	require.NoError(a, err)
	return session
}

func (a *arena) perdureTurn(session *starter.Session, opts *starter.RunOptions) turn {
	return func() error { return say(a.Context(), session, "go", opts) }
}

func say(ctx context.Context, session *starter.Session, text string, opts *starter.RunOptions) error {
	record, err := session.Run(ctx, agents.Text(text), opts)
	if _, completed := record.(*agents.Completed); err == nil && !completed {
		return fmt.Errorf("the turn ended as a %T", record)
	}
	return err
}

// timed returns a turn's milliseconds.
func timed(t testing.TB, run turn) float64 {
	began := time.Now()
	require.NoError(t, run())
	return since(began)
}

func since(began time.Time) float64 { return 1000 * time.Since(began).Seconds() }

// alternate takes each measure once a round, beginning with another each time, and returns what each gave.
func alternate(b *testing.B, measures ...func() float64) []sample {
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
	for i := 0; b.Loop(); i++ {
		round(i)
	}
	for i := range samples {
		samples[i] = slices.Delete(samples[i], 0, warmUp)
	}
	return samples
}
