package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents/activities"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// runFiring stays open for as long as its turn is active, which is how Temporal knows to skip the next. It ends as the turn did.
func (h host) runFiring(ctx workflow.Context) (*schedule.Fired, error) {
	firing, ok := schedule.FiringOf(workflow.GetInfo(ctx).WorkflowExecution.ID)
	if !ok {
		return nil, errors.New("this workflow is started only by a schedule")
	}
	l := newLoop(ctx, h.recordTuning(ctx))
	l.ctx = ctx // an operator may cancel it, which leaves its turn alone
	workflow.SetCurrentDetails(ctx, "Beginning a turn. A standing session that is busy is waited for.")
	fired, err := result[schedule.Fired](l, onAnyWorker(l, "Begin the turn", activities.Fire, firing)())
	if err == nil {
		err = workflow.UpsertMemo(ctx, map[string]any{signals.SessionMemo: fired})
	}
	if err != nil {
		return nil, err
	} else if fired.Refusal != "" {
		return nil, temporal.NewNonRetryableApplicationError("no turn was begun: "+fired.Refusal, signals.RefusedStart, nil)
	}
	workflow.SetCurrentDetails(ctx, "The memo names the session and the turn that this firing began.")
	// The session tells of the end, unless it is terminated. The first look is for a turn that an earlier firing began.
	ended := workflow.GetSignalChannel(ctx, turn.EndedSignal)
	for gap := time.Minute; !fired.Overlap; gap = min(2*gap, 6*time.Hour) {
		end, err := result[activities.FiringEnd](l, onAnyWorker(l, "See whether the turn has ended", activities.CheckFiring, fired)())
		switch {
		case err != nil:
			return nil, err
		case end.Code != "":
			return nil, temporal.NewNonRetryableApplicationError(fmt.Sprintf("%s of session %q failed", fired.TurnID, fired.SessionID), string(end.Code), nil)
		case end.Ended:
			return &fired, nil
		}
		options := workflow.AwaitOptions{Timeout: gap, TimerOptions: workflow.TimerOptions{Summary: "Wait for the turn"}}
		if _, err := workflow.AwaitWithOptions(ctx, options, func() bool { return ended.Len() > 0 }); err != nil {
			return nil, err
		}
		ended.ReceiveAsync(nil)
	}
	return &fired, nil
}
