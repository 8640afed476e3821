package agents

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/perdure-run/agents/internal/base/names"
)

// CallbackKind names the question that a [Callback] asks. Later releases may add kinds.
type CallbackKind string

// The callback kinds.
const (
	CallbackApproval   CallbackKind = "approval"    // may this tool call run?
	CallbackClientTool CallbackKind = "client_tool" // the application is to run this call
	CallbackSignIn     CallbackKind = "sign_in"     // the application is to obtain the user's authorization
	CallbackQuestion   CallbackKind = "question"    // the model asks a person something
	// CallbackDoubt asks whether a call whose outcome is unknown had its effect. It
	// outlives its turn, and blocks a turn only while it holds one of its calls.
	CallbackDoubt CallbackKind = "doubt"
	// CallbackUnreadable is no question. In a list, it stands for a waiting session that could not be read. It has no ID, and its Title says why.
	CallbackUnreadable CallbackKind = "unreadable"
)

// A Callback is a question that a turn waits on.
type Callback struct {
	ID string `json:"id"`
	// SessionID, TurnID and Agent say who asks, which may be a subagent.
	SessionID string       `json:"session_id"`
	TurnID    string       `json:"turn_id"`
	Agent     string       `json:"agent"`
	Kind      CallbackKind `json:"kind"`
	Title     string       `json:"title"`
	OpenedAt  time.Time    `json:"opened_at"`
	// Deadline is when the callback expires; zero means never.
	Deadline time.Time `json:"deadline,omitzero"`

	// Input is exactly the arguments that will run, or in a doubt that may have.
	Input      json.RawMessage `json:"input,omitempty"`
	ToolCallID string          `json:"tool_call_id,omitempty"`
	Tool       ToolSpec        `json:"tool,omitzero"`

	// Hook is the hook that asked for an approval. It is empty if permissions did.
	Hook string `json:"hook,omitempty"`
	// Approvers are the only ones who may answer an approval. Empty means anyone.
	Approvers []string `json:"approvers,omitempty"`
	// Owner is the session's. Unless OwnerMayAnswer, they can only withdraw an approval, by denying it.
	Owner          string `json:"owner,omitempty"`
	OwnerMayAnswer bool   `json:"owner_may_answer,omitempty"`
	// Editable names the arguments that an allow may change. Nil means all.
	Editable []string `json:"editable,omitzero"`
	// Private says that the owner is not shown Input.
	Private bool `json:"private,omitempty"`
	// ApprovedBy names those who allowed the call in an earlier approval.
	ApprovedBy []string `json:"approved_by,omitempty"`
	// Quorum is how many distinct allows an approval needs, and Allows holds those so far.
	Quorum int      `json:"quorum,omitempty"`
	Allows []Answer `json:"allows,omitempty"`
	// Revision counts the edits of Input. See [Answer].
	Revision int `json:"revision,omitempty"`

	// Cursor is set on a callback that is listed. It is its place in the list, and no position among events.
	Cursor Cursor `json:"cursor,omitempty"`
	// Background is set on an approval, a doubt or a question that is listed, read by its id or notified.
	Background *Background `json:"background,omitempty"`

	// ToolErrors is the agent's, for the handler of a client tool.
	ToolErrors ToolErrorMode `json:"tool_errors,omitempty"`
	// Offered says that a message of the turn offered this client tool, so that its sender can run it.
	Offered bool `json:"offered,omitempty"`
	// Claim is set while a process runs a client tool's call.
	Claim *Claim `json:"claim,omitempty"`
	// Question is the whole of what the model asks, and Choices are the answers that it suggests.
	Question string   `json:"question,omitempty"`
	Choices  []string `json:"choices,omitempty"`
	// Sources are what a sign-in is for.
	Sources []SignInSource `json:"sources,omitempty"`
	// Raw is the question as it was stored, for a Kind that this release does not know.
	Raw json.RawMessage `json:"raw,omitempty"`
}

// MayAnswer reports whether the callback takes any answer by that name, and not only a withdrawal. The case of ASCII letters is ignored.
func (c Callback) MayAnswer(name string) bool {
	barred := c.Owner != "" && !c.OwnerMayAnswer && names.SamePerson(c.Owner, name)
	return !barred && (len(c.Approvers) == 0 || names.Among(c.Approvers, name))
}

// Awaits reports whether someone may answer the callback, and has not allowed it already.
func (c Callback) Awaits(name string) bool {
	return c.MayAnswer(name) && !slices.ContainsFunc(c.Allows, func(allow Answer) bool { return names.SamePerson(allow.By, name) })
}

// Resolution says how a callback was settled.
type Resolution string

// The resolutions.
const (
	ResolutionAnswered Resolution = "answered"
	ResolutionExpired  Resolution = "expired" // its deadline passed
	ResolutionClosed   Resolution = "closed"  // its turn ended, or for a doubt its session
)

// A Change is something that happened to a callback and left it open. Later releases may add changes.
type Change string

// The changes.
const (
	ChangeAllowed    Change = "allowed"    // an allow was counted, and the quorum needs more
	ChangeEdited     Change = "edited"     // likewise, but it edited the arguments and voided the allows before it
	ChangeReminded   Change = "reminded"   // a reminder fell due
	ChangeEscalated  Change = "escalated"  // an escalation fell due
	ChangeExtended   Change = "extended"   // the deadline was moved
	ChangeReassigned Change = "reassigned" // the approvers were replaced
	ChangeClaimed    Change = "claimed"    // a claim was taken, renewed or released
)

// An Extension moves an open callback's deadline.
type Extension struct {
	// Deadline must be later than the present one.
	Deadline time.Time `json:"deadline"`
	// By, Reason and At are as in an [Answer].
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at,omitzero"`
}

// A Reassignment hands an open approval or doubt to other people.
type Reassignment struct {
	// Approvers replace the callback's, and must be enough for its quorum. The allows of anyone else are void.
	Approvers []string `json:"approvers"`
	// By, Reason and At are as in an [Answer].
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at,omitzero"`
}

// A Claim reserves a client tool's call for one process, which then runs it. To repeat a claim renews it.
// If it lapses before the call is answered, the call's outcome is unknown.
type Claim struct {
	// Claimant names the process, and no other. A random text will do.
	Claimant string `json:"claimant"`
	// Seconds is how long the claim lasts from now; zero means 60.
	Seconds int `json:"seconds,omitempty"`
	// Release gives the claim up, and promises that the call had no effect, so that another process may run it.
	Release bool `json:"release,omitempty"`
	// Until is when it lapses. The runtime sets it.
	Until time.Time `json:"until,omitzero"`
}
