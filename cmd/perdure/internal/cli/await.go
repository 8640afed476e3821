package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

// await waits for a turn and shows it. Its error is the record's exit status, if it has a record.
func (a *app) await(ctx context.Context, turn *starter.Turn, options starter.ResultOptions) error {
	view := newTurnView(a.out, a.log, a.out.terminal)
	if options.OnEvent = view.showPause; !a.json && (a.out.terminal || a.log.terminal) {
		options.OnEvent = view.show
	}
	record, err := turn.Result(ctx, &options)
	a.out.endLine()

	resume := a.resultOf(turn.Session().ID(), turn.ID())
	lost, isLost := errors.AsType[*agents.ObservationLostError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		if !view.writing() {
			a.log.leaveEcho()
		}
		a.log.linef("Stopped waiting. The turn goes on.")
		a.log.linef("  Wait again:  %s", resume)
		a.log.linef("  Stop it:     %s", a.command("interrupt", turn.Session().ID()).with("--turn", turn.ID()))
		return exitRunning
	case isLost:
		return advisedError{lostEvents(lost), "The turn is unaffected. When the server is back, wait again with: " + resume.String()}
	case err != nil:
		return err
	}
	return a.showRecord(record, view)
}

// showRecord prints what the view has not, and returns the record's exit status.
func (a *app) showRecord(record agents.Record, view *turnView) error {
	blocked, isBlocked := record.(*agents.Blocked)
	_, isRunning := record.(*agents.Running)
	switch {
	case a.json:
		writeJSON(a.out, record)
	case isBlocked:
		if a.out.terminal {
			a.out.linef("")
		}
		a.showCallbacks(blocked.Callbacks)
	case !view.streams && structured(record) != "":
		a.out.linef("%s", structured(record))
	case !isRunning:
		view.finish(record.Info().Text)
	}
	if doubts := record.Info().Doubts; !isBlocked && !a.json && len(doubts) > 0 {
		a.log.linef("It is unknown whether %s happened. Later calls are held until you settle that; see: %s", doubts[0].Tool.ID, a.command("approvals"))
	}
	if status := a.conclude(record); status != exitDone {
		return status
	}
	return nil
}

// structured returns a turn's output if that is more than its text, which may have a code fence around it.
func structured(record agents.Record) string {
	completed, ok := record.(*agents.Completed)
	var compact bytes.Buffer
	if !ok || json.Compact(&compact, completed.Output) != nil || bytes.HasPrefix(compact.Bytes(), []byte(`"`)) {
		return ""
	}
	return safe.JSON(compact.String())
}

// conclude says how the turn stands, unless it simply completed, and what to do next.
func (a *app) conclude(record agents.Record) exitStatus {
	resume := a.resultOf(record.Info().SessionID, record.Info().TurnID)
	switch r := record.(type) {
	case *agents.Completed:
		if r.StopReason != "" || r.InvalidOutput != nil {
			a.log.linef("The turn %s.", describe.End(r))
		}
		if r.StopReason == agents.StopBudgetLimit && signals.RootOf(r.SessionID) == r.SessionID {
			a.log.linef("Carry on from there with: %s", a.command("resume", r.SessionID))
			a.log.linef("If it was the session's budget in money, add --raise DOLLARS.")
		}
		return exitDone
	case *agents.Blocked:
		a.log.linef("")
		a.log.linef("The turn is blocked. Once you have answered, see how it goes on with:")
		a.log.linef("  %s", resume)
		return exitBlocked
	case *agents.Running:
		for _, wait := range r.Waits {
			a.log.linef("Now: %s", describe.Wait(wait))
		}
		if resume = resume.with("--after", string(r.Cursor)); r.Dormant {
			a.showDormant(r, resume)
		} else {
			a.log.linef("The turn is still running. Wait again with:")
			a.log.linef("  %s", resume)
		}
		return exitRunning
	case *agents.Interrupted:
		a.log.linef("The turn was stopped: %s.", r.Cause)
		return exitInterrupted
	case *agents.Failed:
		a.log.linef("perdure: the turn failed with %s: %s", r.Error.Code, r.Error.Message)
		if r.Error.Code != agents.CodeSessionFailed && signals.RootOf(r.SessionID) == r.SessionID {
			a.log.linef("Once the cause is gone, carry on from there with: %s", a.command("resume", r.SessionID))
		}
	case *agents.UnknownRecord:
		a.log.linef("perdure: the turn ended as %q, which this release does not know; upgrade perdure", r.Outcome)
	}
	return exitFailed
}

func (a *app) showDormant(r *agents.Running, resume commandLine) {
	root := signals.RootOf(r.SessionID)
	a.log.linef("The turn goes on by itself, and holds no worker until then.")
	for _, wait := range r.Waits {
		if wait.Kind == agents.WaitEvent {
			a.log.linef("  Send the event:  %s", a.command("event", root, wait.Names[0]).with("--subject", wait.Key))
		}
	}
	a.log.linef("  Wake it now:     %s", a.command("wake", root))
	a.log.linef("  Wait for it:     %s", resume)
}
