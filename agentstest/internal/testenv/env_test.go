package testenv

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// A bench is an environment with the workflows below, and a test's own under the type "main".
type bench struct {
	*Env
	t   *testing.T
	ctx context.Context
}

func newBench[T any](t *testing.T, main func(workflow.Context) (T, error), work func(context.Context) (string, error)) (*bench, client.WorkflowRun) {
	t.Parallel()
	env, err := Start(Config{
		Start: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), Patience: time.Minute, Logger: slog.New(slog.DiscardHandler),
		Register: func(registry worker.Registry, _ client.Client) error {
			registry.RegisterWorkflowWithOptions(main, workflow.RegisterOptions{Name: "main"})
			registry.RegisterWorkflow(echo)
			registry.RegisterWorkflow(countDown)
			if work != nil {
				registry.RegisterActivityWithOptions(work, activity.RegisterOptions{Name: "work"})
			}
			return nil
		},
	})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(func() { cancel(); _ = env.Close() })
	run, err := env.Client().ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "main", TaskQueue: "any"}, "main")
	require.NoError(t, err)
	return &bench{env, t, ctx}, run
}

func (b *bench) status(workflowID string) enumspb.WorkflowExecutionStatus {
	b.t.Helper()
	described, err := b.Client().DescribeWorkflowExecution(b.ctx, workflowID, "")
	require.NoError(b.t, err)
	return described.GetWorkflowExecutionInfo().GetStatus()
}

func (b *bench) text(run client.WorkflowRun) (text string) {
	b.t.Helper()
	require.NoError(b.t, run.Get(b.ctx, &text))
	return text
}

// echo returns its first signal. It takes a minute to end when it is cancelled.
func echo(ctx workflow.Context) (said string, err error) {
	channel := workflow.GetSignalChannel(ctx, "say")
	if err := workflow.SetQueryHandler(ctx, "echo", func(text string) (string, error) { return text, nil }); err != nil {
		return "", err
	}
	if workflow.Await(ctx, func() bool { return channel.ReceiveAsync(&said) }) == nil {
		return said, nil
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Sleep(ctx, time.Minute)
	return "", temporal.NewCanceledError("tidied up")
}

func countDown(ctx workflow.Context, n int) (string, error) {
	if n > 0 {
		return "", workflow.NewContinueAsNewError(ctx, countDown, n-1)
	}
	return "zero", nil
}

func child(ctx workflow.Context, id string, policy enumspb.ParentClosePolicy) workflow.ChildWorkflowFuture {
	return workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: id, ParentClosePolicy: policy}), echo)
}

func doWork(ctx workflow.Context, options workflow.ActivityOptions) (result string, err error) {
	options.StartToCloseTimeout = time.Hour
	err = workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, options), "work").Get(ctx, &result)
	return result, err
}

func TestChildrenFollowTheirClosePolicy(t *testing.T) {
	b, _ := newBench(t, func(ctx workflow.Context) (string, error) {
		child(ctx, "abandoned", enumspb.PARENT_CLOSE_POLICY_ABANDON)
		child(ctx, "cancelled", enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL)
		child(ctx, "terminated", enumspb.PARENT_CLOSE_POLICY_UNSPECIFIED)
		return "", nil
	}, nil)
	require.NoError(t, b.Skip(time.Hour))
	assert.Equal(t, enumspb.WORKFLOW_EXECUTION_STATUS_CANCELED, b.status("cancelled"))
	assert.Equal(t, enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED, b.status("terminated"))

	answer, err := b.Client().QueryWorkflow(b.ctx, "abandoned", "", "echo", "asked")
	require.NoError(t, err)
	var text string
	require.NoError(t, answer.Get(&text))
	assert.Equal(t, "asked", text)
	require.NoError(t, b.Client().SignalWorkflow(b.ctx, "abandoned", "", "say", "still here"))
	assert.Equal(t, "still here", b.text(b.Client().GetWorkflow(b.ctx, "abandoned", "")))
	assert.NoError(t, b.Close())
}

func TestWorkflowsSignalAndCancelEachOtherByID(t *testing.T) {
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		signalled, cancelled := child(ctx, "a", enumspb.PARENT_CLOSE_POLICY_ABANDON), child(ctx, "b", enumspb.PARENT_CLOSE_POLICY_ABANDON)
		assert.True(t, temporal.IsWorkflowExecutionAlreadyStartedError(child(ctx, "a", 0).GetChildWorkflowExecution().Get(ctx, nil)))
		assert.NoError(t, workflow.SignalExternalWorkflow(ctx, "a", "", "say", "hello").Get(ctx, nil))
		assert.NoError(t, workflow.RequestCancelExternalWorkflow(ctx, "b", "").Get(ctx, nil))

		var said, details string
		workflow.NewSelector(ctx).AddFuture(signalled, func(f workflow.Future) { assert.NoError(t, f.Get(ctx, &said)) }).Select(ctx)
		if ended, ok := errors.AsType[*temporal.CanceledError](cancelled.Get(ctx, nil)); ok {
			assert.NoError(t, ended.Details(&details))
		}
		for _, id := range []string{"a", "unknown"} {
			assert.IsType(t, &temporal.UnknownExternalWorkflowExecutionError{}, workflow.SignalExternalWorkflow(ctx, id, "", "say", "").Get(ctx, nil))
			assert.IsType(t, &temporal.UnknownExternalWorkflowExecutionError{}, workflow.RequestCancelExternalWorkflow(ctx, id, "").Get(ctx, nil))
		}
		return fmt.Sprint(said, ", ", details, " at ", workflow.Now(ctx).Format(time.TimeOnly)), nil
	}, nil)
	require.NoError(t, b.Skip(time.Hour))
	assert.Equal(t, "hello, tidied up at 00:01:00", b.text(run))
}

func TestAnActivityFetchesAChildsEnding(t *testing.T) {
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		options := workflow.ChildWorkflowOptions{WorkflowID: "counter", ParentClosePolicy: enumspb.PARENT_CLOSE_POLICY_ABANDON}
		if err := workflow.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), countDown, 3).Get(ctx, nil); err != nil {
			return "", err
		}
		return doWork(ctx, workflow.ActivityOptions{})
	}, func(ctx context.Context) (result string, err error) {
		described, err := activity.GetClient(ctx).DescribeWorkflowExecution(ctx, "counter", "")
		if err == nil {
			err = activity.GetClient(ctx).GetWorkflow(ctx, "counter", "").Get(ctx, &result)
		}
		return fmt.Sprint(described.GetWorkflowExecutionInfo().GetStatus(), " with ", result), err
	})
	assert.Equal(t, "Completed with zero", b.text(run))

	run, err := b.Client().ExecuteWorkflow(b.ctx, client.StartWorkflowOptions{TaskQueue: "any"}, countDown, 3)
	require.NoError(t, err)
	assert.Equal(t, "zero", b.text(run))
}

func TestAnActivityThatKeepsFailingWaitsOnTheClock(t *testing.T) {
	var attempt atomic.Int32
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		return doWork(ctx, workflow.ActivityOptions{RetryPolicy: &temporal.RetryPolicy{MaximumInterval: time.Minute, NonRetryableErrorTypes: []string{"final"}}})
	}, func(ctx context.Context) (string, error) {
		if attempt.Store(activity.GetInfo(ctx).Attempt); attempt.Load() == 20 {
			return "", temporal.NewApplicationError("no use", "final")
		}
		return "", errors.New("not yet")
	})
	require.NoError(t, b.Skip(0))
	assert.EqualValues(t, promptAttempts, attempt.Load())
	require.NoError(t, b.Skip((16+32+60)*time.Second))
	assert.EqualValues(t, promptAttempts+3, attempt.Load())
	require.NoError(t, b.Skip(time.Hour))
	assert.ErrorContains(t, run.Get(b.ctx, nil), "no use")
	assert.EqualValues(t, 20, attempt.Load())
}

func TestACancelledActivityIsAwaitedOnlyOnRequest(t *testing.T) {
	for waits, want := range map[bool]string{true: "finished anyway <nil>", false: " canceled"} {
		t.Run(fmt.Sprint(waits), func(t *testing.T) {
			b, run := newBench(t, func(ctx workflow.Context) (string, error) {
				result, err := doWork(ctx, workflow.ActivityOptions{WaitForCancellation: waits})
				return fmt.Sprint(result, " ", err), nil
			}, func(ctx context.Context) (string, error) {
				_ = Sleep(ctx, time.Hour)
				return "finished anyway", nil
			})
			require.NoError(t, b.Skip(0))
			require.NoError(t, b.Client().CancelWorkflow(b.ctx, "main", ""))
			assert.Equal(t, want, b.text(run))
		})
	}
}

func TestALocalActivitySleepsOnTheClock(t *testing.T) {
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: 2 * time.Hour})
		err := workflow.ExecuteLocalActivity(ctx, func(ctx context.Context) error { return Sleep(ctx, time.Hour) }).Get(ctx, nil)
		return workflow.Now(ctx).Format(time.TimeOnly), err
	}, nil)
	require.NoError(t, b.Skip(3*time.Hour))
	assert.Equal(t, "01:00:00", b.text(run))
}

func TestAWorkflowTimesOutOnTheClock(t *testing.T) {
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		err := workflow.ExecuteChildWorkflow(workflow.WithWorkflowRunTimeout(ctx, time.Hour), echo).Get(ctx, nil)
		return fmt.Sprint(temporal.IsTimeoutError(err), " at ", workflow.Now(ctx).Format(time.TimeOnly)), nil
	}, nil)
	require.NoError(t, b.Skip(2*time.Hour))
	assert.Equal(t, "true at 01:00:00", b.text(run))
}

func TestMoreWorkflowsWakeAtOnceThanTheSDKCanQueue(t *testing.T) {
	const sleepers = 1100
	var woken atomic.Int32
	b, _ := newBench(t, func(ctx workflow.Context) (string, error) {
		if err := workflow.Sleep(ctx, time.Hour); err != nil {
			return "", err
		}
		return doWork(ctx, workflow.ActivityOptions{})
	}, func(context.Context) (string, error) { woken.Add(1); return "", nil })
	for range sleepers - 1 {
		_, err := b.Client().ExecuteWorkflow(b.ctx, client.StartWorkflowOptions{TaskQueue: "any"}, "main")
		require.NoError(t, err)
	}
	require.NoError(t, b.Skip(time.Hour))
	assert.EqualValues(t, sleepers, woken.Load())
}

func TestFaultsAreNamedAndEndNoProcess(t *testing.T) {
	b, run := newBench(t, func(workflow.Context) (string, error) { panic("a bug") }, nil)
	assert.ErrorContains(t, run.Get(b.ctx, nil), "a bug")

	options := client.StartWorkflowOptions{TaskQueue: "any"}
	run, err := b.Client().ExecuteWorkflow(b.ctx, options, "Absent")
	require.NoError(t, err)
	assert.ErrorContains(t, run.Get(b.ctx, nil), `no workflow "Absent"`)
	run, err = b.Client().ExecuteWorkflow(b.ctx, options, "countDown", "not a number")
	require.NoError(t, err)
	assert.ErrorContains(t, run.Get(b.ctx, nil), "unable to decode")
	run, err = b.Client().SignalWithStartWorkflow(b.ctx, "echo", "say", "at once", options, echo)
	require.NoError(t, err)
	assert.Equal(t, "at once", b.text(run))
	_, err = b.Client().UpdateWorkflow(b.ctx, client.UpdateWorkflowOptions{WorkflowID: "echo", UpdateName: "any", WaitForStage: client.WorkflowUpdateStageAccepted})
	assert.ErrorContains(t, err, "does not serve UpdateWorkflowExecution")

	assert.EqualError(t, b.Close(), `workflow "main" panicked: a bug`)
}

func TestAnActivityThatIsNotRegisteredIsNamed(t *testing.T) {
	b, run := newBench(t, func(ctx workflow.Context) (string, error) {
		return "", workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Hour), "absent").Get(ctx, nil)
	}, func(context.Context) (string, error) { return "", nil })
	assert.ErrorContains(t, run.Get(b.ctx, nil), "unable to find activityType=absent")
}
