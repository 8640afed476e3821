package bench_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
)

// floor holds the same model and tool as the agent, each as a plain activity.
type floor struct {
	agent *agents.Agent
	// ended stands in for any way of telling the caller, which thus costs the floor nothing.
	ended chan string
}

func (f *floor) CallModel(ctx context.Context, messages []agents.ModelMessage) (*agents.ModelReply, error) {
	return f.agent.Model.Complete(ctx, &agents.ModelRequest{Messages: messages}, func(string) {})
}

func (f *floor) RunTool(ctx context.Context, call agents.ModelToolCall) (*agents.ToolOutput, error) {
	return f.agent.Tools[0].Call(ctx, call.Arguments)
}

func floorTurn(ctx workflow.Context, text string) (string, error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	messages := []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text(text).Content}}
	for {
		var reply agents.ModelReply
		if err := workflow.ExecuteActivity(ctx, "CallModel", messages).Get(ctx, &reply); err != nil || len(reply.ToolCalls) == 0 {
			return reply.Text, err
		}
		call := reply.ToolCalls[0]
		var output agents.ToolOutput
		if err := workflow.ExecuteActivity(ctx, "RunTool", call).Get(ctx, &output); err != nil {
			return "", err
		}
		messages = append(messages,
			agents.ModelMessage{Role: agents.RoleAssistant, ToolCalls: reply.ToolCalls},
			agents.ModelMessage{Role: agents.RoleTool, ToolCallID: call.ID, ToolID: call.ToolID, Content: output.Content})
	}
}

func (f *floor) session(ctx workflow.Context) error {
	for messages := workflow.GetSignalChannel(ctx, "message"); ; {
		var text string
		messages.Receive(ctx, &text)
		if err := workflow.ExecuteChildWorkflow(ctx, floorTurn, text).Get(ctx, &text); err != nil {
			return err
		}
		if !workflow.IsReplaying(ctx) {
			f.ended <- text
		}
	}
}

// startFloor starts a session workflow, and returns a function that runs one turn in it.
func startFloor(b *testing.B, c client.Client, agent *agents.Agent) func() {
	f, queue := &floor{agent: agent, ended: make(chan string, 1)}, "floor-"+agent.Name
	w := worker.New(c, queue, worker.Options{})
	w.RegisterWorkflow(f.session)
	w.RegisterWorkflow(floorTurn)
	w.RegisterActivity(f)
	require.NoError(b, w.Start())
	b.Cleanup(w.Stop)
	run, err := c.ExecuteWorkflow(b.Context(), client.StartWorkflowOptions{TaskQueue: queue}, f.session)
	require.NoError(b, err)
	return func() {
		require.NoError(b, c.SignalWorkflow(b.Context(), run.GetID(), "", "message", "go"))
		require.NotEmpty(b, <-f.ended)
	}
}
