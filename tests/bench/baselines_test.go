package bench_test

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
)

// baselines runs an agent's model and tool as plain activities, for the floor and the flat design.
type baselines struct {
	agent    *agents.Agent
	temporal client.Client
	queue    string
	// answers holds a channel for each of the floor's sessions.
	answers sync.Map
}

func startBaselines(t testing.TB, c client.Client, agent *agents.Agent) *baselines {
	l := &baselines{agent: agent, temporal: c, queue: rand.Text()}
	w := worker.New(c, l.queue, worker.Options{})
	w.RegisterWorkflow(l.floorSession)
	w.RegisterWorkflow(floorChild)
	w.RegisterWorkflow(l.flatSession)
	w.RegisterActivity(l.callModel)
	w.RegisterActivity(l.streamModel)
	w.RegisterActivity(l.runTool)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	return l
}

func (l *baselines) callModel(ctx context.Context, messages []agents.ModelMessage) (*agents.ModelReply, error) {
	return l.agent.Model.Complete(ctx, &agents.ModelRequest{Messages: messages}, func(string) {})
}

func (l *baselines) runTool(ctx context.Context, call agents.ModelToolCall) (*agents.ToolOutput, error) {
	return l.agent.Tools[0].Call(ctx, call.Arguments)
}

// converse adds a turn to a conversation, with one activity for each model call and each tool.
func converse(ctx workflow.Context, modelActivity string, messages *[]agents.ModelMessage, text string) (string, error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	return loop(messages, text, func(messages []agents.ModelMessage) (reply *agents.ModelReply, _ error) {
		err := workflow.ExecuteActivity(ctx, modelActivity, messages).Get(ctx, &reply)
		return reply, err
	}, func(call agents.ModelToolCall) (output *agents.ToolOutput, _ error) {
		err := workflow.ExecuteActivity(ctx, "runTool", call).Get(ctx, &output)
		return output, err
	})
}

// loop is the least that an agent does in a turn.
func loop(
	messages *[]agents.ModelMessage, text string,
	callModel func([]agents.ModelMessage) (*agents.ModelReply, error), runTool func(agents.ModelToolCall) (*agents.ToolOutput, error),
) (string, error) {
	*messages = append(*messages, agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text(text).Content})
	for {
		reply, err := callModel(*messages)
		if err != nil {
			return "", err
		}
		if len(reply.ToolCalls) == 0 {
			*messages = append(*messages, agents.ModelMessage{Role: agents.RoleAssistant, Content: agents.Text(reply.Text).Content})
			return reply.Text, nil
		}
		call := reply.ToolCalls[0]
		output, err := runTool(call)
		if err != nil {
			return "", err
		}
		*messages = append(*messages,
			agents.ModelMessage{Role: agents.RoleAssistant, ToolCalls: reply.ToolCalls},
			agents.ModelMessage{Role: agents.RoleTool, ToolCallID: call.ID, ToolID: call.ToolID, Content: output.Content})
	}
}
