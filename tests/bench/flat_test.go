package bench_test

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
)

// The flat design is one workflow that holds the conversation, passes it whole
// to each model call, and is signalled the tokens in batches. A message is an
// update, which is the quickest way to an answer.

const tokenBatch = 100 * time.Millisecond

func (l *baselines) flatSession(ctx workflow.Context, messages []agents.ModelMessage) error {
	var streamed []string
	turning := workflow.NewMutex(ctx)
	err := errors.Join(
		workflow.SetQueryHandler(ctx, "tokens", func(from int) ([]string, error) { return streamed[min(from, len(streamed)):], nil }),
		workflow.SetUpdateHandler(ctx, "message", func(ctx workflow.Context, text string) (string, error) {
			if err := turning.Lock(ctx); err != nil {
				return "", err
			}
			defer turning.Unlock()
			if streamed = nil; l.agent.ContextTurns == 1 {
				messages = nil
			}
			return converse(ctx, "streamModel", &messages, text)
		}))
	if err != nil {
		return err
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for tokens := workflow.GetSignalChannel(ctx, "tokens"); ; {
			var batch string
			tokens.Receive(ctx, &batch)
			streamed = append(streamed, batch)
		}
	})
	if err := workflow.Await(ctx, func() bool {
		return workflow.GetInfo(ctx).GetContinueAsNewSuggested() && workflow.AllHandlersFinished(ctx)
	}); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, l.flatSession, messages)
}

// streamModel leaves the last batch to the reply, which has all the text. So an instant model costs no signal.
func (l *baselines) streamModel(ctx context.Context, messages []agents.ModelMessage) (*agents.ModelReply, error) {
	var batch strings.Builder
	var failed error
	session, sent := activity.GetInfo(ctx).WorkflowExecution.ID, time.Now()
	reply, err := l.agent.Model.Complete(ctx, &agents.ModelRequest{Messages: messages}, func(text string) {
		if batch.WriteString(text); time.Since(sent) >= tokenBatch {
			failed = errors.Join(failed, l.temporal.SignalWorkflow(ctx, session, "", "tokens", batch.String()))
			batch.Reset()
			sent = time.Now()
		}
	})
	return reply, errors.Join(err, failed)
}

func (a *arena) flatTurn() (_ turn, workflowID string) {
	run, err := a.temporal.ExecuteWorkflow(a.Context(), client.StartWorkflowOptions{TaskQueue: a.queue}, a.flatSession, nil)
	require.NoError(a, err)
	return func() error {
		update, err := a.temporal.UpdateWorkflow(a.Context(), client.UpdateWorkflowOptions{
			WorkflowID: run.GetID(), UpdateName: "message", Args: []any{"go"}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		if err != nil {
			return err
		}
		return update.Get(a.Context(), new(string))
	}, run.GetID()
}
