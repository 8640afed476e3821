package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

// A Clearance is who and what has passed a call so far, by which a worker judges it again.
type Clearance struct {
	// Allowers have allowed its present arguments. One may have no name.
	Allowers []string `json:"allowers,omitempty" since:"2"`
	// Met holds the [Basis] of the terms that it has met: also by an allow for the session, or by those whom an escalation or a reassignment called on.
	// It also holds the account of each mandate that the call was allowed to pass.
	Met []string `json:"met,omitempty" since:"2"`
	// Vetting is set if hooks have seen it. Unedited are its arguments of that time, if an approver has changed them since.
	Vetting  *Vetting              `json:"vetting,omitempty" since:"2"`
	Unedited Body[json.RawMessage] `json:"unedited,omitzero" since:"2"`
}

// A Vetting is what hooks made of a call, so that they can see it again without counting or changing it twice.
type Vetting struct {
	// Hooks stands for their names. Until is when they must see it again in any case; zero means never.
	Hooks string    `json:"hooks"`
	Until time.Time `json:"until,omitzero"`
	// Given are the arguments that they were given, if they changed them.
	Given Body[json.RawMessage] `json:"given,omitzero"`
	// Counted has those that changed their state, by name.
	Counted Body[map[string]StateChange] `json:"counted,omitzero"`
}

// A StateChange is a hook's state before a call, and the digest of the one that it left.
type StateChange struct {
	Before json.RawMessage `json:"before,omitempty"`
	After  string          `json:"after"`
	// Members names those that the call changed, if the state is an object.
	Members []string `json:"members,omitempty"`
}

// ApprovedBy returns the allowers who have a name.
func (c *Clearance) ApprovedBy() (people []string) {
	for _, name := range c.Allowers {
		if name != "" {
			people = append(people, name)
		}
	}
	return people
}

// Meets reports whether the allows so far are enough for some terms.
func (c *Clearance) Meets(terms agents.ApprovalTerms, owner string) bool {
	asked := agents.Callback{Approvers: terms.Approvers, Owner: owner, OwnerMayAnswer: terms.OwnerMayAnswer}
	counting := slices.DeleteFunc(slices.Clone(c.Allowers), func(name string) bool { return !asked.MayAnswer(name) })
	return len(counting) >= max(terms.Quorum, 1) || slices.Contains(c.Met, Basis(terms))
}

// Basis stands for who must allow a call under some terms. An escalation does not change it.
func Basis(terms agents.ApprovalTerms) string {
	var later []string
	for _, escalation := range terms.Escalations {
		later = append(later, escalation.To...)
	}
	first := slices.DeleteFunc(slices.Clone(terms.Approvers), func(name string) bool { return names.Among(later, name) })
	return Inline([][]string{folded(first), folded(later), {fmt.Sprint(len(terms.Approvers) == 0, max(terms.Quorum, 1), terms.OwnerMayAnswer)}}).Digest()[:16]
}

func folded(people []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(mapped(people, names.FoldPerson))))
}

// OpeningBasis returns the basis of the terms that an approval opened with.
func (w *Wait) OpeningBasis() string { return cmp.Or(w.Basis, Basis(w.Terms)) }

// allow takes in an approval that has all its allows.
func (c *Clearance) allow(approval *Wait) {
	for _, allow := range approval.Allows {
		if !names.Among(c.Allowers, allow.By) {
			c.Allowers = append(slices.Clip(c.Allowers), allow.By)
		}
	}
	c.Met = append(slices.Clip(c.Met), approval.OpeningBasis())
	for _, charge := range approval.Charges {
		if charge.Beyond {
			c.Met = append(c.Met, charge.Account)
		}
	}
}
