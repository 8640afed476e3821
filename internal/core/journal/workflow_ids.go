package journal

import (
	"strings"

	"github.com/perdure-run/agents/signals"
)

// AgentOfQueue is the inverse of [signals.TaskQueue].
func AgentOfQueue(taskQueue string) string {
	return strings.TrimPrefix(taskQueue, signals.TaskQueue(""))
}

// SessionOfWorkflow is the inverse of [signals.SessionWorkflowID].
func SessionOfWorkflow(workflowID string) (sessionID string, ok bool) {
	return strings.CutPrefix(workflowID, signals.SessionWorkflowID(""))
}

// ToolWorkflowID returns the workflow id of a call to a tool that is a workflow.
func ToolWorkflowID(sessionID, callID string) string { return "tool/" + sessionID + "/" + callID }

// NotifyWorkflowID returns the workflow id of one delivery of notifications.
func NotifyWorkflowID(sessionID, noteID string) string { return "notify/" + sessionID + "/" + noteID }

// WorkflowBelongsTo reports whether a workflow id is that of a root session, or of any workflow under it.
func WorkflowBelongsTo(workflowID, rootID string) bool {
	kind, sessionID, _ := strings.Cut(workflowID, "/")
	if kind == "turn" || kind == "tool" || kind == "notify" {
		sessionID = sessionID[:max(0, strings.LastIndex(sessionID, "/"))]
	} else if _, ok := SessionOfWorkflow(workflowID); !ok {
		return false
	}
	return signals.RootOf(sessionID) == rootID
}
