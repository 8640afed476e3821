// Package describe puts events, records and callbacks into words, the same for
// every command. What it returns still has to be escaped.
package describe

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Event returns "" for an event that only foretells part of a later one.
func Event(event agents.Event) string {
	switch e := event.(type) {
	case *agents.TurnStarted:
		if e.Resumed {
			return "turn started, to carry on from the one that stopped"
		}
		return "turn started"
	case *agents.WaitStarted:
		return Wait(e.Wait)
	case *agents.WaitEnded:
		return waitEnd(e)
	case *agents.EventReceived:
		return OutsideEvent(e.Event)
	case *agents.TurnUpdated:
		return "turn " + string(e.Status)
	case *agents.TurnEnded:
		return "turn " + End(e.State)
	case *agents.EntryCompleted:
		return Entry(e.Entry)
	case *agents.CallbackOpened:
		return strings.TrimSpace(fmt.Sprintf("%s opened: %s %s", e.Callback.ID, e.Callback.Title, safe.JSON(string(e.Callback.Input))))
	case *agents.CallbackUpdated:
		return e.Callback.ID + " " + Change(e)
	case *agents.CallbackResolved:
		return e.CallbackID + " " + Resolution(e.CallbackID, e.Resolution, e.Answer)
	case *agents.SessionUpdated:
		if end := e.Termination; end != nil && end.Reason != "" {
			return "session " + Status(e.Status, end) + because(end.Reason)
		}
		return "session " + Status(e.Status, e.Termination)
	case *agents.Notice:
		return fmt.Sprintf("%s: %s", e.Level, e.Message)
	case *agents.UnknownEvent:
		return fmt.Sprintf("%s: %s", e.Kind, e.Raw)
	}
	return ""
}

// Wait says what a turn waits for, and until when.
func Wait(w agents.Wait) string {
	who := ""
	if signals.RootOf(w.SessionID) != w.SessionID {
		who = "a subagent is "
	}
	until := ""
	if !w.Until.IsZero() {
		until = " until " + Clock(w.Until)
	}
	switch w.Kind {
	case agents.WaitPause:
		if w.Key == string(agents.PauseLimit) {
			return who + "in line for the model: " + w.Title
		}
		return fmt.Sprintf("%spaused for the %s, and trying again%s: %s", who, w.Key, until, w.Title)
	case agents.WaitSleep:
		return who + "sleeping" + until
	case agents.WaitEvent, agents.WaitTasks:
		return who + "waiting for " + w.Title + strings.Replace(until, " ", ", ", 1)
	}
	return fmt.Sprintf("%swaiting for %s: %s", who, w.Key, w.Title)
}

func waitEnd(e *agents.WaitEnded) string {
	switch e.EndedBy {
	case "":
		return "the " + strings.NewReplacer("event", "wait", "tasks", "wait").Replace(string(journal.KindOf(e.WaitID))) + " is over"
	case agents.EndedByTime:
		return e.WaitID + " ended at its time"
	case agents.EndedByEvent:
		return e.WaitID + " took the event " + e.EventID
	case agents.EndedByOperator:
		return e.WaitID + " was woken" + by(e.By)
	}
	return e.WaitID + " was ended by the " + string(e.EndedBy)
}

func OutsideEvent(e agents.OutsideEvent) string {
	about := ""
	if e.Subject != "" {
		about = " about " + e.Subject
	}
	return strings.TrimSpace(fmt.Sprintf("%s: the event %s%s, sent%s %s", e.ID, e.Name, about, cmp.Or(by(e.By), " with no name"), safe.JSON(string(e.Payload))))
}

func Entry(entry agents.Entry) string {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Incomplete {
			return fmt.Sprintf("%s (cut short): %s", e.Role, Content(e.Content))
		}
		return fmt.Sprintf("%s: %s", e.Role, Content(e.Content))
	case *agents.ContextMessage:
		return fmt.Sprintf("context (%s): %s", cmp.Or(e.Source, string(e.Kind)), e.Text)
	case *agents.ReasoningEntry:
		return "reasoning: " + e.Text
	case *agents.ToolCallEntry:
		return fmt.Sprintf("call %s: %s", e.Name, e.Arguments)
	case *agents.ToolResultEntry:
		return fmt.Sprintf("result %s: %s", e.Name, Result(e))
	case *agents.CheckpointEntry:
		return fmt.Sprintf("%s: %s", e.Kind, e.Summary)
	case *agents.SnapshotEntry:
		return fmt.Sprintf("snapshot: %s", e.Data)
	case *agents.SubagentEntry:
		return fmt.Sprintf("subagent %s, %s", e.Agent, Entry(e.Entry))
	case *agents.UnknownEntry:
		return fmt.Sprintf("%s: %s", e.Type, e.Raw)
	}
	return "entry " + entry.Info().ID
}

func Content(content []agents.Block) string {
	var parts []string
	for _, block := range content {
		parts = append(parts, cmp.Or(block.Text, "["+string(block.Type)+"]"))
	}
	return strings.Join(parts, " ")
}

func Result(result *agents.ToolResultEntry) string {
	text := cmp.Or(Content(result.Content), string(result.StructuredContent), "(nothing)")
	switch {
	case result.Outcome == agents.OutcomeNotRun:
		return "not run: " + strings.TrimPrefix(text, journal.NotRunText(""))
	case result.Outcome == agents.OutcomeUnknown:
		return "outcome unknown: " + strings.TrimPrefix(text, journal.UncertainPrefix)
	case result.IsError:
		return "error: " + text
	}
	return text
}

// End says how a turn ended, in words that follow "the turn".
func End(record agents.Record) string {
	switch r := record.(type) {
	case *agents.Completed:
		switch {
		case r.StopReason != "":
			return "completed early: " + stopReason(r.StopReason)
		case r.InvalidOutput != nil:
			return "completed, but " + r.InvalidOutput.Error()
		}
		return "completed"
	case *agents.Interrupted:
		return "stopped: " + string(r.Cause)
	case *agents.Failed:
		return fmt.Sprintf("failed with %s: %s", r.Error.Code, r.Error.Message)
	case *agents.UnknownRecord:
		return "ended: " + r.Outcome
	}
	return "ended"
}

var stopReasons = map[agents.StopReason]string{
	agents.StopIterationLimit: "it used up its model calls",
	agents.StopOutputLimit:    "the reply is longer than the model may write",
	agents.StopBudgetLimit:    "the budget ran out",
	agents.StopSkipped:        "a hook skipped it",
	agents.StopRejected:       "a hook rejected the reply",
	agents.StopEmptyReply:     "the model gave no answer after using its tools",
}

func stopReason(reason agents.StopReason) string {
	if words, known := stopReasons[reason]; known {
		return fmt.Sprintf("%s (%s)", words, reason)
	}
	return string(reason)
}

func Status(status agents.SessionStatus, end *agents.Termination) string {
	if end == nil {
		return string(status)
	}
	return fmt.Sprintf("%s (%s)", status, cmp.Or(string(end.Cause), end.Name, string(end.Kind)))
}
