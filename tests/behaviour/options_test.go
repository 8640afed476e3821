package behaviour_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestAHandlerOfNoKnownKindIsRefusedBeforeAnythingIsSent(t *testing.T) {
	f := setUp(t)
	session := f.start()
	for _, kind := range []agents.CallbackKind{"approvals", "pause", ""} {
		opts := starter.RunOptions{Handlers: starter.Handlers{kind: always(agents.Allow())}}
		_, err := session.Run(f.ctx, agents.Text("call pay"), &opts)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		_, err = f.client.Run(f.ctx, f.agent.Name, agents.Text("call pay"), &starter.FirstRunOptions{RunOptions: opts})
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
	require.Empty(t, f.entries(session))
	require.Zero(t, f.paid.Load())
}

func TestAHandlerSettlesADoubtThatHoldsACall(t *testing.T) {
	b := newBank(t, 1)
	f := setUp(t, b.refund(nil), scripted(stubborn))
	record, err := f.start().Run(f.ctx, agents.Text(`call refund {"amount":5}`), &starter.RunOptions{Handlers: starter.Handlers{
		agents.CallbackDoubt: func(context.Context, agents.Callback) (agents.Answer, error) {
			return agents.Happened("Refund R-77."), nil
		},
	}})
	require.NoError(t, err)
	require.Contains(t, rig.As[*agents.Completed](t, record).Text, "Refund R-77.")
	require.EqualValues(t, 1, b.paid.Load())
}

func TestWithNoWaitAnInterruptAndACancelNeedNoWorker(t *testing.T) {
	f := setUp(t, asking)
	kept, ended := f.start(), f.start()
	turn, _ := f.block(kept, "call pay")
	f.worker.Close()

	require.NoError(t, turn.Interrupt(f.ctx, &starter.InterruptOptions{NoWait: true}))
	require.ErrorIs(t, kept.Turn("turn-2").Interrupt(f.ctx, &starter.InterruptOptions{NoWait: true}), agents.ErrTurnNotFound)
	require.NoError(t, ended.Cancel(f.ctx, &starter.CancelOptions{NoWait: true}))

	f.startWorker()
	rig.As[*agents.Interrupted](t, f.end(turn))
	f.eventually("the session ends", func() bool { return f.info(ended).Termination != nil })
	require.Nil(t, f.info(kept).Termination)
}

func TestEntriesBeginAfterAPositionAndReachIntoSubagents(t *testing.T) {
	f := setUp(t, delegating)
	session := f.start()
	first := f.complete(session, "hello")
	second := f.complete(session, `call agents.spawn {"agent":"helper","task":"recap"}`)
	own := rig.Collect(t, session.Entries(f.ctx, &starter.EntriesOptions{After: first}))
	require.Equal(t, f.entries(session)[2:], own)

	deep := rig.Collect(t, session.Turn(second.TurnID).Entries(f.ctx, &starter.EntriesOptions{Subagents: true}))
	require.Len(t, deep, len(own)+2)
	require.Equal(t, "recap", deep[2].(*agents.SubagentEntry).Entry.(*agents.MessageEntry).Text)
}

// Rules: S8.
func TestPagesOfCallbacksHoldEachOnceWhileOthersAreSettled(t *testing.T) {
	f := setUp(t, asking)
	for range 3 {
		f.block(f.start(), "call pay; pay")
	}
	all, only := f.inbox(6), &starter.ListOptions{Agent: f.agent.Name}
	var paged []agents.Callback
	for after, more := "", true; more; more = after != "" {
		page, next, err := f.client.ListCallbacksPage(f.ctx, after, 3, only)
		require.NoError(t, err)
		require.Len(t, page, 3)
		for _, callback := range page {
			paged = append(paged, bare(callback))
		}
		_, err = f.client.Session(page[0].SessionID).Answer(f.ctx, page[0].ID, agents.Deny(""), nil)
		require.NoError(t, err)
		after = next
	}
	require.Equal(t, all, paged)

	_, _, err := f.client.ListCallbacksPage(f.ctx, "not a cursor", 3, only)
	require.ErrorIs(t, err, agents.ErrInvalidCursor)
	_, _, err = f.client.ListCallbacksPage(f.ctx, "", 0, only)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}

func TestASessionThatCannotBeReadIsOneItemOfTheInbox(t *testing.T) {
	f := setUp(t, asking)
	sound := f.start()
	broken, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	f.block(broken, `call pay {"to":"`+strings.Repeat("x", 20_000)+`"}`)
	f.block(sound, "call pay")
	f.inbox(2)
	bucket, prefix := f.bucket(), prefixOf(broken.ID())
	for _, name := range f.objects(broken.ID()) {
		if strings.HasPrefix(name, "body-") {
			require.NoError(t, bucket.WriteAll(f.ctx, prefix+name, []byte("damaged"), nil))
		}
	}
	listed := rig.Collect(t, f.newClient().ListCallbacks(f.ctx, &starter.ListOptions{Agent: f.agent.Name}))
	// Later tests on this server list every session.
	require.NoError(t, broken.Erase(f.ctx))
	require.Len(t, listed, 2)
	require.True(t, listed[0].Kind == agents.CallbackUnreadable && listed[0].SessionID == broken.ID() && listed[0].Title != "", "%+v", listed[0])
	require.Equal(t, agents.CallbackApproval, listed[1].Kind)
}
