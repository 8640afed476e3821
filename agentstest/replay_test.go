package agentstest_test

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// obeying is a scripted model that makes the call which a message spells, after an edit, and then repeats all that it has heard since.
func obeying(edit *strings.Replacer) agents.Model {
	return agents.WithPrice(agentstest.NewModel(func(_ context.Context, req *agents.ModelRequest) (reply agentstest.Reply) {
		var heard []string
		for _, m := range req.Messages {
			if heard = append(heard, agents.JoinText(m.Content)); m.Role == agents.RoleAssistant {
				heard = nil
			}
		}
		if tool, arguments, calls := strings.Cut(edit.Replace(heard[0]), " {"); calls {
			reply = agentstest.CallTool(tool, "{"+arguments)
		} else {
			reply = agentstest.Say(edit.Replace(req.Instructions[strings.LastIndex(req.Instructions, "Desk"):] + ": " + strings.Join(heard, ", ")))
		}
		reply.Usage = agents.Usage{Input: 1_000_000}
		return reply
	}), agents.Price{Input: "1", Output: "1"})
}

func TestAReplayComparesTurnsAndRunsNothing(t *testing.T) {
	var effects atomic.Int32
	type sum struct{ Euros float64 }
	agent := agents.Agent{
		Name: "desk", Model: obeying(strings.NewReplacer()), PermissionMode: agents.PermissionAsk, Notifiers: []agents.Notifier{notifierFunc(func(context.Context, agents.Notification) error { effects.Add(1); return nil })},
		BuiltinTools: []agents.BuiltinTool{agents.BuiltinAskUser},
		Subagents:    []*agents.Agent{{Name: "helper", Description: "Helps.", Instructions: "Desk 2"}},
		Tools:        []agents.Tool{agents.NewTool("pay", "", func(context.Context, sum) (string, error) { effects.Add(1); return "paid", nil }, nil)},
	}
	kit, ctx := agentstest.New(t, &agent, nil), t.Context()
	session, err := kit.Client().StartSession(ctx, "desk", &starter.SessionOptions{Instructions: "Desk 1"})
	require.NoError(t, err)
	answers := starter.Handlers{
		agents.CallbackQuestion:   func(context.Context, agents.Callback) (agents.Answer, error) { return agents.Reply("red"), nil },
		agents.CallbackClientTool: func(context.Context, agents.Callback) (agents.Answer, error) { return agents.ToolResult("Lyon"), nil },
		agents.CallbackApproval: func(ctx context.Context, c agents.Callback) (agents.Answer, error) {
			if strings.Contains(string(c.Input), "9") {
				_, err := session.SendMessage(ctx, agents.Text("hurry"), nil)
				return agents.Deny("too much"), err
			}
			return agents.Allow(), nil
		},
	}
	for _, text := range []string{
		`client.pay {"Euros":5}`, `client.pay {"Euros":9}`, `agents.ask_user {"question":"Which?"}`, agents.SpawnTool + ` {"agent":"helper","task":"hi"}`, "client.locate {}", "hello",
	} {
		message := agents.Text(text)
		message.ClientTools = []agents.ToolSpec{{ID: "client.locate", InputSchema: json.RawMessage(`{"type":"object"}`)}}
		record, err := session.Run(ctx, message, &starter.RunOptions{Handlers: answers})
		require.NoError(t, err)
		require.IsType(t, &agents.Completed{}, record)
	}
	_, err = session.Run(ctx, agents.Text(`client.pay {"Euros":1}`), nil)
	require.NoError(t, err)
	recording, err := agentstest.Record(ctx, session)
	require.NoError(t, err)
	kit.Skip(0)
	before := effects.Load()

	replay := func(change func(*agents.Agent)) (verdicts string, turns []*agentstest.ReplayedTurn) {
		changed := agent
		change(&changed)
		for turn, err := range agentstest.Replay(ctx, &changed, recording) {
			require.NoError(t, err)
			verdict := map[[3]bool]string{{}: "=", {true}: "skipped", {false, true, true}: "calls", {false, false, true}: "output"}[[3]bool{turn.Skipped, turn.CallsDiffer, turn.OutputDiffers}]
			verdicts, turns = verdicts+verdict+" ", append(turns, turn)
		}
		return verdicts, turns
	}
	verdicts, turns := replay(func(a *agents.Agent) { a.Model = obeying(strings.NewReplacer(":5}", ": 5.0}")) })
	require.Equal(t, "= = = = = = skipped ", verdicts)
	require.Contains(t, string(turns[1].Replayed.Output), "too much, hurry")
	require.Equal(t, "$2 $2", turns[0].Recorded.Cost.String()+" "+turns[0].Replayed.Cost.String())

	verdicts, turns = replay(func(a *agents.Agent) { a.Model = obeying(strings.NewReplacer(":5}", ":50}", "hello", "hi")) })
	require.Equal(t, "calls = = = = output skipped ", verdicts)
	require.JSONEq(t, `{"Euros":50}`, string(turns[0].Unrecorded[0].Arguments))
	require.Equal(t, "$1", turns[0].Replayed.Cost.String(), "the model is not asked again")

	verdicts, _ = replay(func(a *agents.Agent) {
		a.PermissionMode, a.Permissions = "", &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionDeny}}}
	})
	require.True(t, strings.HasPrefix(verdicts, "calls "), verdicts)
	require.Equal(t, before, effects.Load())
}

func TestARecordingIsReadFromEventsAndAModelThatFailsIsNoDifference(t *testing.T) {
	agent := &agents.Agent{Instructions: "Desk 1", Model: obeying(strings.NewReplacer())}
	client := agentstest.New(t, agent, nil).Client()
	record, err := client.Run(t.Context(), agents.DefaultName, agents.Text("hello"), nil)
	require.NoError(t, err)
	file := bytes.NewBufferString("\uFEFF")
	for event, err := range client.Session(record.Info().SessionID).Events(t.Context(), &starter.EventsOptions{StoredOnly: true}) {
		require.NoError(t, err)
		require.NoError(t, json.NewEncoder(file).Encode(event))
		file.WriteString("\r\n")
	}
	recording, err := agentstest.ReadRecording(file)
	require.NoError(t, err)
	_, err = agentstest.ReadRecording(strings.NewReader(`{"type":"message","role":"user","text":"an export"}`))
	require.ErrorContains(t, err, "perdure events")

	var failure error
	for _, err := range agentstest.Replay(t.Context(), &agents.Agent{Model: agentstest.NewModel(agentstest.Sequence(agentstest.Reply{Status: 401}))}, recording) {
		failure = err
	}
	require.ErrorContains(t, failure, "completion_unauthorized")
}
