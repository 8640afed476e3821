package mistral_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/mistral"
)

func user(text string) agents.ModelMessage {
	return agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(text).Content}
}

// Rules: D4, T14.
func TestAnInterruptedTurnSuitsTheStrictServer(t *testing.T) {
	first := agentstest.CallTool("client.get_alert", `{}`)
	first.Reasoning = "Read it first."
	server := agentstest.NewServer(agentstest.Sequence(first, agentstest.Reply{Text: "done", Usage: agents.Usage{Input: 7, Output: 1}}))
	defer server.Close()
	model := mistral.New("mistral-medium-latest", &mistral.Options{BaseURL: server.URL(), APIKey: "placeholder"})

	req := &agents.ModelRequest{
		SessionID: "s1", Instructions: "Review.", MaxOutputTokens: 50,
		Tools:    []agents.ModelTool{{ID: "client.get_alert"}},
		Messages: []agents.ModelMessage{user("go")},
	}
	reply, err := model.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	require.Equal(t, "client.get_alert", reply.ToolCalls[0].ToolID)

	const id = "call_3f2a/turn-1/step-1"
	audio := agents.Block{Type: agents.BlockAudio, MIMEType: "audio/wav", Data: []byte("wav")}
	req.Messages = append(req.Messages,
		agents.ModelMessage{
			Role: agents.RoleAssistant, Reasoning: reply.Reasoning, State: reply.State,
			ToolCalls: []agents.ModelToolCall{{ID: id, ToolID: "client.get_alert", Arguments: json.RawMessage(`{}`)}},
		},
		agents.ModelMessage{Role: agents.RoleTool, ToolCallID: id, Content: agents.Text("stopped").Content, IsError: true},
		agents.ModelMessage{Role: agents.RoleUser, Content: []agents.Block{audio}})
	for range 2 {
		reply, err = model.Complete(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, &agents.ModelReply{Text: "done", Model: "scripted", Usage: agents.Usage{Input: 7, Output: 1}}, reply)
	}

	seen := server.Requests()
	assert.Equal(t, seen[1], seen[2], "a retry sends the same request")
	assert.Equal(t, "s1", seen[1].SessionID)
	assert.Equal(t, 50, seen[1].MaxOutputTokens)
	assert.Equal(t, first.Reasoning, seen[1].Messages[1].Reasoning)
	assert.Equal(t, audio.Data, seen[1].Messages[3].Content[0].Data)

	req.Model = "mistral-small-latest"
	_, err = model.Complete(t.Context(), req, nil)
	require.NoError(t, err)
	assert.Empty(t, server.Requests()[3].Messages[1].Reasoning, "another model is not sent the reasoning")
}

// Rules: X4.
func TestWithoutAKeyNothingIsSent(t *testing.T) {
	t.Setenv("MISTRAL_API_KEY", "")
	server := agentstest.NewServer(agentstest.Sequence(agentstest.Say("hi")))
	defer server.Close()
	model := mistral.New("mistral-medium-latest", &mistral.Options{BaseURL: server.URL()})
	_, err := model.Complete(t.Context(), &agents.ModelRequest{Messages: []agents.ModelMessage{user("go")}}, nil)
	var failure *agents.ModelError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, agents.CodeCompletionUnauthorized, failure.Code)
	assert.Contains(t, failure.Message, "MISTRAL_API_KEY")
	assert.Empty(t, server.Requests())
}
