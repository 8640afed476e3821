package soak_test

import (
	"cmp"
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A form is the size of a run, and what it runs on.
type form struct {
	servers                  func(*cluster) (env []string)
	sessions, turns, workers int
	// These are the numbers of outages, by victim.
	oneWorker, allWorkers, temporal, nats, gateway, provider, archive int
	// volley is how many of them come in a row.
	volley int
	// limit ends a run that is stuck.
	limit time.Duration
	// byChance lists what happens only when timing has it so. A short run cannot count on any.
	byChance []count
}

var rare = []count{toolsRetried, archivePauses, sentStarted, eventsKept, pendingErrors, unknownErrors, lostErrors}

var forms = map[string]form{
	"short": {
		servers: (*cluster).onSQLite, sessions: 3, turns: 42, workers: 2, volley: 1, limit: 5 * time.Minute,
		oneWorker: 1, allWorkers: 1, temporal: 1, nats: 1, provider: 1, archive: 1,
	},
	"sqlite": {
		servers: (*cluster).onSQLite, sessions: 16, turns: 700, workers: 3, volley: 16, limit: 80 * time.Minute, byChance: rare,
		oneWorker: 600, allWorkers: 50, temporal: 60, nats: 400, provider: 20, archive: 20,
	},
	"postgres": {
		servers: (*cluster).onPostgres, sessions: 12, turns: 400, workers: 2, volley: 16, limit: 80 * time.Minute, byChance: rare,
		oneWorker: 300, allWorkers: 30, temporal: 25, nats: 220, gateway: 220, provider: 10, archive: 10,
	},
}

// least returns the counts below which a run has not shown what it claims.
func (f form) least() map[count]int {
	least := map[count]int{
		turnsEnded:      f.turns,
		workerKills:     f.oneWorker + f.allWorkers*f.workers,
		temporalKills:   f.temporal,
		natsKills:       f.nats,
		gatewayKills:    f.gateway,
		providerOutages: f.provider,
		archiveOutages:  f.archive,
		// Kills may make some turns fail, but a runtime that fails most of them proves nothing.
		turnsCompleted: f.turns / 2,
	}
	for _, name := range []count{
		turnsInterrupted, sessionRollovers, turnRollovers, allowed, denied, outrun, steered, sentJoined,
		repeatedKeys, refusedBusy, refusedLate, refusedKey, toolsRan, toolsNotRun, liveDeltas, readerHops, subagents, compactions, mcpCalls,
		toolsUnknown, modelPauses, holds, settledHappened, settledNot, effectsRepeated, sleeps, questions, eventWaits, eventsSent, tasks, firings,
	} {
		least[name] = f.turns / (2 * len(scenes))
	}
	for _, name := range f.byChance {
		least[name] = 1
	}
	return least
}

// Rules: S15, T3, T4, T5, T6, T9, T10, T11, T15, T16, T17, R7, E2, E3, E8, E10, E14, C2, C4, C6.
// Rules: A4, A5, A8, O9, X6, X7, X8, D1, D2, D3, D4, D5, G4, G8, G10, G13, K7.
func TestPromisesHoldThroughKills(t *testing.T) {
	require.Contains(t, forms, *formName)
	r := &run{form: forms[*formName], t: t}
	chosen := cmp.Or(*seed, rand.Uint64())
	t.Logf("-soak.seed=%d", chosen)
	began := time.Now()
	r.cluster = startCluster(t, r.form)
	defer func() { t.Logf("%d sessions in %v:%v", r.sessions, time.Since(began).Round(time.Second), &r.tally) }()

	ctx, cancel := context.WithTimeout(t.Context(), r.limit)
	defer cancel()
	first, err := dial(ctx)
	require.NoError(t, err)
	defer first.Close()
	second, err := dial(ctx)
	require.NoError(t, err)
	defer second.Close()
	r.client, r.rival = first.Client(), second.Client()

	sessions, err := r.drive(ctx, rand.New(rand.NewPCG(chosen, 0)))
	require.NoError(t, err)
	clock, err := r.stopClock(ctx, first.Temporal())
	require.NoError(t, err)
	require.NoError(t, r.readBack(ctx, sessions))

	assert.Empty(t, clock.Faults())
	for _, session := range sessions {
		for _, fault := range check.Faults(session) {
			t.Error(fault)
		}
	}
	for _, session := range (&check.Session{Children: sessions}).Tree()[1:] {
		assert.NoError(t, order.Check(session.Stored), session.ID)
		for _, end := range check.Events[*agents.TurnEnded](session.Stored) {
			// Kills can use up a model call's attempts. Nothing else here may fail
			// a turn, least of all a transcript that the model refuses.
			if failed, ok := end.State.(*agents.Failed); ok {
				assert.True(t, failed.Error.Retryable, "%s of %s failed: %+v", end.TurnID, session.ID, failed.Error)
			}
		}
		r.tally.addSession(session)
	}
	require.NoError(t, r.tally.addRollovers(ctx, first.Temporal()))
	for name, least := range r.least() {
		assert.GreaterOrEqual(t, r.tally.get(name), least, "too few %s", name)
	}
}
