package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
)

// explain puts the SDK's errors in the terms of the command line.
func (a *app) explain(err error) advisedError {
	if advised, ok := errors.AsType[advisedError](err); ok {
		return advised
	}
	if pending, ok := errors.AsType[*agents.PendingError](err); ok && pending.Ahead != nil {
		return advisedError{
			fmt.Errorf("this is stored, but an earlier answer waits for a worker too: %s", describe.Answer(*pending.Ahead)),
			"Unless that one is refused, it will count and this one will not.",
		}
	} else if ok {
		advice := "It takes effect once a worker for the agent runs and can reach the archive."
		if pending.Key != "" {
			advice = "Start a worker for the agent, then " + repeat(pending.Key) + ". It takes effect only once."
		}
		return advisedError{fmt.Errorf("session %q has stored the request, but no worker for agent %q has taken it up", pending.SessionID, pending.Agent), advice}
	}
	if unknown, ok := errors.AsType[*agents.UnconfirmedError](err); ok {
		return advisedError{
			fmt.Errorf("the request to session %q was not confirmed: %w", unknown.SessionID, unknown.Err),
			"It may have arrived. To have it take effect exactly once, " + repeat(unknown.Key) + ".",
		}
	}
	if lost, ok := errors.AsType[*agents.ObservationLostError](err); ok {
		return advisedError{lostEvents(lost), "The session is unaffected. Try again when the server is back."}
	}

	advice := ""
	switch {
	case errors.Is(err, agents.ErrSessionNotFound):
		advice = "List the sessions with: " + a.command("sessions").String()
	case errors.Is(err, agents.ErrSessionExists):
		advice = "Give another --session."
	case errors.Is(err, agents.ErrTurnNotFound):
		advice = `"perdure events" shows the turns of a session, and "perdure run" starts one.`
	case errors.Is(err, agents.ErrInvalidCursor):
		advice = `--after takes an id that "perdure events" printed, or a record's cursor, from the same session.`
	case errors.Is(err, agents.ErrNoWorker):
		advice = "Host an agent file with: " + a.command("worker").with("--agent", "FILE").String()
	case errors.Is(err, agents.ErrIdempotencyConflict):
		advice = "Give another --key, or repeat the first command exactly."
	case errors.Is(err, agents.ErrSessionTerminated):
		advice = "Start a new session with: " + a.command("run", "AGENT", "MESSAGE").String()
	case errors.Is(err, agents.ErrNotResumable):
		advice = `Only a session's latest turn can be resumed, and only if it failed or spent its budget. "perdure result" shows how it ended.`
	case errors.Is(err, agents.ErrSessionBusy):
		advice = "Nothing was applied. Try again in a moment."
	case errors.Is(err, context.Canceled):
		err = errors.New("stopped by a signal")
	}
	return advisedError{err, advice}
}

func lostEvents(lost *agents.ObservationLostError) error {
	return fmt.Errorf("lost contact with session %q: %w", lost.SessionID, lost.Err)
}

func repeat(key string) string {
	if key == "" {
		return "repeat this command"
	}
	return "repeat this command with --key " + quote(key)
}
