package gateway_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

type taskReport struct {
	TaskID                             string `json:"task_id"`
	Conversation, Status, Result, Note string
	Questions                          []struct {
		ID string `json:"question_id"`
	}
	// refusal is the text of a result that is an error.
	refusal string
}

// callMCP uses the official client, and a new connection each time.
func (c *caller) callMCP(version, tool string, arguments ...any) (report taskReport) {
	c.f.Helper()
	transport := &mcp.StreamableClientTransport{Endpoint: c.f.url + "/v1/mcp/" + c.f.agent.Name, HTTPClient: c.httpClient()}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(c.f.ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(c.f, err)
	defer session.Close()
	require.Contains(c.f, encode(rig.Collect(c.f, session.Tools(c.f.ctx, nil))), "Pays the bills.")
	result, err := session.CallTool(c.f.ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(object(arguments...))})
	require.NoError(c.f, err)
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError {
		report.refusal = text
	} else {
		require.NoError(c.f, json.Unmarshal([]byte(text), &report))
	}
	return report
}

func TestAnMCPClientHandsOverATaskAndFetchesItsResultLater(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			f := setUp(t, keepingTime, forTreasurer, func(f *fixture) { f.options.Descriptions = map[string]string{f.agent.Name: "Pays the bills."} })
			start := []any{"message", payFive + `; agents.ask_user {"question":"Which?"}`, "idempotency_key", "bill-7", "wait_seconds", 90}
			task := f.owner.callMCP(version, "start_task", start...)
			require.Equal(t, "input_required", task.Status, task.refusal)
			require.Equal(t, task.TaskID, f.owner.callMCP(version, "start_task", start...).TaskID)
			require.Contains(t, f.stranger.callMCP(version, "get_task", "task_id", task.TaskID).refusal, "you have no task")
			require.NotEmpty(t, f.owner.callMCP(version, "answer_question", "task_id", task.TaskID, "question_id", "approval-1-1-1", "text", "allow").refusal)
			require.Contains(t, f.owner.callMCP(version, "answer_question", "task_id", task.TaskID, "question_id", task.Questions[0].ID, "text", "red").Note, "approval-1-1-1")

			f.treasurer.post("/v1/sessions/"+task.Conversation+"/callbacks/approval-1-1-1/answer", `{"decision":"allow"}`).is(http.StatusOK)
			done := f.owner.callMCP(version, "get_task", "task_id", task.TaskID, "wait_seconds", 90)
			require.Equal(t, []string{"completed", "saw: paid supplier | red"}, []string{done.Status, done.Result})
			require.Len(t, f.payments(), 1)

			next := f.owner.callMCP(version, "start_task", "message", "hang", "conversation", task.Conversation, "wait_seconds", 0)
			require.Equal(t, []string{"working", task.Conversation}, []string{next.Status, next.Conversation})
			require.Equal(t, "cancelled", f.owner.callMCP(version, "cancel_task", "task_id", next.TaskID).Status)
		})
	}
}

func TestAnMCPClientIsToldWhereToSignIn(t *testing.T) {
	f := setUp(t, withIssuer(newIssuer(t)))
	path := "/v1/mcp/" + f.agent.Name
	require.Equal(t, `Bearer resource_metadata="`+f.url+"/.well-known/oauth-protected-resource"+path+`"`, f.nobody.post(path, "{}").is(401).header.Get("WWW-Authenticate"))
	require.Contains(t, f.nobody.get("/.well-known/oauth-protected-resource"+path).is(200).body, encode([]string{f.options.OIDC.Issuer}))
}

func TestAnMCPClientLearnsItsTasksIDWhenTheGatewayStops(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Descriptions = map[string]string{f.agent.Name: "Pays the bills."} })
	reported := make(chan taskReport, 1)
	go func() {
		defer close(reported)
		reported <- f.owner.callMCP("2026-07-28", "start_task", "message", "hang", "wait_seconds", 90)
	}()
	f.eventually("the task is taken", func() bool {
		return strings.Contains(f.owner.get("/v1/sessions").body, `"running"`)
	})
	f.gateway.EndStreams()
	task := <-reported
	require.Equal(t, "working", task.Status)
	require.NotEmpty(t, task.TaskID)
}
