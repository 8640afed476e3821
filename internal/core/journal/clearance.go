package journal

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

// A Clearance is who and what has passed a call so far, by which a worker judges it again.
type Clearance struct {
	// Allowers have allowed its present arguments. One may have no name.
	Allowers []string `json:"allowers,omitempty" since:"2"`
	// Waived holds the [Basis] of terms that were met in another way: by an allow for the session, or by those to whom they were reassigned.
	Waived []string `json:"waived,omitempty" since:"2"`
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
	asked := agents.Callback{Approvers: everyone(terms), Owner: owner, OwnerMayAnswer: terms.OwnerMayAnswer}
	counting := slices.DeleteFunc(slices.Clone(c.Allowers), func(name string) bool { return !asked.MayAnswer(name) })
	return len(counting) >= max(terms.Quorum, 1) || slices.Contains(c.Waived, Basis(terms))
}

// Basis stands for who must allow a call under some terms. An escalation does not change it.
func Basis(terms agents.ApprovalTerms) string {
	return Inline(append(everyone(terms), strconv.Itoa(max(terms.Quorum, 1)))).Digest()[:16]
}

// everyone returns all who may come to answer, or nil for anyone.
func everyone(terms agents.ApprovalTerms) []string {
	if len(terms.Approvers) == 0 {
		return nil
	}
	people := slices.Clone(terms.Approvers)
	for _, escalation := range terms.Escalations {
		people = append(people, escalation.To...)
	}
	for i, name := range people {
		people[i] = names.FoldPerson(name)
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// allow takes in an approval that has all its allows.
func (c *Clearance) allow(approval *Wait) {
	for _, allow := range approval.Allows {
		if !names.Among(c.Allowers, allow.By) {
			c.Allowers = append(slices.Clip(c.Allowers), allow.By)
		}
	}
	if approval.Basis != "" {
		c.Waived = append(slices.Clip(c.Waived), approval.Basis)
	}
}
