package reviewer_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/examples/reviewer"
)

// A conversation runs the reviewer's loop without a runtime.
type conversation struct {
	t     *testing.T
	agent *agents.Agent
	// instead holds results that replace a tool's own.
	instead  map[string]agents.ModelMessage
	messages []agents.ModelMessage
	calls    []agents.ModelToolCall
	pieces   int
}

func converse(t *testing.T) *conversation {
	t.Setenv("MISTRAL_API_KEY", "")
	model, label, stop := reviewer.Model()
	t.Cleanup(stop)
	require.Contains(t, label, "scripted")
	return &conversation{t: t, agent: reviewer.New(model), instead: map[string]agents.ModelMessage{}}
}

// turn returns the final text, and the ids of the tools called on the way.
func (c *conversation) turn(text string) (answer string, called []string) {
	req := &agents.ModelRequest{Instructions: c.agent.Instructions}
	for _, tool := range c.agent.Tools {
		req.Tools = append(req.Tools, agents.ModelTool{ID: tool.Spec().ID, InputSchema: tool.Spec().InputSchema})
	}
	c.messages = append(c.messages, agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(text).Content})
	for {
		require.Less(c.t, len(called), 5, "the script loops")
		req.Messages = c.messages
		reply, err := c.agent.Model.Complete(c.t.Context(), req, func(string) { c.pieces++ })
		require.NoError(c.t, err)
		c.messages = append(c.messages, agents.ModelMessage{Role: agents.RoleAssistant, Content: agents.Text(reply.Text).Content, ToolCalls: reply.ToolCalls})
		if len(reply.ToolCalls) == 0 {
			return reply.Text, called
		}
		for _, call := range reply.ToolCalls {
			called, c.calls = append(called, call.ToolID), append(c.calls, call)
			result := c.run(call)
			result.Role, result.ToolCallID, result.ToolID = agents.RoleTool, call.ID, call.ToolID
			c.messages = append(c.messages, result)
		}
	}
}

func (c *conversation) run(call agents.ModelToolCall) agents.ModelMessage {
	if result, ok := c.instead[call.ToolID]; ok {
		return result
	}
	for _, tool := range c.agent.Tools {
		if tool.Spec().ID != call.ToolID {
			continue
		}
		out, err := tool.Call(c.t.Context(), call.Arguments)
		if err != nil {
			require.ErrorAs(c.t, err, new(*agents.ToolError))
			return result(err.Error(), true)
		}
		return result(cmp.Or(string(out.StructuredContent), agents.JoinText(out.Content)), false)
	}
	panic("no tool " + call.ToolID)
}

func result(text string, failed bool) agents.ModelMessage {
	return agents.ModelMessage{Content: agents.Text(text).Content, IsError: failed}
}

// Rules: G16, G17, G18, G19, G20.
func TestReviewAndFollowUp(t *testing.T) {
	c := converse(t)
	answer, called := c.turn(reviewer.ReviewMessage)
	assert.Equal(t, []string{"client.get_alert", "client.open_case"}, called)
	for _, fact := range []string{"9,800 EUR", "FR76-3000-4471", "3 minutes", "password", "new beneficiary", "below 10,000 EUR", "CASE-4711"} {
		assert.Contains(t, answer, fact)
	}
	assert.Greater(t, c.pieces, 10)

	answer, called = c.turn(reviewer.FollowUpMessage)
	assert.Equal(t, "CASE-4711", answer)
	assert.Empty(t, called)
}

func TestRepliesFollowTheToolResults(t *testing.T) {
	c := converse(t)
	c.instead["client.get_alert"] = result(`{"amount":12345,"currency":"CHF","account":"CH-1","facts":["At night."],"flags":["odd hour"]}`, false)
	c.instead["client.open_case"] = result("CASE-99", false)
	answer, _ := c.turn("please look at Alert #12")
	assert.Equal(t, "Alert 12: 12,345 CHF left account CH-1. At night. Flags: odd hour. The payment looks suspect, so I opened CASE-99.", answer)
	assert.JSONEq(t, `{"alert_id":"12","summary":"12,345 CHF left account CH-1. Flags: odd hour.","evidence":["At night.","odd hour"]}`, string(c.calls[1].Arguments))

	answer, _ = c.turn("Which case was that?")
	assert.Equal(t, "CASE-99", answer)
}

// Rules: G21.
func TestNoCaseAfterADenial(t *testing.T) {
	c := converse(t)
	c.instead["client.open_case"] = result("Denied: a duplicate of CASE-1.", true)
	answer, _ := c.turn(reviewer.ReviewMessage)
	assert.Contains(t, answer, "no case was opened")
	answer, _ = c.turn(reviewer.FollowUpMessage)
	assert.Contains(t, answer, "no case was opened")
}

func TestALostCallIsNotReportedAsNoCase(t *testing.T) {
	c := converse(t)
	c.instead["client.open_case"] = result("The call was lost and its outcome is unknown.", true)
	answer, _ := c.turn(reviewer.ReviewMessage)
	assert.Contains(t, answer, "cannot tell whether")
}

func TestARefundIsPostedToTheBank(t *testing.T) {
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	defer bank.Close()
	c := converse(t)
	c.agent.Tools = append(c.agent.Tools, reviewer.Refund(bank.URL))
	answer, called := c.turn(reviewer.RefundMessage)
	assert.Equal(t, []string{"client.get_alert", "client.refund"}, called)
	assert.Equal(t, `The payment is refunded. {"account":"FR76-3000-4471","amount":9800}`, answer)
}

func TestNoCaseWithoutFlagsOrAlert(t *testing.T) {
	c := converse(t)
	for id, want := range map[string]string{"4712": "Nothing is flagged", "17": `There is no alert "17"`} {
		answer, called := c.turn(fmt.Sprintf("Check %s, please.", id))
		assert.Equal(t, []string{"client.get_alert"}, called)
		assert.Contains(t, answer, want)
		assert.Contains(t, answer, "no case was opened")
	}
}

func TestOtherMessagesGetHelp(t *testing.T) {
	c := converse(t)
	c.turn(reviewer.ReviewMessage)
	answer, called := c.turn("How is the weather?")
	assert.Empty(t, called)
	assert.Contains(t, answer, reviewer.ReviewMessage)
}

// Rules: G17, G21.
func TestAgentAndPolicy(t *testing.T) {
	agent := converse(t).agent
	agent.Permissions = reviewer.Policy()
	require.NoError(t, agent.Validate())
	assert.True(t, agent.Tools[0].Spec().Annotations.ReadOnly)
	assert.False(t, agent.Tools[1].Spec().Annotations.ReadOnly)
	for id, want := range map[string]agents.Decision{
		agent.Tools[0].Spec().ID: agents.DecisionAllow,
		agent.Tools[1].Spec().ID: agents.DecisionAsk,
		"client.refund":          agents.DecisionDeny,
	} {
		assert.Equal(t, want, agent.Permissions.Decide(id, json.RawMessage(`{}`)), id)
	}
}

func TestAKeyChoosesMistral(t *testing.T) {
	t.Setenv("MISTRAL_API_KEY", "never-sent")
	_, label, stop := reviewer.Model()
	stop()
	assert.Equal(t, "Mistral (mistral-medium-latest)", label)
}
