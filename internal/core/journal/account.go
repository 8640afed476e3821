package journal

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// An Account is what a session leaves others to answer for: a subagent its parent, and an original its fork.
type Account struct {
	Usage  agents.Usage        `json:"usage,omitzero"`
	Models []agents.ModelUsage `json:"models,omitempty" since:"2"`
	Doubts []Wait              `json:"doubts,omitempty" since:"2"`
}

// Add takes in a subagent's account.
func (a *Account) Add(b Account) {
	a.Usage, a.Models = a.Usage.Add(b.Usage), AddModels(a.Models, b.Models)
	a.doubt(b.Doubts...)
}

func (a *Account) doubt(doubts ...Wait) {
	for _, doubt := range doubts {
		a.forget(doubt.ID)
		a.Doubts = append(a.Doubts, doubt)
	}
}

func (a *Account) forget(doubtID string) {
	a.Doubts = slices.DeleteFunc(a.Doubts, func(w Wait) bool { return w.ID == doubtID })
}

// A Reckoning works out the account of a session that may have been cut off, from its items.
// It finds the doubts that were closed unsettled too, and those that nobody was left to open.
type Reckoning struct {
	Account
	Scope Scope
	Now   time.Time
	// Unheard holds the sessions of subagents whose own accounts the items lack.
	Unheard []string
	view    View
}

// Add takes the next item.
func (r *Reckoning) Add(item *Item) {
	r.Account.Add(Account{Usage: item.usage(), Models: item.models()})
	switch kind, _ := item.WaitKind(); {
	case item.Result != nil:
		r.end(item.Result)
	case item.Kept != nil:
		r.doubt(item.Kept.Waits...)
	case item.Wait != nil && kind == Doubt:
		r.doubt(item.Wait.Waits...)
	case item.Resolve != nil && item.Resolve.Finding != nil:
		r.forget(item.Resolve.Callback)
	}
	r.view.Apply(item)
}

// CutOff takes every call that is still at work as lost.
func (r *Reckoning) CutOff() {
	for _, call := range r.view.In(Running, Launched) {
		r.end(Uncertain(call.ID, ""))
	}
	for _, call := range r.view.In(Resting) {
		r.end(call.Again.Result)
	}
}

func (r *Reckoning) end(result *Result) {
	if doubt, opens := r.view.DoubtOf(&r.Scope, result, r.Now); opens {
		r.doubt(doubt)
	}
	if call := r.view.Call(result.Call); call != nil && call.Spawn != nil && result.Outcome == agents.OutcomeUnknown && result.Usage.Total() == 0 {
		r.Unheard = append(r.Unheard, SubagentID(r.Scope.ID, call.ID))
	}
}
