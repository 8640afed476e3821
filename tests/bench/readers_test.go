package bench_test

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents"
)

// BenchmarkReaders times a turn that 1,000 readers follow, beside one that a single reader follows.
func BenchmarkReaders(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			a := newArena(b, newAgent(instant(shape.steps, shortReply)))
			report(b, "ms", alternate(b, a.followed(1000), a.followed(1)), "1,000 readers", "one reader")
		})
	}
}

// followed returns a measure of a turn, which also waits until every reader has seen its end.
func (a *arena) followed(readers int) func() float64 {
	ctx, stop := context.WithCancel(a.Context())
	var reading, behind sync.WaitGroup
	a.Cleanup(func() {
		stop()
		reading.Wait()
	})
	session := a.newSession()
	for range readers {
		reading.Go(func() {
			for event, err := range session.Events(ctx, nil) {
				if _, ended := event.(*agents.TurnEnded); ended {
					behind.Done()
				} else if ctx.Err() == nil {
					assert.NoError(a, err)
				}
			}
		})
	}
	run := a.perdureTurn(session, nil)
	return func() float64 {
		behind.Add(readers)
		defer behind.Wait()
		return timed(a, run)
	}
}
