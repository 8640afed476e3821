package operations_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const mark = "XyzzyMarked"

type silence struct{}

func (silence) Notify(context.Context, agents.Notification) error { return nil }

// doEverything has a session start each kind of activity, timer and child, with the mark in all that users and models write.
func (d *desk) doEverything() {
	puppet := d.agent.Model
	d.agent.Notifiers = []agents.Notifier{silence{}}
	d.agent.Hooks = []agents.Hook{{Name: "watch", PostToolCall: func(context.Context, *agents.HookedResult) error { return nil }}}
	d.agent.Subagents = []*agents.Agent{{Name: "payer", Description: "Pays.", Instructions: "Pay.", Model: puppet}}
	d.agent.Model = agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		switch agents.JoinText(req.Messages[len(req.Messages)-1].Content) {
		case "delegate":
			task, _ := json.Marshal(`call pay {"to":"` + mark + `","amount":1}`)
			return agentstest.CallTool(agents.SpawnTool, `{"agent":"payer","task":`+string(task)+`}`)
		case "fail":
			return agentstest.Reply{Status: 400, ErrorMessage: mark}
		}
		return rig.Puppet(ctx, req)
	})
	d.host()
	session, err := d.Client().StartSession(d.ctx, d.agent.Name, &starter.SessionOptions{Title: mark, Owner: mark, IdempotencyKey: mark + d.agent.Name})
	require.NoError(d, err)
	for i, text := range []string{mark, "delegate", "call " + mark + " {}", "call page" + mark + " {}", "fail"} {
		message := agents.Text(text)
		message.ClientTools = []agents.ToolSpec{{ID: "client.page" + mark, InputSchema: json.RawMessage(`{"type":"object"}`)}}
		_, err := session.Run(d.ctx, message, &starter.RunOptions{
			IdempotencyKey: fmt.Sprint(mark, i),
			Handlers: starter.Handlers{
				agents.CallbackClientTool: func(context.Context, agents.Callback) (agents.Answer, error) { return agents.ToolResult(mark), nil },
				agents.CallbackApproval: func(context.Context, agents.Callback) (agents.Answer, error) {
					return agents.Answer{Decision: agents.DecisionAllow, By: "treasurer", Reason: mark, Arguments: json.RawMessage(`{"to":"` + mark + `","amount":2}`)}, nil
				},
			},
		})
		require.NoError(d, err)
	}
	require.EqualValues(d, 1, d.paid.Load())
	require.NoError(d, session.Cancel(d.ctx, nil))
}

// stored returns what Temporal has of the agent's workflows, undecoded: their rows in a list, and their events.
func (d *desk) stored() (rows *workflowservice.ListWorkflowExecutionsResponse, events []*historypb.HistoryEvent) {
	// Two sessions, six turns, and the notifications of two callbacks that open and close.
	const workflows = 2 + 6 + 4
	require.EventuallyWithT(d, func(t *assert.CollectT) {
		var err error
		rows, err = d.Temporal().ListWorkflow(d.ctx, &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("PerdureAgent=%q AND ExecutionStatus!='Running'", d.agent.Name),
		})
		require.NoError(t, err)
		require.Len(t, rows.GetExecutions(), workflows)
	}, patience, 200*time.Millisecond)
	for _, row := range rows.GetExecutions() {
		for history := d.Temporal().GetWorkflowHistory(d.ctx, row.GetExecution().GetWorkflowId(), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); history.HasNext(); {
			event, err := history.Next()
			require.NoError(d, err)
			events = append(events, event)
		}
	}
	return rows, events
}

// Rules: U2.
func TestEveryActivityTimerMarkerAndChildHasASummary(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.doEverything()
	_, events := d.stored()
	kinds, summaries := map[enumspb.EventType]bool{}, map[string]bool{}
	for _, event := range events {
		switch event.GetEventType() {
		case enumspb.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED, enumspb.EVENT_TYPE_TIMER_STARTED, enumspb.EVENT_TYPE_MARKER_RECORDED, enumspb.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED:
			var summary string
			require.NoError(t, converter.GetDefaultDataConverter().FromPayload(event.GetUserMetadata().GetSummary(), &summary))
			require.Regexp(t, `^\S[^\n]{0,199}$`, summary, "%v", event)
			kinds[event.GetEventType()], summaries[summary] = true, true
		}
	}
	require.Len(t, kinds, 4)
	t.Log(strings.Join(slices.Sorted(maps.Keys(summaries)), "\n"))
}

// Rules: D8.
func TestWithAKeyIdsSummariesAndSearchAttributesTellNothing(t *testing.T) {
	t.Parallel()
	readable := func(d *desk) (places []string) {
		d.doEverything()
		rows, events := d.stored()
		look := func(place string, message proto.Message) {
			data, err := proto.Marshal(message)
			require.NoError(t, err)
			if strings.Contains(string(data), mark) && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
		look("list", rows)
		for _, event := range events {
			look("summary", event.GetUserMetadata())
			look("history", event)
		}
		return places
	}
	require.ElementsMatch(t, []string{"list", "summary", "history"}, readable(newDesk(t)), "without a key, the search must find the mark")

	// An archive that has seen a key serves nobody without it.
	own, err := serve(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(own.Kill)
	d := newDesk(t)
	d.options.DataDir = own.data
	d.options.Keys, err = encryption.ParseKeys(encryption.NewKey())
	require.NoError(t, err)
	require.Empty(t, readable(d))
}
