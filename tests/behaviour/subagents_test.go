package behaviour_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// delegating gives the agent the subagent helper, which inherits everything, itself included.
func delegating(f *fixture) {
	f.agent.Subagents = []*agents.Agent{{Name: "helper", Description: "Helps.", Instructions: "Help."}}
}

func askingToPay(f *fixture) {
	f.agent.Permissions = &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}}}
}

func (f *fixture) subagents(session *starter.Session, n int) (children []*starter.Session) {
	f.Helper()
	f.eventually("the subagents exist", func() bool {
		var err error
		children, err = session.Subagents(f.ctx)
		require.NoError(f, err)
		return len(children) >= n
	})
	require.Len(f, children, n)
	return children
}

func (f *fixture) awaitNothingOpenUnder(session *starter.Session) {
	for _, child := range f.subagents(session, 1) {
		for _, s := range []*starter.Session{child, f.subagents(child, 1)[0]} {
			require.NoError(f, order.Check(rig.Durable(f.watch(s))))
			f.eventually("its workflows close", func() bool { return len(f.runs(s, "ExecutionStatus = 'Running'")) == 0 })
		}
	}
}

// Rules: G4, G6, G9, R6, H8, S7, S8, D11.
func TestASubagentIsAChildSessionWhoseAnswerIsAResult(t *testing.T) {
	f := setUp(t, delegating)
	session := f.startWith(&starter.SessionOptions{Owner: "clerk", Instructions: "Only for the root."})
	record := f.complete(session, rig.Spawn("helper", "call pay"))
	require.Equal(t, "saw: saw: paid", record.Text)
	require.Len(t, record.ToolCalls, 1)
	require.Equal(t, agents.SpawnTool, record.ToolCalls[0].Name)
	require.Equal(t, []string{"saw: paid"}, []string{text(f.toolResults(session)[0])})
	first := f.server.Requests()[1]
	require.Equal(t, "Help.", first.Instructions)
	require.Len(t, first.Messages, 1)

	record = f.complete(session, `call agents.spawn {"agent":"helper","task":"recap","copy_conversation":true}`)
	require.Equal(t, agents.Usage{Input: 10, Output: 2}, record.Usage)
	copied := f.server.Requests()[5].Messages
	require.Len(t, copied, 6)
	require.Equal(t, "recap", agents.JoinText(last(copied).Content))

	children := f.subagents(session, 2)
	require.Equal(t, [][]string{{"recap"}, {"call pay"}}, [][]string{f.told(children[0]), f.told(children[1])})
	child := children[1]
	info := f.info(child)
	require.Equal(t, []string{session.ID(), session.ID(), "helper", "clerk"}, []string{info.ParentID, info.RootID, info.Agent, info.Owner})
	require.Equal(t, &agents.Termination{Kind: agents.TerminationCompleted}, info.Termination)
	f.eventually("the tree is listed", func() bool {
		listed := rig.Collect(t, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name, Owner: "clerk"}))
		return len(listed) == 3 && listed[1].ParentID == session.ID()
	})
	require.Empty(t, rig.Collect(t, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name, Owner: "another"})))

	_, sendErr := child.SendMessage(f.ctx, agents.Text("more"), nil)
	for _, err := range []error{sendErr, child.Turn("turn-1").Steer(f.ctx, agents.Text("more"), nil), child.Cancel(f.ctx, nil), child.Erase(f.ctx)} {
		require.ErrorIs(t, err, agents.ErrUnsupported)
	}
	_, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: "mine~0123456789abcdef"})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}

// Rules: G4, G5, G7, S12.
func TestASubagentInheritsWhatItLeavesUnset(t *testing.T) {
	var hookRuns diary
	f := setUp(t, inProcess, hooked(agents.Hook{Name: "note", PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
		hookRuns.add("%s", agents.JoinText(m.Content)[:4])
		return nil, nil
	}}), scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if req.Instructions == "" {
			return rig.Puppet(ctx, req)
		}
		return agentstest.Say(fmt.Sprint(req.Model, " ", req.ReasoningEffort, " ", *req.Temperature, " tools:", len(req.Tools), " typed:", len(req.OutputSchema) > 0))
	}), func(f *fixture) {
		f.agent.Temperature, f.agent.ReasoningEffort, f.agent.OutputType = new(0.5), "low", agents.OutputTypeOf[place]()
		f.agent.SubagentPolicy.MaxDepth = 2
		f.agent.Subagents = []*agents.Agent{
			{Name: "heir", Description: "-", Instructions: "-"},
			{Name: "bare", Description: "-", Instructions: "-", Model: f.agent.Model, Temperature: new(1.0), Tools: []agents.Tool{}, Hooks: []agents.Hook{}, Subagents: []*agents.Agent{}},
		}
	})
	session := f.startWith(&starter.SessionOptions{Model: "other", ReasoningEffort: "high"})
	require.Equal(t, "saw: other high 0.5 tools:3 typed:false", f.complete(session, rig.Spawn("heir", "heir")).Text)
	require.Equal(t, "saw:  low 1 tools:0 typed:false", f.complete(session, rig.Spawn("bare", "bare")).Text)
	require.Equal(t, []string{"call", "heir", "call"}, hookRuns.read())
	require.Contains(t, f.complete(session, rig.Spawn("stranger", "x")).Text, "do not fit its schema")

	denying := f.startWith(&starter.SessionOptions{PermissionMode: agents.PermissionDeny})
	require.Contains(t, f.complete(denying, rig.Spawn("heir", "x")).Text, "permissions deny it")
	f.subagents(denying, 0)
}

// Rules: G5, S12, A9.
func TestASubagentIsBoundByItsSessionsModeAndServedByItsHandlers(t *testing.T) {
	f := setUp(t, delegating, locating)
	var asked diary
	record, err := f.startWith(&starter.SessionOptions{PermissionMode: agents.PermissionAsk}).Run(f.ctx, agents.Text(rig.Spawn("helper", "call locate")), &starter.RunOptions{
		Handlers: starter.Handlers{
			agents.CallbackClientTool: always(agents.ToolResult(place{"Lyon"})),
			agents.CallbackApproval: func(_ context.Context, c agents.Callback) (agents.Answer, error) {
				asked.add("%s", c.Tool.ID)
				return agents.Allow(), nil
			},
		},
	})
	require.NoError(t, err)
	require.Equal(t, `saw: saw: {"city":"Lyon"}`, record.Info().Text)
	require.Equal(t, []string{agents.SpawnTool, "client.locate"}, asked.read())
}

// Rules: G5.
func TestASubagentInheritsGuardrailsAndTheIterationLimit(t *testing.T) {
	var screened diary
	f := setUp(t, spending, delegating, func(f *fixture) { f.agent.MaxIterations = 2 }, guarded(agents.Hook{Name: "note", PreAgentTurn: func(_ context.Context, m *agents.HookedMessage) (*agents.Verdict, error) {
		screened.add("%s", agents.JoinText(m.Content)[:4])
		return nil, nil
	}}))
	session := f.start()
	f.complete(session, rig.Spawn("helper", "spend"))
	require.Contains(t, text(f.toolResults(session)[0]), "iteration_limit")
	require.Equal(t, []string{"call", "spen"}, screened.read())
}

// Rules: G7.
func TestTheRootsPolicyCapsDepthAndWidth(t *testing.T) {
	var mu sync.Mutex
	working, most := 0, 0
	two := make(chan struct{})
	f := setUp(t, delegating, func(f *fixture) {
		f.agent.SubagentPolicy = agents.SubagentPolicy{MaxDepth: 2, MaxRunning: 2}
		f.agent.Subagents[0].SubagentPolicy = agents.SubagentPolicy{MaxDepth: 9, MaxRunning: 9}
	}, with(agents.NewTool("work", "", func(ctx context.Context, _ none) (string, error) {
		mu.Lock()
		if working++; working > most {
			if most = working; most == 2 {
				close(two)
			}
		}
		mu.Unlock()
		select {
		case <-two:
		case <-ctx.Done():
		}
		mu.Lock()
		defer mu.Unlock()
		working--
		return "worked", nil
	}, nil)))
	session := f.start()
	require.Contains(t, f.complete(session, rig.Spawn("helper", rig.Spawn("helper", rig.Spawn("helper", "deep")))).Text, "no tool named")

	f.complete(session, rig.Spawn("helper", "call work", rig.Spawn("helper", "call work", "call work"), "call work"))
	require.Equal(t, 2, most)
	// By the times of their sessions, never more than two of the three ran at once.
	children := f.subagents(session, 4)
	third, second, first := f.info(children[0]), f.info(children[1]), f.info(children[2])
	require.True(t, third.CreatedAt.After(first.UpdatedAt) || third.CreatedAt.After(second.UpdatedAt))
	// The two that start together do so in either order.
	var grandchildren []*starter.Session
	for _, child := range children[1:3] {
		own, err := child.Subagents(f.ctx)
		require.NoError(t, err)
		grandchildren = append(grandchildren, own...)
	}
	require.Len(t, grandchildren, 2)
	require.True(t, f.info(grandchildren[0]).CreatedAt.After(f.info(grandchildren[1]).UpdatedAt))
}

// Rules: G5, G8, W8, A4, A9, L7, E8, D5.
func TestAGrandchildsApprovalBlocksTheRootAndIsAnsweredThere(t *testing.T) {
	f := setUp(t, delegating, askingToPay, rollingOver)
	session := f.start()
	task := rig.Spawn("helper", rig.Spawn("helper", `call pay {"amount":5}`))
	turn, blocked := f.block(session, task)
	child := f.subagents(session, 1)[0]
	grandchild := f.subagents(child, 1)[0]
	callback := blocked.Callbacks[0]
	require.Equal(t, []string{grandchild.ID(), "turn-1", "helper", `{"amount":5}`}, []string{callback.SessionID, callback.TurnID, callback.Agent, string(callback.Input)})
	require.Equal(t, blocked.Callbacks, rig.As[*agents.Blocked](t, f.result(grandchild.Turn("turn-1"))).Callbacks)
	f.eventually("it is listed once", func() bool {
		listed, _, err := f.client.ListCallbacksPage(f.ctx, "", 100, &starter.ListOptions{Agent: f.agent.Name})
		require.NoError(t, err)
		require.LessOrEqual(t, len(listed), 1)
		return len(listed) == 1
	})

	rig.As[*agents.Blocked](t, f.resultWith(turn, &starter.ResultOptions{After: blocked.Cursor}))
	for run := f.runID(session); run == f.runID(session); {
		_, err := session.StartTurn(f.ctx, agents.Text("hello?"), nil)
		require.ErrorAs(t, err, new(*starter.BusyError))
	}
	f.worker.Close()
	f.startWorker()
	ended := make(chan agents.Record, 1)
	go func() {
		record, _ := turn.Result(f.ctx, &starter.ResultOptions{After: blocked}) // a nil record fails below
		ended <- record
	}()
	require.Equal(t, starter.NotFound, f.answer(f.start().Turn("turn-1"), callback, agents.Allow()).Status)
	require.Equal(t, starter.Answered, f.answer(turn, callback, agents.Answer{Decision: agents.DecisionAllow, By: "treasurer"}).Status)
	require.Equal(t, "saw: saw: saw: paid", rig.As[*agents.Completed](t, receive(f, ended)).Text)
	require.Equal(t, "treasurer", rig.Only[*agents.CallbackResolved](f.stored(session))[0].Answer.By)
	require.Equal(t, starter.NotFound, f.answer(turn, callback, agents.Allow()).Status)
	require.Equal(t, starter.AlreadySettled, f.answer(grandchild.Turn("turn-1"), callback, agents.Allow()).Status)

	record, err := session.Run(f.ctx, agents.Text(task), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(agents.Allow())}})
	require.NoError(t, err)
	rig.As[*agents.Completed](t, record)

	turn, blocked = f.block(session, task)
	f.signal(session, signals.AnswerSignal, fmt.Sprintf(`{"callback_id": %q, "decision": "deny"}`, blocked.Callbacks[0].ID))
	require.Contains(t, f.end(turn).Info().Text, "denied")
	require.EqualValues(t, 2, f.paid.Load())
}

// Rules: G9, D3.
func TestStoppingOnlyASubagentLeavesItsParentGoing(t *testing.T) {
	f := setUp(t, delegating)
	session := f.start()
	turn := f.begin(session, rig.Spawn("helper", "call slow"))
	receive(f, f.inSlow)
	require.NoError(t, f.subagents(session, 1)[0].Turn("turn-1").Interrupt(f.ctx, nil))
	require.Contains(t, rig.As[*agents.Completed](t, f.result(turn)).Text, "the subagent was stopped")
	require.Len(t, f.entries(session), 4)
	f.answer(turn, f.result(turn).Info().Doubts[0], agents.DidNotHappen())

	turn = f.begin(session, rig.Spawn("helper", "call slow"))
	tool := receive(f, f.inSlow)
	require.NoError(t, f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(f.subagents(session, 2)[0].ID()), "", "test"))
	require.Contains(t, rig.As[*agents.Completed](t, f.result(turn)).Text, "ended from outside")
	require.Equal(t, "client.slow", f.result(turn).Info().Doubts[0].Tool.ID)
	require.Equal(t, []agents.Outcome{agents.OutcomeUnknown, agents.OutcomeUnknown}, outcomes(f.toolResults(session)))
	receive(f, tool.Done())
}

// Rules: S5, T18, U4, A13.
func TestWhateverStopsTheRootStopsTheWholeTree(t *testing.T) {
	for name, stop := range map[string]func(*fixture, *starter.Turn) error{
		"interrupt": func(f *fixture, turn *starter.Turn) error { return turn.Interrupt(f.ctx, nil) },
		"cancel":    func(f *fixture, turn *starter.Turn) error { return turn.Session().Cancel(f.ctx, nil) },
		"terminate the turn": func(f *fixture, turn *starter.Turn) error {
			return f.conn.Temporal().TerminateWorkflow(f.ctx, signals.TurnWorkflowID(turn.Session().ID(), 1, 1), "", "test")
		},
		"terminate the session": func(f *fixture, turn *starter.Turn) error {
			return f.conn.Temporal().TerminateWorkflow(f.ctx, signals.SessionWorkflowID(turn.Session().ID()), "", "test")
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, delegating, askingToPay)
			session := f.start()
			turn, _ := f.block(session, rig.Spawn("helper", rig.Spawn("helper", "call slow; pay")+"; slow"))
			tools := []context.Context{receive(f, f.inSlow), receive(f, f.inSlow)}
			f.subagents(f.subagents(session, 1)[0], 1)
			require.NoError(t, stop(f, turn))
			rig.As[*agents.Interrupted](t, f.end(turn))
			for _, tool := range tools {
				receive(f, tool.Done())
			}
			f.awaitNothingOpenUnder(session)
			require.Zero(t, f.paid.Load())
		})
	}
}

// Rules: D9.
func TestErasingReachesSubagents(t *testing.T) {
	f := setUp(t, delegating, askingToPay)
	session, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	f.complete(session, rig.Spawn("helper", strings.Repeat("long ", 3000)))
	_, blocked := f.block(session, rig.Spawn("helper", rig.Spawn("helper", "call pay")))
	tree := append(f.subagents(session, 2), f.client.Session(blocked.Callbacks[0].SessionID))

	require.NoError(t, session.Erase(f.ctx))
	require.Equal(t, []string{"erased"}, f.objects(session.ID()))
	for _, child := range tree {
		f.requireGone(signals.SessionWorkflowID(child.ID()), signals.TurnWorkflowID(child.ID(), 1, 1))
		_, err := f.newClient().Session(child.ID()).Info(f.ctx)
		require.ErrorIs(t, err, agents.ErrSessionNotFound)
	}
}

// Rules: S13.
func TestASubagentsToolsGetTheRootsInputs(t *testing.T) {
	f := setUp(t, delegating, func(f *fixture) {
		f.agent.Subagents[0].Tools = []agents.Tool{agents.NewTool("whoami", "", func(ctx context.Context, _ none) (string, error) {
			return agents.CallFrom(ctx).Owner + " " + string(agents.CallFrom(ctx).Inputs["tenant"]), nil
		}, &agents.ToolOptions{Inputs: []string{"tenant"}})}
	})
	_, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	session := f.startWith(&starter.SessionOptions{Owner: "clerk", Inputs: map[string]json.RawMessage{"tenant": []byte("42")}})
	require.Equal(t, "saw: saw: clerk 42", f.complete(session, rig.Spawn("helper", "call whoami")).Text)
}
