package bench_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

var shapes = []struct {
	name, key string
	steps     int
}{{"no tool", "turn", 0}, {"three tool steps", "three_steps", 3}}

// A field is the contenders of a benchmark, each with a way to open a session. The last is the baseline.
type field struct {
	names []string
	opens []func() turn
}

func (f field) with(name string, open func() turn) field {
	return field{append(f.names, name), append(f.opens, open)}
}

func (a *arena) field() field {
	return field{}.with("Perdure", func() turn { return a.perdureTurn(a.newSession(), nil) }).with("flat", func() turn {
		flat, _ := a.flatTurn()
		return flat
	}).with("floor", a.floorTurn)
}

func BenchmarkTurn(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			ratios[shape.key] = newArena(b, newAgent(instant(shape.steps, shortReply))).field().timeTurns(b)
		})
	}
}

// timeTurns times a message from its sending until its caller has the
// answer: on a server at rest, and then right after that turn.
func (f field) timeTurns(b *testing.B) float64 {
	var measures []func() float64
	next := make([]sample, len(f.opens))
	for i, open := range f.opens {
		run := open()
		measures = append(measures, func() float64 {
			rested := timed(b, run)
			next[i] = append(next[i], timed(b, run))
			return rested
		})
	}
	rested := alternate(b, measures...)
	for i := range next {
		next[i] = next[i][warmUp:]
	}
	report(b, "ms right after a turn", next, f.names...)
	return report(b, "ms after a pause", rested, f.names...)
}

// BenchmarkLone times a turn in a session that has ceased to linger, as when a person writes.
func BenchmarkLone(b *testing.B) {
	a := newArena(b, newAgent(instant(0, shortReply)))
	runs, samples := []turn{a.perdureTurn(a.newSession(), nil), a.floorTurn()}, make([]sample, 2)
	for round := 0; b.Loop(); round++ {
		settle()
		for i := range runs {
			i = (round + i) % len(runs)
			rest()
			samples[i] = append(samples[i], timed(b, runs[i]))
		}
	}
	report(b, "ms", samples, "Perdure", "floor")
}

func BenchmarkThroughput(b *testing.B) {
	ratios["throughput"] = newArena(b, newAgent(instant(0, shortReply))).field().countTurns(b)
}

// countTurns counts the turns a second of 50 sessions that each take one after another.
func (f field) countTurns(b *testing.B) float64 {
	const sessions, turns = 50, 6
	rate := func(crowd []turn, turns int) float64 {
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
		defer settle() // so that the next contender does not meet the work that follows
		return float64(sessions*turns) / time.Since(began).Seconds()
	}
	crowds, rates := make([][]turn, len(f.opens)), make([]sample, len(f.opens))
	for i, open := range f.opens {
		for range sessions {
			crowds[i] = append(crowds[i], open())
		}
		rate(crowds[i], 1)
	}
	for b.Loop() {
		for i, crowd := range crowds {
			rates[i] = append(rates[i], rate(crowd, turns))
		}
	}
	return report(b, "turns a second", rates, f.names...)
}
