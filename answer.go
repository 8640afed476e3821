package agents

import (
	"encoding/json"
	"time"
)

// An Answer settles a callback, and has only the fields of that callback's kind.
// [Allow], [Deny], [ToolResult], [SignedIn], [Reply], [Happened] and [DidNotHappen] make the usual ones.
type Answer struct {
	// Kind is that of the callback. Empty means the one that the other fields are for.
	Kind CallbackKind `json:"kind,omitempty" since:"2"`

	// Decision answers an approval: [DecisionAllow] or [DecisionDeny].
	Decision Decision `json:"decision,omitempty"`
	// Scope widens an allow. Empty means [ScopeOnce].
	Scope Scope `json:"scope,omitempty"`
	// Arguments makes an allow run these in place of the callback's Input.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Revision is that of the callback which the approver saw. An allow for an
	// earlier one is refused, so that nobody approves arguments unseen.
	Revision int `json:"revision,omitempty"`

	// Result or Error answers a client tool.
	Result *ToolOutput `json:"result,omitempty"`
	Error  string      `json:"error,omitempty"`
	// Uncertain goes with Error, and says that the tool may have had its effect. That opens a doubt.
	Uncertain bool `json:"uncertain,omitempty" since:"2"`

	// Connected and Denied answer a sign-in. Together they name each of its sources once.
	Connected []string `json:"connected,omitempty"`
	Denied    []string `json:"denied,omitempty"`

	// Text answers a question, with one of its choices or in other words.
	Text string `json:"text,omitempty" since:"2"`
	// Happened answers a doubt. If it is true, Result may say what came of the call.
	Happened *bool `json:"happened,omitempty" since:"2"`

	// By is who answers. The runtime takes it on trust; the gateway sets it to a verified identity.
	By string `json:"by,omitempty"`
	// Reason is recorded. The model and the session's owner read a denial's; any other is a note for staff.
	Reason string `json:"reason,omitempty"`
	// At is when the turn took the answer. The runtime sets it.
	At time.Time `json:"at,omitzero"`
}

// Scope says how far an allow reaches.
type Scope string

// The scopes.
const (
	ScopeOnce    Scope = "once"    // this call
	ScopeSession Scope = "session" // also later calls in the session with the same tool and arguments
)

// Allow lets the call run.
func Allow() Answer { return Answer{Kind: CallbackApproval, Decision: DecisionAllow} }

// Deny refuses the call. The reason may be empty.
func Deny(reason string) Answer {
	return Answer{Kind: CallbackApproval, Decision: DecisionDeny, Reason: reason}
}

// ToolResult answers a client tool with a value, which is taken as [NewTool] takes a function's.
func ToolResult[T any](value T) Answer {
	return Answer{Kind: CallbackClientTool, Result: toolOutput(value)}
}

// SignedIn answers a sign-in with the sources that are now connected and those that the user refused.
func SignedIn(connected, denied []string) Answer {
	return Answer{Kind: CallbackSignIn, Connected: connected, Denied: denied}
}

// Reply answers a question.
func Reply(text string) Answer { return Answer{Kind: CallbackQuestion, Text: text} }
