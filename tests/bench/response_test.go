package bench_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// besideFloor reports a measure against a whole turn of the floor, with no tool.
func (a *arena) besideFloor(b *testing.B, name string, measure func() float64) float64 {
	bare := *a
	bare.baselines = startBaselines(b, a.Temporal(), newAgent(instant(0, shortReply)))
	floor := bare.floorTurn()
	return report(b, "ms", alternate(b, measure, func() float64 { return timed(a, floor) }), name, "a floor turn")
}

// BenchmarkFirstDelta times a message from its sending until its caller reads the first text.
func BenchmarkFirstDelta(b *testing.B) {
	// A real model goes on after its first words, so its reply has to be announced.
	goesOn := agentstest.NewModel(func(ctx context.Context, _ *agents.ModelRequest) agentstest.Reply {
		rest, stop := context.WithTimeout(ctx, 100*time.Millisecond)
		context.AfterFunc(rest, stop)
		return agentstest.Reply{Text: shortReply, Wait: rest.Done()}
	})
	for _, c := range []struct {
		name, key string
		model     agents.Model
	}{{"instant model", "first_delta", instant(0, shortReply)}, {"model that goes on", "first_delta_streaming", goesOn}} {
		b.Run(c.name, func(b *testing.B) {
			a := newArena(b, newAgent(c.model))
			session := a.newSession()
			ratios[c.key] = a.besideFloor(b, "first delta", func() (ms float64) {
				began := time.Now()
				timed(a, a.perdureTurn(session, &starter.RunOptions{OnEvent: func(event agents.Event) error {
					if _, delta := event.(*agents.TextDelta); delta && ms == 0 {
						ms = since(began)
					}
					return nil
				}}))
				require.Positive(b, ms)
				return ms
			})
		})
	}
}

// BenchmarkInterrupt times an interrupt from its sending until the model's server sees the connection close.
func BenchmarkInterrupt(b *testing.B) {
	called, closed := make(chan struct{}), make(chan time.Time, 1)
	server := agentstest.NewServer(func(ctx context.Context, _ *agents.ModelRequest) agentstest.Reply {
		called <- struct{}{}
		context.AfterFunc(ctx, func() { closed <- time.Now() })
		return agentstest.Reply{Text: shortReply, Wait: ctx.Done()}
	})
	defer server.Close()
	a := newArena(b, newAgent(server.Model()))
	session := a.newSession()
	a.besideFloor(b, "connection closed", func() float64 {
		turn, err := session.StartTurn(b.Context(), agents.Text("go"), nil)
		require.NoError(b, err)
		<-called
		rest()
		began := time.Now()
		require.NoError(b, turn.Interrupt(b.Context(), nil))
		return 1000 * (<-closed).Sub(began).Seconds()
	})
}
