package journal

import (
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
)

// Memory is the fold of all chapters that a model call needs. Its size does not grow with the session's age.
type Memory struct {
	Hooks Body[HookStates] `json:"hooks,omitzero"`
	// Tokens counts all that the session and its subagents have spent.
	Tokens int  `json:"tokens,omitempty"`
	Bill   Bill `json:"bill,omitzero" since:"2"`
	// Raised is what operators have added to its budget in money.
	Raised agents.Decimal `json:"raised,omitempty" since:"2"`
	// Down names the tool sources that the model was told are gone.
	Down []string `json:"down,omitempty"`
	// Declined holds the ids of the sources to which the user would not sign in.
	Declined []string `json:"declined,omitempty"`
	// Vetted is set once hooks have seen the imported history.
	Vetted *Body[Vetted] `json:"vetted,omitempty" since:"2"`
	// Private is set once a private tool has been called.
	Private bool `json:"private,omitempty" since:"2"`
	// Restart is where the model's context begins, if not with the session.
	Restart *Restart `json:"restart,omitempty"`
}

// HookStates holds each hook's state by its name.
type HookStates map[string]json.RawMessage

// Swapped says whether a root has taken the states that a subagent's hook left.
type Swapped struct {
	ID    string `json:"id"`
	Taken bool   `json:"taken,omitempty"`
}

// A Restart is a model's context as of a position, so that nothing earlier need be read.
type Restart struct {
	Context Body[Context] `json:"context"`
	// Next is the first item that Context lacks, and Page is the start of a page at or before it.
	Next Position `json:"next"`
	Page Position `json:"page"`
}

// Compacted replaces the older part of the model's context by a summary.
type Compacted struct {
	Restart
	Summary Body[string] `json:"summary"`
	Usage   agents.Usage `json:"usage,omitzero"`
	// Private says that it may tell of a private tool's calls.
	Private bool `json:"private,omitempty" since:"2"`
}

// Sources says which tool sources are down from now on.
type Sources struct {
	Down []string `json:"down,omitempty"`
}

const mostDeclined = 32

// Apply folds in the next item.
func (m *Memory) Apply(item *Item) {
	m.Private = m.Private || (item.Reply != nil && slices.ContainsFunc(item.Reply.Calls, func(c Call) bool { return c.Private }))
	m.Tokens += item.usage().Total()
	m.Bill = m.Bill.Add(item.models()...)
	switch {
	case item.Input != nil && item.Input.Raise != "":
		m.Raised = money.Add(m.Raised, item.Input.Raise)
	case item.Hooks != nil:
		m.Hooks = *item.Hooks
	case item.Vetted != nil:
		m.Vetted = item.Vetted
	case item.Sources != nil:
		m.Down = item.Sources.Down
	case item.Compacted != nil:
		m.Restart = &item.Compacted.Restart
	case item.Repaired != nil:
		m.Restart = item.Repaired
	case item.Resolve != nil && item.Resolve.Answer != nil:
		answer := item.Resolve.Answer
		declined := slices.DeleteFunc(slices.Clone(m.Declined), func(id string) bool {
			return slices.Contains(answer.Connected, id) || slices.Contains(answer.Denied, id)
		})
		declined = append(declined, answer.Denied...)
		m.Declined = declined[max(0, len(declined)-mostDeclined):]
	}
}

// Cost returns the session's.
func (m *Memory) Cost() agents.Cost { return m.Bill.Of(m.Tokens) }
