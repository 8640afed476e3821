package machines_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/tests/internal/order"
)

// TestMain fixes the seed, unless it is given as 0: then it draws one and prints it. `make simulate` does that.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "4711", "rapid.checks": "150", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	flag.Parse()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set(fmt.Sprint(rand.Uint32() | 1)) // it is a number
		fmt.Printf("To repeat this run: make simulate SEED=%s\n", seed)
	}
	os.Exit(m.Run())
}

// A caller makes random requests, and remembers them.
type caller struct {
	*world
	messages   []signals.Message
	interrupts []string
	resumes    []signals.Resume
	events     []signals.Event
}

func (c *caller) act() {
	switch n := rapid.IntRange(0, 99).Draw(c.t, "action"); {
	case n%3 != 0 && len(c.inFlight) > 0:
		c.happen(rapid.IntRange(0, len(c.inFlight)-1).Draw(c.t, "which"))
	case c.done:
	case n < 6:
		c.sendEvent()
	case n < 30:
		c.sendMessage()
	case n < 54:
		if open := c.view().Inbox(); len(open) > 0 {
			c.answerAnyhow(rapid.SampledFrom(open).Draw(c.t, "callback"))
		}
	case n < 60:
		c.interrupts = append(c.interrupts, fmt.Sprint("interrupt-", len(c.interrupts)))
		c.send(signals.InterruptSignal, journal.Inline(signals.Interrupt{TurnID: c.someTurn(), RequestID: c.interrupts[len(c.interrupts)-1]}).JSON)
	case n < 66:
		name := rapid.SampledFrom([]string{signals.MessageSignal, signals.AnswerSignal, "other"}).Draw(c.t, "name")
		c.send(name, []byte(rapid.SampledFrom([]string{`"text"`, `{}`, `{"txet":1}`, `[`}).Draw(c.t, "rubbish")))
	case n < 69:
		c.resumes = append(c.resumes, signals.Resume{TurnID: c.someTurn(), RequestID: fmt.Sprint("resume-", len(c.resumes))})
		c.send(signals.ResumeSignal, journal.Inline(c.resumes[len(c.resumes)-1]).JSON)
	case n < 78:
		c.pass(rapid.SampledFrom([]time.Duration{time.Second, 4 * time.Second, time.Minute}).Draw(c.t, "time"))
	case n < 84:
		c.toSession((*session.Machine).Full)
	default:
		c.operate()
	}
}

func (c *caller) operate() {
	s := c.segment
	switch n := rapid.IntRange(0, 19).Draw(c.t, "operation"); {
	case n == 19:
		c.toSession((*session.Machine).Cancel)
	case n == 18:
		c.send(signals.WakeSignal, []byte("{}"))
	case s == nil || s.closed || len(s.batches) == 0:
	case n < 12:
		c.toSegment(s, s.machine.Full)
	case n < 16:
		c.terminateSegment(s)
	default:
		c.cancelSegment(s)
	}
}

func (c *caller) someTurn() string {
	return journal.TurnID(max(0, c.next().Turn-rapid.IntRange(0, 2).Draw(c.t, "turns ago")))
}

func (c *caller) sendMessage() {
	n := len(c.messages)
	m := signals.Message{Text: fmt.Sprint("message ", n, c.padding()), Key: fmt.Sprint("key-", n), RequestID: fmt.Sprint("request-", n)}
	if c.chance(10, "too large to inline") {
		m.Text += strings.Repeat("y", 9000)
	}
	if n > 0 && c.chance(3, "repeats a key") {
		earlier := rapid.SampledFrom(c.messages).Draw(c.t, "earlier")
		if m.Key = earlier.Key; !c.chance(4, "with another message") {
			m.Text = earlier.Text
		}
	}
	if m.Mode = rapid.SampledFrom([]signals.Mode{signals.ModeSend, signals.ModeStart, signals.ModeSteer}).Draw(c.t, "mode"); m.Mode == signals.ModeSteer {
		m.TurnID = c.someTurn()
	}
	m.Traceparent = "trace of " + m.Key
	c.messages = append(c.messages, m)
	c.send(signals.MessageSignal, journal.Inline(m).JSON)
}

func (c *caller) view() *journal.View {
	view := &journal.View{}
	for _, item := range c.items {
		view.Apply(&item)
	}
	return view
}

// answerAnyhow gives an answer that fits, or one that need not.
func (c *caller) answerAnyhow(pending journal.Wait) {
	answer := rapid.SampledFrom([]agents.Answer{
		fitting(pending), fitting(pending), agents.Allow(), agents.Deny("no"), agents.ToolResult("done"), agents.SignedIn(nil, []string{"bank"}), agents.Happened("paid"), agents.DidNotHappen(),
		{Decision: agents.DecisionAllow, Scope: agents.ScopeSession},
		{Decision: agents.DecisionAllow, Arguments: json.RawMessage(`{"n":1}`), Revision: pending.Revision},
	}).Draw(c.t, "answer")
	if answer.By == "" {
		answer.By = rapid.SampledFrom([]string{"", "stranger", "first", "FIRST", "second"}).Draw(c.t, "by")
	}
	switch {
	case c.chance(8, "extends instead"):
		extension := agents.Extension{Deadline: c.now.Add(20 * time.Second), By: answer.By}
		c.accept(signals.ExtendSignal, journal.Inline(signals.Extension{CallbackID: pending.ID, Extension: extension, Key: c.nextKey()}).JSON)
	case pending.Kind == journal.ClientTool && c.chance(50, "claims instead"):
		claim := agents.Claim{Claimant: cmp.Or(answer.By, "another"), Seconds: 10, Release: c.chance(20, "releases")}
		c.accept(signals.ClaimSignal, journal.Inline(signals.Claim{CallbackID: pending.ID, Claim: claim, Key: c.nextKey()}).JSON)
	case c.chance(10, "reassigns instead"):
		to := agents.Reassignment{Approvers: rapid.SampledFrom([][]string{{"first", "second"}, {"first"}}).Draw(c.t, "to")}
		c.accept(signals.ReassignSignal, journal.Inline(signals.Reassignment{CallbackID: pending.ID, Reassignment: to, Key: c.nextKey()}).JSON)
	default:
		c.answer(pending.ID, answer)
	}
}

func fitting(pending journal.Wait) agents.Answer {
	switch pending.Kind {
	case journal.ClientTool:
		return agents.ToolResult("done")
	case journal.Doubt:
		return agents.Answer{Happened: new(len(pending.ID)%2 == 0)}
	case journal.Asked:
		return agents.Reply("red")
	case journal.SignIn:
		return agents.SignedIn([]string{"bank"}, nil)
	}
	answer := agents.Answer{Decision: agents.DecisionAllow, Revision: pending.Revision, By: "first"}
	if len(pending.Allows) > 0 && strings.EqualFold(pending.Allows[0].By, "first") {
		answer.By = "second"
	}
	return answer
}

// settle stops the faults and answers every question. All work must then end.
func (c *caller) settle() {
	c.calm = true
	for range 100 {
		for steps := 0; len(c.inFlight) > 0; steps++ {
			require.Less(c.t, steps, 20_000, "the machines never rest")
			c.happen(0)
		}
		if view := c.view(); !view.Active() {
			return
		}
		for _, pending := range c.view().Inbox() {
			c.answer(pending.ID, fitting(pending))
		}
		c.pass(5 * time.Second)
	}
	require.Fail(c.t, "a turn never ended")
}

// Invariants: an accepted request takes effect once; every call gets one result,
// which tells the truth; an ended turn never makes a start busy; reads never go back.
//
// Rules: T3, T10, T11, T12, T16, T17, E2, E3, E7, E8, E15, A5, A13, D2, D3, D4, D5, K7, O9, X3, L1, L3, L5, L6.
func TestMachinesKeepTheirInvariants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &caller{world: newWorld(t)}
		for range rapid.SampledFrom([]int{400, 150, 40}).Draw(t, "length") {
			if c.act(); !c.done && len(c.inFlight) == 0 {
				c.query()
			}
		}
		c.settle()
		defer c.showJournal()
		c.checkRequests()
		c.checkCalls()
		c.checkDeadlines()
		c.checkDoubts()
		c.checkArrivals()
		c.checkWakings()
		c.checkResumes()
		c.checkEvents()
		c.checkErrands()
		c.checkReports()
		c.checkRest()
	})
}

// checkRest requires that a session which has lingered owes nothing.
func (c *caller) checkRest() {
	for c.pass(c.rules.Linger); len(c.inFlight) > 0; {
		c.happen(0)
	}
	require.NotEqual(c.t, string(agents.SessionRunning), c.listed)
	page := journal.ChapterStart(1)
	for _, item := range c.items {
		if item.EndsPage() {
			require.Contains(c.t, c.pages, page, "a page was never sealed")
			page = item.Next()
		}
	}
}

func (c *caller) showJournal() {
	for i := 0; c.t.Failed() && i < len(c.items); i++ {
		c.t.Logf("item %.400s", journal.Inline(c.items[i]).JSON)
	}
}

func (c *caller) checkRequests() {
	taken := map[string]journal.Item{}
	for _, item := range c.items {
		if item.Input != nil && item.Input.Resumes == 0 {
			require.NotContains(c.t, taken, item.Input.Key, "a key took effect twice")
			taken[item.Input.Key] = item
		}
	}
	acknowledged := map[string]bool{}
	for _, m := range c.messages {
		require.Len(c.t, c.receipts[m.RequestID], 1, "receipts of %s", m.RequestID)
		receipt, item := c.receipts[m.RequestID][0], taken[m.Key]
		digest := journal.Inline(agents.Text(m.Text)).Digest()
		switch receipt.Verdict {
		case journal.Started, journal.Joined:
			require.NotNil(c.t, item.Input, "an accepted message was lost")
			require.Equal(c.t, &journal.KeyUse{Turn: receipt.Turn, Digest: digest, Started: receipt.Verdict == journal.Started}, item.KeyUse())
			acknowledged[m.Key] = true
		case journal.KeyConflict:
			require.NotEqual(c.t, digest, item.Input.Message.Digest())
		case journal.Busy:
			require.Equal(c.t, signals.ModeStart, m.Mode)
		case journal.Conflict:
			require.Equal(c.t, signals.ModeSteer, m.Mode)
		default:
			require.Equal(c.t, journal.Terminated, receipt.Verdict)
			require.True(c.t, c.done)
		}
	}
	require.Len(c.t, acknowledged, len(taken), "a refused message took effect")

	for _, id := range c.interrupts {
		require.Len(c.t, c.receipts[id], 1, "receipts of %s", id)
		if receipt := c.receipts[id][0]; receipt.Verdict == journal.Stopped {
			require.Equal(c.t, journal.Interrupted, c.end(receipt.Turn).Kind)
		}
	}
}

func (c *caller) end(turn int) *journal.Outcome {
	for _, item := range c.items {
		if item.Turn == turn && item.End != nil {
			return item.End
		}
	}
	return &journal.Outcome{}
}

func (c *caller) checkCalls() {
	mayRun, judgeable, asked := map[string]bool{}, map[string]bool{}, map[string]journal.Wait{}
	// allowed holds who has allowed each approval since its last edit.
	allowed := map[string]map[string]bool{}
	count := func(act journal.Act) {
		if pending := asked[act.Callback]; act.Answer != nil && pending.IsOwn() {
			require.True(c.t, pending.MayAnswer(act.Answer.By), "a stranger's answer counted")
			if !act.Edited.IsZero() {
				clear(allowed[act.Callback])
			}
			allowed[act.Callback][strings.ToLower(act.Answer.By)] = true
		}
	}
	unread, ordered := false, map[string]bool{}
	for _, item := range c.items {
		switch {
		case item.Reply != nil:
			for _, call := range item.Reply.Calls {
				mayRun[call.ID] = call.Approval == nil && call.Refusal.IsZero()
				judgeable[call.ID], ordered[call.ID] = mayRun[call.ID], call.Order != nil
			}
		case item.Wait != nil:
			for _, pending := range item.Wait.Waits {
				require.NotContains(c.t, asked, pending.ID, "a callback id was used twice")
				if asked[pending.ID], allowed[pending.ID] = pending, map[string]bool{}; pending.Kind == journal.ClientTool {
					c.entered[pending.Call]++
				}
			}
		case item.Update != nil && item.Update.Change == agents.ChangeClaimed:
			pending := asked[item.Update.Callback]
			if pending.Claim != nil && item.Update.Claim != nil {
				require.Equal(c.t, pending.Claim.Claimant, item.Update.Claim.Claimant, "two processes have claimed %s", pending.ID)
			}
			pending.Claim = item.Update.Claim
			asked[pending.ID] = pending
		case item.Update != nil:
			if count(item.Update.Act); item.Update.Reassignment != nil {
				pending := asked[item.Update.Callback]
				pending.Terms.Approvers = item.Update.Reassignment.Approvers
				asked[pending.ID] = pending
				maps.DeleteFunc(allowed[pending.ID], func(name string, _ bool) bool { return !pending.MayAnswer(name) })
			}
		case item.Stale != "":
			mayRun[item.Stale] = false
		case item.Judged != nil:
			require.True(c.t, judgeable[item.Judged.ID] || item.Judged.Approval != nil || !item.Judged.Refusal.IsZero(), "%s was let run with no allow", item.Judged.ID)
			mayRun[item.Judged.ID] = item.Judged.Approval == nil && item.Judged.Refusal.IsZero()
		case item.Resolve != nil:
			count(item.Resolve.Act)
			if pending, answer := asked[item.Resolve.Callback], item.Resolve.Answer; pending.IsOwn() && pending.Kind == journal.Approval {
				// An allow is no leave to run: only a new verdict gives that.
				judgeable[pending.Call] = answer != nil && answer.Decision == agents.DecisionAllow && len(allowed[pending.ID]) >= pending.Terms.Quorum
			}
		case item.Result != nil && ordered[item.Result.Call]:
			require.True(c.t, item.Result.Outcome == agents.OutcomeNotRun || mayRun[item.Result.Call], "a built-in tool ran without leave")
		case item.Result != nil:
			unread = unread || item.Result.OfTask
			entered := c.entered[item.Result.Call]
			require.True(c.t, entered == 0 || mayRun[item.Result.Call], "a call ran without leave")
			possible := map[agents.Outcome][]int{agents.OutcomeRan: {1}, agents.OutcomeNotRun: {0}, agents.OutcomeUnknown: {0, 1}}
			require.Contains(c.t, possible[item.Result.Outcome], entered, "entries into a call that is %s", item.Result.Outcome)
		case item.Input != nil, item.Step, item.Reread:
			unread = item.Input != nil
		case item.End != nil:
			require.False(c.t, unread && item.End.Kind == journal.Completed, "a turn completed with a message or a task's result that no model call read")
		}
	}
}

func (c *caller) checkEvents() {
	var view journal.View
	var events []agents.Event
	for _, item := range c.items {
		projected, err := view.Project(&c.start, &item, c.load)
		require.NoError(c.t, err)
		events = append(events, projected...)
	}
	require.NoError(c.t, order.Check(events))
}

func (c *caller) checkErrands() {
	var opened, closed []string
	for _, note := range c.notes {
		switch note.Kind {
		case agents.NotifyOpened:
			opened = append(opened, note.Wait.ID)
		case agents.NotifyResolved:
			closed = append(closed, note.Wait.ID)
		}
	}
	for _, doubt := range c.view().Doubts() {
		closed = append(closed, doubt.ID)
	}
	require.ElementsMatch(c.t, opened, closed, "notifiers were not told of each callback's opening and closing, once")
	for id, child := range c.children {
		require.True(c.t, child.ended, "workflow %s outlived its turn and was never cancelled", id)
	}
}

// checkReports wants telemetry told of each turn once, in the trace of the message that began it.
func (c *caller) checkReports() {
	var begun, reported []string
	for _, item := range c.items {
		if item.Input != nil && item.Input.Opens {
			trace := "trace of " + item.Input.Key
			if item.Input.Resumes > 0 {
				trace = ""
			}
			begun = append(begun, fmt.Sprint(item.Turn, " ", trace))
		}
	}
	for _, ended := range c.reported {
		reported = append(reported, fmt.Sprint(ended.Number, " ", ended.Scope.Traceparent))
		require.WithinRange(c.t, ended.Began, c.start.CreatedAt, ended.Ended)
	}
	require.Equal(c.t, begun, reported)
}
