package agents

import (
	"encoding/json"
	"time"
)

// An Effect is one call of a tool that is not read-only, as an auditor sees it.
type Effect struct {
	// At is when the call ended. One that is still running has no Outcome, and the time of its turn's last step.
	At         time.Time `json:"at"`
	Agent      string    `json:"agent"`
	SessionID  string    `json:"session_id"`
	TurnID     string    `json:"turn_id"`
	ToolCallID string    `json:"tool_call_id"`
	Tool       string    `json:"tool"`
	// Outcome follows a doubt that has been settled.
	Outcome Outcome `json:"outcome,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
	// AllowedBy is empty for a call that never had leave to run.
	AllowedBy  Allowance       `json:"allowed_by,omitempty"`
	ApprovedBy []string        `json:"approved_by,omitempty"`
	Mandates   []EffectMandate `json:"mandates,omitempty"`
	Doubt      *EffectDoubt    `json:"doubt,omitempty"`
	// Erased says that the session is. Its owner, the arguments and the amounts went with it.
	Erased    bool            `json:"erased,omitempty"`
	Owner     string          `json:"owner,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Cursor is its place in the list.
	Cursor Cursor `json:"cursor"`
}

// An Allowance says what let a call run.
type Allowance string

// The allowances.
const (
	AllowedByPermissions  Allowance = "permissions"   // nobody was asked
	AllowedByApprovers    Allowance = "approvers"     // see ApprovedBy
	AllowedByEarlierAllow Allowance = "earlier_allow" // an allow of the same call for the whole session
)

// An EffectMandate is one that covered the call.
type EffectMandate struct {
	Name     string  `json:"name"`
	Amount   Decimal `json:"amount,omitempty"`
	Currency string  `json:"currency,omitempty"`
	// Beyond says that the mandate had too little left for it.
	Beyond bool `json:"beyond,omitempty"`
}

// An EffectDoubt is that of a call whose answer never came.
type EffectDoubt struct {
	// ID is the callback's, in the root session.
	ID string `json:"id"`
	// Open says that nobody has said whether the call happened.
	Open      bool   `json:"open"`
	SettledBy string `json:"settled_by,omitempty"`
}
