package bench_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

var shapes = []struct {
	name  string
	steps int
}{{"no tool", 0}, {"three tool steps", 3}}

func (a *arena) contenders() []turn {
	flat, _ := a.flatTurn()
	return []turn{a.perdureTurn(a.newSession(), nil), flat, a.floorTurn()}
}

var contenders = []string{"Perdure", "flat", "floor"}

// BenchmarkTurn times a message from its sending until its caller has the
// answer: on a server at rest, and then right after that turn.
func BenchmarkTurn(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			a := newArena(b, newAgent(instant(shape.steps, shortReply)))
			var measures []func() float64
			next := make([]sample, len(contenders))
			for i, run := range a.contenders() {
				measures = append(measures, func() float64 {
					rested := a.time(run)
					next[i] = append(next[i], a.time(run))
					return rested
				})
			}
			rested := a.alternate(measures...)
			for i := range next {
				next[i] = next[i][warmUp:]
			}
			report(b, "ms right after a turn", next, contenders...)
			report(b, "ms after a pause", rested, contenders...)
		})
	}
}

// BenchmarkThroughput counts the turns a second of 50 sessions that each take one after another.
func BenchmarkThroughput(b *testing.B) {
	const sessions, turns = 50, 6
	a := newArena(b, newAgent(instant(0, shortReply)))
	crowds := make([][]turn, len(contenders))
	for range sessions {
		for i, run := range a.contenders() {
			crowds[i] = append(crowds[i], run)
		}
	}
	rate := func(crowd []turn) float64 {
		var all errgroup.Group
		began := time.Now()
		for _, run := range crowd {
			all.Go(func() (err error) {
				for i := 0; i < turns && err == nil; i++ {
					err = run()
				}
				return err
			})
		}
		require.NoError(b, all.Wait())
		rate := sessions * turns / time.Since(began).Seconds()
		time.Sleep(2 * time.Second) // for the work that follows, so that the next contender does not meet it
		return rate
	}
	rates := make([]sample, len(crowds))
	for b.Loop() {
		for i, crowd := range crowds {
			rates[i] = append(rates[i], rate(crowd))
		}
	}
	report(b, "turns a second", rates, contenders...)
}
