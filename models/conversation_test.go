package models_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/openai"
)

var (
	findTool = agents.ModelTool{ID: "shop.find", Description: "Find.", InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}}}`)}
	// The second is more than a float64 holds.
	twoCalls = []toolCall{{"shop__find", `{"n":1}`}, {"shop__find", `{"n":9007199254740993}`}}
)

func user(text string) agents.ModelMessage {
	return agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(text).Content}
}

func ask(text string) *agents.ModelRequest {
	return &agents.ModelRequest{
		SessionID: "s1", Instructions: "Be brief.", ReasoningEffort: "high",
		Tools: []agents.ModelTool{findTool}, Messages: []agents.ModelMessage{user(text)},
	}
}

// record adds a reply and its results as the runtime does: the state has been
// through storage, and the calls have ids of the runtime's own.
func record(t require.TestingT, req *agents.ModelRequest, reply *agents.ModelReply) {
	message := agents.ModelMessage{Role: agents.RoleAssistant, Reasoning: reply.Reasoning}
	stored, err := json.Marshal(reply.State)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(stored, &message.State))
	if strings.TrimSpace(reply.Text) != "" {
		message.Content = agents.Text(reply.Text).Content
	}
	var results []agents.ModelMessage
	for i, call := range reply.ToolCalls {
		call.ID = fmt.Sprintf("turn/%d:call.%d/%s", len(req.Messages), i, strings.Repeat("long", 20))
		message.ToolCalls = append(message.ToolCalls, call)
		results = append(results, agents.ModelMessage{Role: agents.RoleTool, ToolCallID: call.ID, ToolID: call.ToolID, Content: agents.Text("found").Content})
	}
	req.Messages = append(append(req.Messages, message), results...)
}

func signature(n int) string { return fmt.Sprintf("c2ln+/%03d==", n) }

func TestAReplyReadsTheSameFromEveryProvider(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		reply, _ := s.accept(t, ask("go"), answer{reasoning: "Hm.", signature: signature(1), text: "Looking.", calls: twoCalls})
		assert.Equal(t, "Looking.", reply.Text)
		assert.Equal(t, "Hm.", reply.Reasoning)
		written := map[string]int{anthropicAPI.name: 15}[s.name]
		assert.Equal(t, agents.Usage{Input: 100, Output: 7, Cached: 80, CacheWritten: written, Reasoning: 3}, reply.Usage)
		assert.False(t, reply.Truncated)
		require.Len(t, reply.ToolCalls, 2)
		for i, call := range reply.ToolCalls {
			assert.Equal(t, "shop.find", call.ToolID)
			assert.Equal(t, twoCalls[i].arguments, string(call.Arguments))
		}
	})
}

// Rules: D4.
func TestOnlySignedReasoningIsSentAgain(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		req := ask("go")
		for i, a := range []answer{{calls: twoCalls}, {text: "Found <both> & more."}} {
			a.reasoning, a.signature = "finished", signature(i)
			reply, _ := s.accept(t, req, a)
			record(t, req, reply)
		}
		req.Messages = append(req.Messages, user("again"))

		cut, _, _ := strings.Cut(s.stream(answer{reasoning: "unfinished", signature: signature(2), text: "never seen"}), signature(2))
		reply, _, err := s.play(t, req, cut)
		assert.Nil(t, reply)
		assert.True(t, modelError(t, err).Retryable)

		reply, _ = s.accept(t, req, answer{reasoning: "unfinished", text: "So", capped: true})
		assert.True(t, reply.Truncated)
		record(t, req, reply)
		req.Messages = append(req.Messages, user("go on"))

		_, sent := s.accept(t, req, answer{text: "ok"})
		assert.Equal(t, []string{signature(0), signature(1)}, sent.signatures)
		assert.NotContains(t, sent.body, "unfinished")
	})
}

// Rules: D4.
func TestASessionRecoversFromARejectedSignature(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		req := ask("question 1.")
		turn := func(n int) []exchange {
			reply, exchanges, err := s.play(t, req, s.stream(answer{reasoning: "Hm.", signature: signature(n), text: fmt.Sprintf("answer %d.", n), calls: twoCalls[:n%3]}))
			require.NoError(t, err)
			record(t, req, reply)
			req.Messages = append(req.Messages, user(fmt.Sprintf("question %d.", n+1)))
			return exchanges
		}
		for n := 1; n < 20; n++ {
			require.Len(t, turn(n), 1)
		}
		s.revoked = []string{signature(2)}

		exchanges := turn(20)
		require.Len(t, exchanges, 2)
		assert.Len(t, exchanges[0].signatures, 19)
		assert.Empty(t, exchanges[1].signatures)
		for n := 1; n < 20; n++ {
			assert.Contains(t, exchanges[1].body, fmt.Sprintf("question %d.", n))
			assert.Contains(t, exchanges[1].body, fmt.Sprintf("answer %d.", n))
		}
		assert.Equal(t, strings.Count(exchanges[0].body, "found"), strings.Count(exchanges[1].body, "found"))

		require.Len(t, turn(21), 1, "the refusal is remembered")
		assert.Equal(t, []string{signature(20), signature(21)}, turn(22)[0].signatures, "and new reasoning is kept")
	})
}

// Rules: X4.
func TestOtherRefusalsAreNotRetriedWithoutEnd(t *testing.T) {
	eachProvider(t, func(t *testing.T, s *server) {
		req := ask("go")
		reply, _ := s.accept(t, req, answer{reasoning: "Hm.", signature: signature(1), calls: twoCalls})
		record(t, req, reply)
		for refusal, requests := range map[string]int{"no such model": 1, s.badSignature: 2} {
			s.objection = func(string) error { return errors.New(refusal) }
			_, exchanges, err := s.play(t, req, "")
			assert.Equal(t, agents.CodeCompletionRejected, modelError(t, err).Code)
			assert.Len(t, exchanges, requests)
		}
	})
}

// Rules: D4.
func TestAnyHistoryIsValidForAnyProvider(t *testing.T) {
	var servers []*server
	for _, p := range append([]provider{
		anthropicAPI.with("claude-opus-5"), anthropicAPI.with("claude-3-5-haiku-latest"), openaiAPI.with("gpt-4.1"), geminiAPI.with("gemini-2.5-flash"),
	}, providers...) {
		servers = append(servers, p.serve(t))
	}
	signed := 0
	rapid.Check(t, func(rt *rapid.T) {
		flip := func(label string) bool { return rapid.Bool().Draw(rt, label) }
		req := ask("go")
		s := servers[0]
		for step := range 8 {
			if step == 0 || flip("change provider") {
				s = servers[rapid.IntRange(0, len(servers)-1).Draw(rt, "provider")]
			}
			req.ReasoningEffort = rapid.SampledFrom([]string{"", "none", "minimal", "high", "max"}).Draw(rt, "effort")
			req.MaxOutputTokens = rapid.SampledFrom([]int{0, 1, 3000}).Draw(rt, "cap")
			req.Temperature = rapid.SampledFrom([]*float64{nil, new(1.5)}).Draw(rt, "temperature")
			req.Tools = []agents.ModelTool{findTool}[:rapid.IntRange(0, 1).Draw(rt, "tools")]
			a := answer{text: rapid.SampledFrom([]string{"", "\n", "Voilà."}).Draw(rt, "text"), calls: twoCalls[:rapid.IntRange(0, 2).Draw(rt, "calls")]}
			if flip("reasons") {
				signed++
				a.reasoning, a.signature = "Hm.", signature(signed)
			}
			reply, exchanges, err := s.play(t, req, s.stream(a))
			require.NoError(rt, err, s.model)
			require.NoError(rt, exchanges[0].refused, "%s: %s", s.model, exchanges[0].body)

			switch rapid.SampledFrom([]string{"kept", "kept", "imported", "edited", "follows a reply"}).Draw(rt, "fate") {
			case "imported":
				reply.State = nil
			case "edited":
				reply.Text = "É"
			case "follows a reply":
				record(rt, req, &agents.ModelReply{Text: "Well."})
			}
			record(rt, req, reply)
			if last := &req.Messages[len(req.Messages)-1]; last.Role == agents.RoleTool {
				last.IsError = flip("error")
				last.Content = []agents.Block{picture, agents.TextBlock(" ")}[:rapid.IntRange(0, 2).Draw(rt, "result")]
			}
			if len(a.calls) == 0 || flip("steered") {
				req.Messages = append(req.Messages, user("more"))
			}
		}
	})
}

func TestModelsDescribeThemselves(t *testing.T) {
	for _, c := range []struct {
		provider
		want   string
		window int
	}{
		{anthropicAPI, "anthropic", 200_000}, {openaiAPI, "openai", 400_000}, {geminiAPI.with("unheard-of"), "gcp.gemini", 0},
		{mistralAPI.with("mistral-medium-3-5"), "mistral_ai", 262_144}, {chatAPI, "groq", 0}, {openaiAPI.with("unheard-of"), "openai", 0},
	} {
		// Describing does no I/O.
		model, ok := c.connect(c.model, "https://api.groq.com/openai/v1", nil).(agents.ModelDescriber)
		require.True(t, ok)
		assert.Equal(t, agents.ModelInfo{Provider: c.want, Name: c.model, ContextWindow: c.window}, model.Describe(""))
		assert.Equal(t, agents.ModelInfo{Provider: c.want, Name: "new", ContextWindow: c.window}, model.Describe("new"))
	}
	large := openai.New("gpt-4.1", &openai.Options{ContextWindow: 900_000}).(agents.ModelDescriber)
	assert.Equal(t, []int{900_000, 128_000}, []int{large.Describe("gpt-4.1").ContextWindow, large.Describe("gpt-4o").ContextWindow})
}

func TestRepliesInRarerForms(t *testing.T) {
	for _, c := range []struct {
		provider
		stream, want string
	}{
		{
			geminiAPI, geminiParts(`"text":"Hm.","thought":true,"thoughtSignature":"one"`, `"text":"A"`, `"text":"B","thoughtSignature":"two"`) + geminiEnd("STOP"),
			`[{"text":"Hm.","thought":true,"thoughtSignature":"one"},{"text":"A"},{"text":"B","thoughtSignature":"two"}]`,
		},
		{geminiAPI, geminiParts(`"functionCall":{"name":"shop__find"}`) + geminiEnd("STOP"), `"args":{}`},
		{
			openaiAPI, itemDone(`"type":"message","id":"msg_1","content":[{"type":"output_text","text":"No deltas."}]`) + streamOpenAI(answer{}),
			`{"type":"message","role":"assistant","content":"No deltas."}`,
		},
		{anthropicAPI, claudeEvents(0, `"type":"tool_use","id":"x","name":"shop__find","input":{"n":1}`) + claudeEnd("tool_use"), `"input":{"n":1}`},
	} {
		s, req := c.serve(t), ask("go")
		reply, _, err := s.play(t, req, c.stream)
		require.NoError(t, err)
		record(t, req, reply)
		req.Messages = append(req.Messages, user("more"))
		_, sent := s.accept(t, req, answer{text: "ok"})
		assert.Contains(t, sent.body, c.want)
	}
}
