// Package ids makes and takes apart the ids that only the runtime needs to. Package signals has the others.
package ids

import (
	"strconv"
	"strings"

	"github.com/perdure-run/agents/signals"
)

// AgentOf is the inverse of [signals.TaskQueue].
func AgentOf(taskQueue string) string { return strings.TrimPrefix(taskQueue, signals.TaskQueue("")) }

// SessionOf is the inverse of [signals.SessionWorkflowID].
func SessionOf(workflowID string) (sessionID string, ok bool) {
	return strings.CutPrefix(workflowID, signals.SessionWorkflowID(""))
}

// ToolWorkflow returns the workflow id of a call to a tool that is a workflow.
func ToolWorkflow(sessionID, callID string) string { return "tool/" + sessionID + "/" + callID }

// NotifyWorkflow returns the workflow id of one delivery of notifications.
func NotifyWorkflow(sessionID, noteID string) string { return "notify/" + sessionID + "/" + noteID }

// BelongsTo reports whether a workflow id is that of a root session, or of any workflow under it.
func BelongsTo(workflowID, rootID string) bool {
	kind, sessionID, _ := strings.Cut(workflowID, "/")
	if kind == "turn" || kind == "tool" || kind == "notify" {
		sessionID = sessionID[:max(0, strings.LastIndex(sessionID, "/"))]
	} else if _, ok := SessionOf(workflowID); !ok {
		return false
	}
	return signals.RootOf(sessionID) == rootID
}

const turnPrefix = "turn-"

// Turn returns the id of a session's nth turn, counted from 1, and "" for 0.
func Turn(n int) string {
	if n == 0 {
		return ""
	}
	return turnPrefix + strconv.Itoa(n)
}

// TurnNumber is the inverse of [Turn]. It returns 0 for what is not a turn id.
func TurnNumber(turnID string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(turnID, turnPrefix))
	if err != nil || n < 1 || Turn(n) != turnID {
		return 0
	}
	return n
}
