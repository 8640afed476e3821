package agents

import "time"

// Usage counts tokens. Input includes Cached and CacheWritten, and Output includes Reasoning.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
	// Cached was read from the provider's cache.
	Cached    int `json:"cached,omitempty"`
	Reasoning int `json:"reasoning,omitempty"`
	// CacheWritten was put in the provider's cache, which some charge more for.
	CacheWritten int `json:"cache_written,omitempty" since:"2"`
}

// Total returns the tokens in and out.
func (u Usage) Total() int { return u.Input + u.Output }

// Add returns the sum of two counts.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.Cached + v.Cached, u.Reasoning + v.Reasoning, u.CacheWritten + v.CacheWritten}
}

// ModelUsage is what one model used.
type ModelUsage struct {
	// Provider and Model are empty for a model that does not say what it is.
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Usage
	// Cost is in US dollars, and empty if it is not known.
	Cost Decimal `json:"cost,omitempty"`
}

// A UsageRow is the sum of the requests that share what a report is grouped by. Its other labels are empty.
type UsageRow struct {
	Day      string `json:"day,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	// Owner is [ErasedOwner] for sessions that are erased.
	Owner    string `json:"owner,omitempty"`
	Requests int    `json:"requests"`
	Usage
	Cost Cost `json:"cost"`
}

// ErasedOwner stands for a name that is no longer kept.
const ErasedOwner = "(erased)"

// An Attempt is one request that a model began to answer, whether or not its reply was used.
type Attempt struct {
	// SessionID and TurnID say who asked, which may be a subagent.
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
	ModelUsage
	Purpose Purpose   `json:"purpose"`
	At      time.Time `json:"at,omitzero"`
	// Error says why it broke off, if it did. Its Usage is then what the provider had counted.
	Error Code `json:"error,omitempty"`
}

// Purpose says why a model was asked. Later releases may add values.
type Purpose string

// The purposes.
const (
	PurposeReply      Purpose = "reply"
	PurposeCompaction Purpose = "compaction"
	PurposeRepair     Purpose = "repair" // to find what the provider refuses in a request
)
