package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// An exitStatus is part of the interface that scripts depend on. A command
// returns one as its error when it has already said all there is to say.
type exitStatus int

const (
	exitDone exitStatus = iota
	exitFailed
	exitUsage
	exitBlocked
	exitBusy
	exitRunning
	exitInterrupted
	exitDiffers
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// A usageError is a mistake in the command line itself.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An advisedError comes with the next step to take.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

// report prints a command's error with the next step, and returns the exit status.
func (a *app) report(cmd *cobra.Command, err error) exitStatus {
	if a.out.err != nil {
		err = fmt.Errorf("writing the result: %w", a.out.err)
	}
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if busy, ok := errors.AsType[*starter.BusyError](err); ok {
		a.reportBusy(busy)
		return exitBusy
	}
	_, misused := errors.AsType[usageError](err)
	if misused && !a.parsed {
		// Only cobra's own suggestions take more than a line.
		message, suggestions, found := strings.Cut(err.Error(), "\n\nDid you mean this?\n")
		if found {
			err = fmt.Errorf("%s; did you mean %s?", message, strings.Join(strings.Fields(suggestions), " or "))
		}
	}
	if errors.Is(err, context.Canceled) {
		a.log.leaveEcho()
	}
	explained := a.explain(err)
	for _, cause := range causes(explained.error) {
		a.log.linef("perdure: %s", cause)
	}
	if misused || errors.Is(err, agents.ErrInvalidArgument) {
		a.log.linef("See: %s --help", cmd.CommandPath())
		return exitUsage
	}
	if explained.advice != "" {
		a.log.linef("%s", explained.advice)
	}
	return exitFailed
}

// causes splits what errors.Join put together. Any other newline in an error
// is escaped, so that its text cannot pass for a line of ours.
func causes(err error) []string {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok || errors.Join(joined.Unwrap()...).Error() != err.Error() {
		return []string{err.Error()}
	}
	var all []string
	for _, part := range joined.Unwrap() {
		all = append(all, causes(part)...)
	}
	return all
}

func (a *app) reportBusy(busy *starter.BusyError) {
	if a.json {
		writeJSON(a.out, struct {
			Type         string `json:"type"`
			SessionID    string `json:"session_id"`
			ActiveTurnID string `json:"active_turn_id"`
		}{"busy", busy.SessionID, busy.ActiveTurnID})
	}
	a.log.linef("Session %s is busy with %s, so nothing was started.", busy.SessionID, busy.ActiveTurnID)
	a.log.linef("  Wait for it:  %s", a.resultOf(busy.SessionID, busy.ActiveTurnID))
	a.log.linef("  Add to it:    %s", a.command("send", busy.SessionID, "MESSAGE"))
	a.log.linef("  Stop it:      %s", a.command("interrupt", busy.SessionID))
}
