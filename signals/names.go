// Package signals is the wire contract of a session: the names and JSON
// payloads of its workflows, signals, queries and search attributes. It is
// enough to drive a session from the Temporal UI or from another language.
package signals

import (
	"fmt"
	"regexp"
	"time"
)

// The workflow types.
const (
	SessionWorkflow   = "PerdureSession"   // takes a [Start]
	TurnWorkflow      = "PerdureTurn"      // started only by its session
	NotifyWorkflow    = "PerdureNotify"    // delivers notifications, so that no turn waits for them
	ReconcileWorkflow = "PerdureReconcile" // asks a tool's reconciler about a doubt
	LimitWorkflow     = "PerdureLimit"     // holds the requests to one model to its limit
	FiringWorkflow    = "PerdureFiring"    // started by a Temporal Schedule, to run one turn
)

// TaskTimeout is the workflow task timeout to start a session with. It is half
// of Temporal's default, so that a task lost with its worker is retried before
// a client gives up waiting.
const TaskTimeout = 5 * time.Second

// The queries, which the workflows of a session and of its turns all serve.
const (
	RecordQuery       = "record"       // takes nothing, and returns a [Record]
	ConversationQuery = "conversation" // takes nothing or the number of a turn, and returns a [Conversation]
	CallQuery         = "call"         // takes the id of a tool call or of a callback, and returns a [Call]
)

// The search attributes. Every workflow of a session has the first two, and a turn the third while it is blocked, paused or dormant.
const (
	AgentAttribute     = "PerdureAgent"     // keyword
	SessionAttribute   = "PerdureSession"   // keyword
	StatusAttribute    = "PerdureStatus"    // keyword: a session status, or one of the finer ones below
	OwnerAttribute     = "PerdureOwner"     // keyword: a hash of the owner's name
	UpdatedAtAttribute = "PerdureUpdatedAt" // datetime
)

// The values of the status attribute that say more than a session status. Of two that fit, a session has the earlier.
const (
	StatusBlocked       = "blocked"        // running, with a callback open
	StatusPaused        = "paused"         // running, and waiting out an outage
	StatusAwaitingEvent = "awaiting_event" // running, and only waiting for an event
	StatusSleeping      = "sleeping"       // running, and only sleeping
	StatusDoubt         = "doubt"          // waiting, with a doubt open
	StatusFailed        = "failed"         // waiting, after a turn that failed
)

// SessionMemo is the memo field of a session's workflow that holds its [Memo].
const SessionMemo = "perdure"

// ApprovedByMemo is the memo field of a tool's workflow that lists those who approved its call.
const ApprovedByMemo = "perdure_approved_by"

// RefusedStart is the type of the error with which a session's workflow fails
// when it refuses its [Start]. The session's id stays free.
const RefusedStart = "PerdureRefusedStart"

// TaskQueue returns the task queue on which an agent is hosted.
func TaskQueue(agent string) string { return "perdure/" + agent }

// SessionWorkflowID returns the workflow id of a session.
func SessionWorkflowID(sessionID string) string { return "session/" + sessionID }

// TurnWorkflowID returns the workflow id of one segment of a turn. Most turns
// have only segment 1.
func TurnWorkflowID(sessionID string, turn, segment int) string {
	if segment == 1 {
		return fmt.Sprintf("turn/%s/%d", sessionID, turn)
	}
	return fmt.Sprintf("turn/%s/%d.%d", sessionID, turn, segment)
}

// FiringPrefix begins the id of each schedule in Temporal, and of each of its firings' workflows. That id is also the sender of the firing's message.
const FiringPrefix = "perdure:schedule:"

var subagentSuffix = regexp.MustCompile(`~[0-9a-f]{16}$`)

// RootOf returns the id of a session's root. A subagent's id is its root's, a tilde and 16 hexadecimal digits.
func RootOf(sessionID string) string { return subagentSuffix.ReplaceAllLiteralString(sessionID, "") }

// LimitQueue is the task queue of every [LimitWorkflow], which all workers serve that host a model with a limit. LimitPrefix begins its id.
const (
	LimitQueue  = "perdure-limits"
	LimitPrefix = "perdure:limit:"
)
