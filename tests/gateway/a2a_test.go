package gateway_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/stretchr/testify/require"
	"golang.org/x/oauth2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func (c *caller) httpClient() *http.Client {
	return oauth2.NewClient(c.f.ctx, oauth2.StaticTokenSource(&oauth2.Token{AccessToken: c.token}))
}

// A peer is the official A2A client, which has found the agent by its card.
type peer struct {
	*fixture
	*a2aclient.Client
}

func (c *caller) peer() peer {
	card, err := agentcard.DefaultResolver.Resolve(c.f.ctx, c.f.url+"/v1/a2a/"+c.f.agent.Name+"/.well-known/agent-card.json")
	require.NoError(c.f, err)
	client, err := a2aclient.NewFromCard(c.f.ctx, card, a2aclient.WithJSONRPCTransport(c.httpClient()))
	require.NoError(c.f, err)
	return peer{c.f, client}
}

func saying(text string) *a2a.Message {
	return a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))
}

func telling(task *a2a.Task, part *a2a.Part) *a2a.Message {
	return a2a.NewMessageForTask(a2a.MessageRoleUser, task, part)
}

func data(text string) *a2a.Part { return a2a.NewDataPart(json.RawMessage(text)) }

func (p peer) send(message *a2a.Message, want a2a.TaskState) *a2a.Task {
	p.Helper()
	result, err := p.SendMessage(p.ctx, &a2a.SendMessageRequest{Message: message})
	require.NoError(p, err)
	task := rig.As[*a2a.Task](p, result)
	require.Equal(p, want, task.Status.State, encode(task))
	return task
}

func (p peer) refuses(message *a2a.Message, want error) {
	p.Helper()
	_, err := p.SendMessage(p.ctx, &a2a.SendMessageRequest{Message: message})
	require.ErrorIs(p, err, want)
}

func replyOf(task *a2a.Task) string { return task.Artifacts[0].Parts[0].Text() }

func TestA2AMapsContextsTasksAndMessageIDs(t *testing.T) {
	f := setUp(t)
	p, first := f.owner.peer(), a2a.NewMessage(a2a.MessageRoleUser, data(`{"order":9007199254740993}`))
	task := p.send(first, a2a.TaskStateCompleted)
	require.Equal(t, `echo: {"order":9007199254740993}`, replyOf(task))
	require.Equal(t, task.ID, p.send(first, a2a.TaskStateCompleted).ID)
	require.Equal(t, f.owner.name, decode[agents.SessionInfo](f.owner.get("/v1/sessions/"+task.ContextID)).Owner)
	p.refuses(telling(task, a2a.NewTextPart("more")), a2a.ErrUnsupportedOperation)

	next := saying("hang")
	next.ContextID = task.ContextID
	sent, err := p.SendMessage(f.ctx, &a2a.SendMessageRequest{Message: next, Config: &a2a.SendMessageConfig{ReturnImmediately: true}})
	require.NoError(t, err)
	hanging := rig.As[*a2a.Task](t, sent)
	require.Equal(t, a2a.TaskStateWorking, hanging.Status.State)

	stranger := f.stranger.peer()
	_, err = stranger.CancelTask(f.ctx, &a2a.CancelTaskRequest{ID: hanging.ID})
	require.ErrorIs(t, err, a2a.ErrTaskNotFound)
	require.NotEqual(t, task.ID, stranger.send(first, a2a.TaskStateCompleted).ID)

	cancelled, err := p.CancelTask(f.ctx, &a2a.CancelTaskRequest{ID: hanging.ID})
	require.NoError(t, err)
	require.Equal(t, a2a.TaskStateCanceled, cancelled.Status.State)
	_, err = p.CancelTask(f.ctx, &a2a.CancelTaskRequest{ID: task.ID})
	require.ErrorIs(t, err, a2a.ErrTaskNotCancelable)
	listed, err := p.ListTasks(f.ctx, &a2a.ListTasksRequest{ContextID: task.ContextID, PageSize: 1})
	require.NoError(t, err)
	require.Equal(t, []any{2, hanging.ID, "1"}, []any{listed.TotalSize, listed.Tasks[0].ID, listed.NextPageToken})
}

func TestA2AWaitsOnAPersonAsInputRequired(t *testing.T) {
	f := setUp(t, keepingTime)
	p := f.owner.peer()
	task := p.send(saying(`call agents.ask_user {"question":"Which?"}; agents.ask_user {"question":"Why?"}; pay {"amount":5}`), a2a.TaskStateInputRequired)
	require.Contains(t, task.Status.Message.Parts[0].Text(), "Which?")
	red := telling(task, a2a.NewTextPart("red"))
	p.send(red, a2a.TaskStateInputRequired)
	require.Contains(t, p.send(red, a2a.TaskStateInputRequired).Status.Message.Parts[0].Text(), "Why?", "a repeat must not answer the next question")
	p.send(telling(task, a2a.NewTextPart("because")), a2a.TaskStateInputRequired)

	p.refuses(telling(task, data(`{"callback_id":"approval-1-1-3","decision":"allow","argument":{"amount":1}}`)), a2a.ErrInvalidParams)
	allow := telling(task, data(`{"callback_id":"approval-1-1-3","decision":"allow"}`))
	require.Equal(t, "saw: red | because | paid ", replyOf(p.send(allow, a2a.TaskStateCompleted)))
	p.send(allow, a2a.TaskStateCompleted)
	p.refuses(telling(task, data(`{"callback_id":"approval-1-1-3","decision":"deny"}`)), a2a.ErrInvalidParams)
	require.Len(t, f.payments(), 1)
}

func TestA2AStreamsAndASubscriberOutlastsAnApproval(t *testing.T) {
	f := setUp(t, forTreasurer)
	p := f.owner.peer()
	streamed := rig.Collect(t, p.SendStreamingMessage(f.ctx, &a2a.SendMessageRequest{Message: saying(payFive)}))
	task := rig.As[*a2a.Task](t, streamed[0])
	require.Equal(t, a2a.TaskStateInputRequired, rig.As[*a2a.TaskStatusUpdateEvent](t, streamed[len(streamed)-1]).Status.State)
	p.refuses(telling(task, data(`{"callback_id":"approval-1-1-1","decision":"allow","by":`+encode(f.treasurer.name)+`}`)), a2a.ErrUnauthorized)

	var reply string
	var states []a2a.TaskState
	for event, err := range p.SubscribeToTask(f.ctx, &a2a.SubscribeToTaskRequest{ID: task.ID}) {
		require.NoError(t, err)
		switch e := event.(type) {
		case *a2a.Task:
			f.treasurer.post("/v1/sessions/"+task.ContextID+"/callbacks/approval-1-1-1/answer", `{"decision":"allow"}`).is(http.StatusOK)
		case *a2a.TaskStatusUpdateEvent:
			states = append(states, e.Status.State)
		case *a2a.TaskArtifactUpdateEvent:
			if !e.Append {
				reply = ""
			}
			reply += e.Artifact.Parts[0].Text()
		}
	}
	require.Equal(t, []a2a.TaskState{a2a.TaskStateWorking, a2a.TaskStateCompleted}, states)
	require.Equal(t, "saw: paid supplier", reply)
}
