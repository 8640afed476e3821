package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
)

// describeEvent returns "" for an event that only foretells part of a later one.
func describeEvent(event agents.Event) string {
	switch e := event.(type) {
	case *agents.TurnStarted:
		return "turn started"
	case *agents.TurnUpdated:
		return "turn " + string(e.Status)
	case *agents.TurnEnded:
		return "turn " + describeEnd(e.State)
	case *agents.EntryCompleted:
		return describeEntry(e.Entry)
	case *agents.CallbackOpened:
		return fmt.Sprintf("%s opened: %s %s", e.Callback.ID, e.Callback.Title, safeJSON(string(e.Callback.Input)))
	case *agents.CallbackResolved:
		return e.CallbackID + " " + describeResolution(e.Resolution, e.Answer)
	case *agents.SessionUpdated:
		return "session " + describeStatus(e.Status, e.Termination)
	case *agents.Notice:
		return fmt.Sprintf("%s: %s", e.Level, e.Message)
	case *agents.UnknownEvent:
		return fmt.Sprintf("%s: %s", e.Kind, e.Raw)
	}
	return ""
}

func describeEntry(entry agents.Entry) string {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Incomplete {
			return fmt.Sprintf("%s (cut short): %s", e.Role, describeContent(e.Content))
		}
		return fmt.Sprintf("%s: %s", e.Role, describeContent(e.Content))
	case *agents.ContextMessage:
		return "context: " + e.Text
	case *agents.ReasoningEntry:
		return "reasoning: " + e.Text
	case *agents.ToolCallEntry:
		return fmt.Sprintf("call %s: %s", e.Name, e.Arguments)
	case *agents.ToolResultEntry:
		return fmt.Sprintf("result %s: %s", e.Name, describeResult(e))
	case *agents.SnapshotEntry:
		return fmt.Sprintf("snapshot: %s", e.Data)
	case *agents.UnknownEntry:
		return fmt.Sprintf("%s: %s", e.Type, e.Raw)
	}
	return "entry " + entry.Info().ID
}

func describeContent(content []agents.Block) string {
	var parts []string
	for _, block := range content {
		parts = append(parts, cmp.Or(block.Text, "["+string(block.Type)+"]"))
	}
	return strings.Join(parts, " ")
}

func describeResult(result *agents.ToolResultEntry) string {
	text := cmp.Or(describeContent(result.Content), string(result.StructuredContent), "(nothing)")
	switch {
	case result.Outcome == agents.OutcomeNotRun:
		return "not run: " + text
	case result.Outcome == agents.OutcomeUnknown:
		return "outcome unknown: " + text
	case result.IsError:
		return "error: " + text
	}
	return text
}

func describeEnd(record agents.Record) string {
	switch r := record.(type) {
	case *agents.Completed:
		if r.StopReason != "" {
			return "completed early: " + string(r.StopReason)
		}
		return "completed"
	case *agents.Interrupted:
		return "stopped: " + string(r.Cause)
	case *agents.Failed:
		return fmt.Sprintf("failed with %s: %s", r.Error.Code, r.Error.Message)
	case *agents.UnknownOutcome:
		return "ended: " + r.Outcome
	}
	return "ended"
}

func describeResolution(resolution agents.Resolution, answer *agents.Answer) string {
	switch {
	case answer == nil && resolution == agents.ResolutionClosed:
		return "closed when its turn ended"
	case answer == nil:
		return string(resolution)
	case answer.Decision == agents.DecisionAllow && answer.Scope == agents.ScopeSession:
		return "approved for the session"
	case answer.Decision == agents.DecisionAllow:
		return "approved"
	case answer.Reason != "":
		return "denied: " + answer.Reason
	}
	return "denied"
}

func describeStatus(status agents.SessionStatus, end *agents.Termination) string {
	if end == nil {
		return string(status)
	}
	return fmt.Sprintf("%s (%s)", status, cmp.Or(string(end.Cause), end.Name, string(end.Kind)))
}
