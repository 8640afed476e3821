package agentstest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// An inbox is a notifier that keeps what it is sent, unless it is down.
type inbox struct {
	mu       sync.Mutex
	down     bool
	attempts []string
	got      []agents.Notification
}

func (in *inbox) Notify(_ context.Context, n agents.Notification) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.attempts = append(in.attempts, n.ID); in.down {
		return errors.New("down")
	}
	in.got = append(in.got, n)
	return nil
}

// read returns each notification's kind and day.
func (in *inbox) read(since time.Time) (lines []string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, n := range in.got {
		lines = append(lines, fmt.Sprintf("day %d: %s %s%s", n.At.Sub(since)/day, n.Kind, n.Resolution, n.To))
	}
	return lines
}

// Rules: L1, L2, L3, L6, A13.
func TestAnApprovalIsRemindedEscalatedExtendedAndExpired(t *testing.T) {
	t.Parallel()
	var told inbox
	p := askingPayer(7 * day)
	p.Approvals.Approvers, p.Approvals.Reminders = []string{"clerk"}, []time.Duration{6 * day, 9 * day, 20 * day}
	p.Approvals.Escalations, p.Notifiers = []agents.Escalation{{After: 6*day + time.Hour, To: []string{"manager"}}}, []agents.Notifier{&told}
	f := newFixture(t, &p.Agent, nil)
	opened, turn := f.Now(), f.start("Pay.")
	approval := awaited[*agents.Blocked](f, turn).Callbacks[0]
	extend := func(by string, days time.Duration) (*starter.AnswerResult, error) {
		return f.session.Extend(f.ctx, approval.ID, agents.Extension{Deadline: opened.Add(days * day), By: by, Reason: "away"}, nil)
	}

	f.Skip(6*day - time.Second)
	assert.Equal(t, []string{"day 0: opened []"}, told.read(opened))
	_, err := extend("manager", 10)
	require.ErrorIs(t, err, agents.ErrNotApprover)

	f.Skip(12 * time.Hour)
	assert.Equal(t, []string{"clerk", "manager"}, current[*agents.Blocked](f, turn).Callbacks[0].Approvers)
	_, err = extend("manager", 7)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	extended, err := extend("manager", 10)
	require.NoError(t, err)
	assert.Equal(t, starter.Extended, extended.Status)

	f.Skip(3 * day)
	assert.WithinDuration(t, opened.Add(10*day), current[*agents.Blocked](f, turn).Callbacks[0].Deadline, 0)
	f.Skip(30 * day)
	current[*agents.Completed](f, turn)
	assert.Equal(t, []string{"day 0: opened []", "day 6: reminded []", "day 6: escalated [manager]", "day 9: reminded []", "day 10: resolved expired[]"}, told.read(opened))
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(told.attempts))), 5)

	var changes []agents.Change
	for _, update := range only[*agents.CallbackUpdated](f.events(nil)) {
		changes = append(changes, update.Change)
	}
	assert.Equal(t, []agents.Change{"reminded", "escalated", "extended", "reminded"}, changes)
	late, err := extend("clerk", 90)
	require.NoError(t, err)
	assert.Equal(t, &starter.AnswerResult{Status: starter.AlreadySettled, Resolution: agents.ResolutionExpired}, late)
	assert.Zero(t, p.entered.Load())
}

type notifierFunc func(context.Context, agents.Notification) error

func (f notifierFunc) Notify(ctx context.Context, n agents.Notification) error { return f(ctx, n) }

// Rules: L3.
func TestANotifierThatFailsPanicsOrHangsDelaysNothing(t *testing.T) {
	t.Parallel()
	healthy, failing := inbox{}, inbox{down: true}
	p := askingPayer(0)
	p.Notifiers = []agents.Notifier{
		notifierFunc(func(context.Context, agents.Notification) error { panic("broken") }),
		notifierFunc(func(ctx context.Context, _ agents.Notification) error { return agentstest.Sleep(ctx, day) }),
		&failing, &healthy,
	}
	f := newFixture(t, &p.Agent, &agentstest.Options{Logger: quiet()})
	began, turn := f.Now(), f.start("Pay.")
	f.answer(awaited[*agents.Blocked](f, turn).Callbacks[0], agents.Allow())
	awaited[*agents.Completed](f, turn)
	f.Skip(0)
	assert.Equal(t, began, f.Now())
	assert.ElementsMatch(t, []string{"day 0: opened []", "day 0: resolved answered[]", "day 0: ended []"}, healthy.read(began))

	f.Skip(5 * time.Hour)
	failing.mu.Lock()
	failing.down = false
	failing.mu.Unlock()
	f.Skip(2 * time.Hour)
	assert.ElementsMatch(t, healthy.got, failing.got)
	assert.Greater(t, len(failing.attempts), 10)
	assert.ElementsMatch(t, healthy.attempts, slices.Compact(slices.Sorted(slices.Values(failing.attempts))))
}

// Rules: S14, S5, G8.
func TestASessionIsIdleOnlyWhileNoSubagentWorks(t *testing.T) {
	t.Parallel()
	p := newPayer(func(context.Context) error { return nil }, nil)
	p.Tools = append(p.Tools, agents.NewTool("work", "", func(ctx context.Context, _ struct{}) (string, error) {
		return "worked", agentstest.Sleep(ctx, 3*time.Hour)
	}, &agents.ToolOptions{Timeout: day}))
	p.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}}}
	p.IdleLimit, p.Model = time.Hour, saying(agentstest.CallTool(agents.SpawnTool, `{"agent":"clerk","task":"Pay."}`)).Model
	both := agentstest.Reply{ToolCalls: []agents.ModelToolCall{{ToolID: "client.pay"}, {ToolID: "client.work"}}}
	p.Subagents = []*agents.Agent{{Name: "clerk", Description: "-", Instructions: "-", Model: saying(both).Model}}
	f := newFixture(t, &p.Agent, nil)
	turn := f.start("Have it paid.")
	child := f.Client().Session(awaited[*agents.Blocked](f, turn).Callbacks[0].SessionID)

	f.Skip(4*time.Hour - time.Second)
	current[*agents.Blocked](f, turn)
	f.Skip(time.Second)
	assert.Equal(t, agents.CauseIdleLimit, current[*agents.Interrupted](f, turn).Cause)
	assert.Equal(t, agents.CauseCancelled, current[*agents.Interrupted](f, child.Turn("turn-1")).Cause)
}
