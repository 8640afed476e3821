package bench_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents/tests/internal/deployment"
)

// A contest has Perdure and DBOS on one PostgreSQL.
type contest struct {
	*deployment.Deployment
	rivals []*rival
}

func newContest(b *testing.B) contest {
	d := startCluster(b)
	return contest{d, startRivals(b, d)}
}

func (c contest) field(b *testing.B, shape int) (f field) {
	for _, r := range c.rivals {
		f = f.with(r.name, func() turn { return r.mustOpen(b, shape).turn })
	}
	return f
}

func BenchmarkPeerLatency(b *testing.B) {
	c := newContest(b)
	for i, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) { c.field(b, i).timeTurns(b) })
	}
}

func BenchmarkPeerRate(b *testing.B) { newContest(b).field(b, 0).countTurns(b) }

// BenchmarkPeerAge weighs a session of 1,000 turns, and sets its next turns beside a young session's.
func BenchmarkPeerAge(b *testing.B) {
	const young, old, window = 10, 1000, 50
	c := newContest(b)
	for b.Loop() {
		for _, r := range c.rivals {
			elder, junior := r.mustOpen(b, 0), r.mustOpen(b, 0)
			for range young {
				timed(b, junior.turn)
			}
			before := c.weigh(b, r)
			for range old {
				timed(b, elder.turn)
			}
			c.weigh(b, r).report(b, r.name+", a turn", before, old)
			ms := make([]sample, 2)
			for range window {
				ms[0], ms[1] = append(ms[0], timed(b, elder.turn)), append(ms[1], timed(b, junior.turn))
			}
			report(b, "ms", ms, r.name+" from turn 1,000", "from turn 10")
			b.Logf("%s, ms from a kill to the old session's next answer: %.0f", r.name, r.recover(b, elder.turn))
		}
	}
}

// BenchmarkPeerRecovery times a kill of the worker, whose successor starts at once, until a caller has an answer.
func BenchmarkPeerRecovery(b *testing.B) {
	c := newContest(b)
	idle, busy := make([]sample, 2), make([]sample, 2)
	for b.Loop() {
		for i, r := range c.rivals {
			session, called, answered := r.mustOpen(b, 0), filepath.Join(b.TempDir(), "called"), make(chan error, 1)
			timed(b, session.turn)
			settle()
			idle[i] = append(idle[i], r.recover(b, session.turn))
			go func() { answered <- session("hang " + called) }()
			require.Eventually(b, func() bool {
				_, err := os.Stat(called)
				return err == nil
			}, time.Minute, time.Millisecond)
			busy[i] = append(busy[i], r.recover(b, func() error { return <-answered }))
		}
	}
	report(b, "ms after a kill between turns", idle, "Perdure", "DBOS")
	report(b, "ms after a kill in a model call", busy, "Perdure", "DBOS")
}

func (r *rival) recover(b *testing.B, answer turn) float64 {
	return timed(b, func() error {
		r.restart(b)
		return answer()
	})
}

// BenchmarkPeerWaiting has 10,000 sessions wait for their first message.
func BenchmarkPeerWaiting(b *testing.B) {
	const waiting = 10_000
	c := newContest(b)
	for b.Loop() {
		for _, r := range c.rivals {
			last := r.mustOpen(b, 0)
			worker, server, before := residentMiB(b, r.worker), residentMiB(b, c.Temporal.Process), c.weigh(b, r)
			var starts errgroup.Group
			starts.SetLimit(16)
			for range waiting {
				starts.Go(func() error {
					_, err := r.open(0)
					return err
				})
			}
			require.NoError(b, starts.Wait())
			c.weigh(b, r).report(b, r.name+", a session", before, waiting)
			b.Logf("%s, MiB resident: the worker went from %.0f to %.0f, and Temporal from %.0f to %.0f",
				r.name, worker, residentMiB(b, r.worker), server, residentMiB(b, c.Temporal.Process))
			b.Logf("%s, ms from a kill to an answer among them: %.0f", r.name, r.recover(b, last.turn))
		}
	}
}

type weight struct{ database, objects, archive float64 }

func (c contest) weigh(b *testing.B, r *rival) weight {
	for range 5 { // Temporal deletes finished tasks at its checkpoints
		settle()
	}
	objects, bytes, err := c.ArchiveSize(b.Context())
	require.NoError(b, err)
	return weight{r.storedBytes(b, c.Deployment), float64(objects), float64(bytes)}
}

func (w weight) report(b *testing.B, what string, before weight, count float64) {
	b.Logf("%s: %.0f bytes in PostgreSQL, and %.0f bytes in %.1f objects in S3",
		what, (w.database-before.database)/count, (w.archive-before.archive)/count, (w.objects-before.objects)/count)
}
