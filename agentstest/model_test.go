package agentstest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

type (
	message = agents.ModelMessage
	opener  func(agentstest.Script) agents.Model
)

func user(text string) message {
	return message{Role: agents.RoleUser, Content: agents.Text(text).Content}
}

func assistant(text string, callIDs ...string) message {
	m := message{Role: agents.RoleAssistant}
	if text != "" {
		m.Content = agents.Text(text).Content
	}
	for _, id := range callIDs {
		m.ToolCalls = append(m.ToolCalls, agents.ModelToolCall{ID: id, ToolID: "client.get_alert", Arguments: json.RawMessage(`{}`)})
	}
	return m
}

func result(callID string) message {
	return message{Role: agents.RoleTool, ToolCallID: callID, ToolID: "client.get_alert", Content: agents.Text("found").Content}
}

func request(messages ...message) *agents.ModelRequest {
	return &agents.ModelRequest{Messages: messages, Tools: []agents.ModelTool{{ID: "client.get_alert"}}}
}

// eachModel runs a test in process and against both servers, which must agree.
func eachModel(t *testing.T, test func(*testing.T, opener)) {
	t.Run("in process", func(t *testing.T) { test(t, agentstest.NewModel) })
	for name, start := range map[string]func(agentstest.Script) *agentstest.Server{"chat": agentstest.NewServer, "mistral": agentstest.NewMistralServer} {
		t.Run(name, func(t *testing.T) {
			test(t, func(script agentstest.Script) agents.Model {
				server := start(script)
				t.Cleanup(server.Close)
				return server.Model()
			})
		})
	}
}

// Rules: G15.
func TestReplyArrivesAsScripted(t *testing.T) {
	scripted := agentstest.Reply{
		Chunks:    []string{"Looking ", "it up…"},
		Reasoning: "The alert comes first.",
		ToolCalls: []agents.ModelToolCall{
			{ID: "a", ToolID: "client.get_alert", Arguments: json.RawMessage(`{"id": 9007199254740993}`)},
			{ID: "b", ToolID: "client.get_alert", Arguments: json.RawMessage(`{"broken`)},
		},
		Usage: agents.Usage{Input: 40, Output: 9, Cached: 32, CacheWritten: 5, Reasoning: 4},
		Delay: time.Millisecond,
	}
	eachModel(t, func(t *testing.T, open opener) {
		var pieces []string
		reply, err := open(agentstest.Sequence(scripted)).Complete(t.Context(), request(user("hi")), func(s string) { pieces = append(pieces, s) })
		require.NoError(t, err)
		assert.Equal(t, scripted.Chunks, pieces)
		reply.State = nil
		assert.Equal(t, &agents.ModelReply{Text: "Looking it up…", Reasoning: scripted.Reasoning, ToolCalls: scripted.ToolCalls, Usage: scripted.Usage, Model: "scripted"}, reply)
	})
}

func TestTruncatedReplyLosesItsCutCall(t *testing.T) {
	scripted := agentstest.CallTool("client.get_alert", `{"id": "47`)
	scripted.Truncated = true
	eachModel(t, func(t *testing.T, open opener) {
		reply, err := open(agentstest.Sequence(scripted)).Complete(t.Context(), request(user("hi")), nil)
		require.NoError(t, err)
		assert.Equal(t, &agents.ModelReply{Truncated: true, Model: "scripted"}, reply)
	})
}

func TestSequenceGoesByTheConversation(t *testing.T) {
	eachModel(t, func(t *testing.T, open opener) {
		model := open(agentstest.Sequence(agentstest.Say("one"), agentstest.Say("two"), agentstest.Say("three")))
		for _, c := range []struct {
			want string
			req  *agents.ModelRequest
		}{
			{"two", request(user("a"), assistant("one"), user("b"))},
			{"one", request(user("a"))},
			{"one", request(user("a"))},
			{"two", request(user("a"), assistant("", "c1"), result("c1"), user("b"))},
			{"three", request(user("a"), assistant("1"), user("b"), assistant("2"), user("c"), assistant("3"), user("d"))},
		} {
			reply, err := model.Complete(t.Context(), c.req, nil)
			require.NoError(t, err)
			assert.Equal(t, c.want, reply.Text)
		}
	})
}

// Rules: X3, X4.
func TestScriptedFailures(t *testing.T) {
	eachModel(t, func(t *testing.T, open opener) {
		for _, c := range []struct {
			reply     agentstest.Reply
			code      agents.Code
			retryable bool
		}{
			{agentstest.Reply{Status: 404, ErrorMessage: "no such model"}, agents.CodeCompletionRejected, false},
			{agentstest.Reply{Status: 401}, agents.CodeCompletionUnauthorized, false},
			{agentstest.Reply{Status: 429, RetryAfter: 250 * time.Millisecond}, agents.CodeCompletionRateLimited, true},
			{agentstest.Reply{Status: 429, ErrorCode: "insufficient_quota"}, agents.CodeCompletionBillingDenied, false},
			{agentstest.Reply{Status: 400, ErrorCode: "context_length_exceeded"}, agents.CodeCompletionContextTooLarge, false},
			{agentstest.Reply{Status: 503}, agents.CodeCompletionUnavailable, true},
			{agentstest.Reply{Text: "half", ErrorCode: "server_error"}, agents.CodeCompletionUnavailable, true},
			{agentstest.Reply{Text: "half", Cut: true}, agents.CodeCompletionFailed, true},
		} {
			shown := ""
			_, err := open(agentstest.Sequence(c.reply)).Complete(t.Context(), request(user("hi")), func(s string) { shown += s })
			var failure *agents.ModelError
			require.ErrorAs(t, err, &failure)
			assert.Equal(t, c.code, failure.Code)
			assert.Equal(t, c.retryable, failure.Retryable, c.code)
			assert.Equal(t, agents.FailureDetails{Status: c.reply.Status, Reason: c.reply.ErrorCode}, failure.Details)
			assert.Equal(t, c.reply.RetryAfter, failure.RetryAfter)
			assert.Contains(t, failure.Message, c.reply.ErrorMessage)
			assert.Equal(t, c.reply.Text, shown)
			assert.Equal(t, shown != "", failure.Begun)
		}
	})
}

func TestWaitHoldsTheReplyUntilReleased(t *testing.T) {
	eachModel(t, func(t *testing.T, open opener) {
		release := make(chan struct{})
		model := open(agentstest.Sequence(agentstest.Reply{Text: "held", Wait: release}))
		reply, err := model.Complete(t.Context(), request(user("hi")), func(string) { close(release) })
		require.NoError(t, err)
		assert.Equal(t, "held", reply.Text)
	})
}

func TestHangingUpEndsTheScriptsContext(t *testing.T) {
	eachModel(t, func(t *testing.T, open opener) {
		ended := make(chan struct{})
		model := open(func(ctx context.Context, _ *agents.ModelRequest) agentstest.Reply {
			context.AfterFunc(ctx, func() { close(ended) })
			return agentstest.Reply{Text: "held", Wait: make(chan struct{})}
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := model.Complete(ctx, request(user("hi")), func(string) { cancel() })
		require.ErrorIs(t, err, context.Canceled)
		<-ended
	})
}

// Rules: D4.
func TestInvalidConversationsAreRefused(t *testing.T) {
	badArguments := assistant("", "c1")
	badArguments.ToolCalls[0].Arguments = json.RawMessage(`[1]`)
	eachModel(t, func(t *testing.T, open opener) {
		model := open(func(context.Context, *agents.ModelRequest) agentstest.Reply {
			t.Error("the script ran")
			return agentstest.Say("no")
		})
		for want, req := range map[string]*agents.ModelRequest{
			"begin with a user":           request(assistant("hi"), user("hi")),
			"message 3: tool call":        request(user("a"), assistant("", "c1"), user("b")),
			"has no result":               request(user("a"), assistant("", "c1", "c2"), result("c1")),
			"has no call":                 request(user("a"), result("c1")),
			"message 4: the result":       request(user("a"), assistant("", "c1"), result("c1"), result("c1")),
			"comes before":                request(user("a"), assistant("", "c1", "c2"), result("c2"), result("c1")),
			"two tool calls":              request(user("a"), assistant("", "c1"), result("c1"), assistant("", "c1"), result("c1")),
			"not a JSON object":           request(user("a"), badArguments, result("c1")),
			"user message is empty":       request(user(" ")),
			"last message must be a user": request(user("a"), assistant("b")),
		} {
			_, err := model.Complete(t.Context(), req, nil)
			var failure *agents.ModelError
			require.ErrorAs(t, err, &failure, want)
			assert.Equal(t, agents.CodeCompletionRejected, failure.Code)
			assert.Contains(t, failure.Message, want)
		}
	})
}

// Rules: D4.
func TestModelRefusesAnEmptyAssistantMessage(t *testing.T) {
	model := agentstest.NewModel(agentstest.Sequence(agentstest.Say("no")))
	_, err := model.Complete(t.Context(), request(user("a"), assistant(""), user("b")), nil)
	assert.ErrorContains(t, err, "assistant message is empty")
}

func ExampleNewModel() {
	model := agentstest.NewModel(agentstest.Sequence(
		agentstest.CallTool("client.get_alert", `{"alert_id":"4711"}`),
		agentstest.Say("The payment looks suspect."),
	))
	reply, err := model.Complete(context.Background(), &agents.ModelRequest{
		Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Review alert 4711.").Content}},
	}, func(string) {})
	if err != nil {
		panic(err)
	}
	fmt.Println(reply.ToolCalls[0].ToolID, string(reply.ToolCalls[0].Arguments))
	// Output: client.get_alert {"alert_id":"4711"}
}
