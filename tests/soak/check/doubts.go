package check

import (
	"cmp"
	"slices"

	"github.com/perdure-run/agents"
)

// A callRef names a call anywhere in a tree.
type callRef struct{ sessionID, toolCallID string }

// doubts requires that every unknown outcome in the tree opened a doubt at its root, and
// that a second call had the effect of a first only after a person had denied the first's.
func (c *checker) doubts() {
	doubted, calls := map[callRef]bool{}, map[string]callRef{}
	for _, opened := range Events[*agents.CallbackOpened](c.Stored) {
		if doubt := opened.Callback; doubt.Kind == agents.CallbackDoubt {
			call := callRef{doubt.SessionID, doubt.ToolCallID}
			doubted[call], calls[doubt.ID] = true, call
		}
	}
	resolutions, deniedAt := c.resolutions(), map[callRef]int64{}
	for _, answer := range c.Answers {
		if said := answer.Given.Happened; said != nil && !*said && counted(answer, resolutions[answer.CallbackID]) {
			deniedAt[calls[answer.CallbackID]] = answer.LedgerSize
		}
	}

	var effects []Effect
	for _, member := range c.Tree() {
		effects = append(effects, member.Ledger...)
		for _, result := range Entries[*agents.ToolResultEntry](member.Stored) {
			if result.Outcome == agents.OutcomeUnknown && result.Name != agents.SpawnTool && !doubted[callRef{member.ID, result.ToolCallID}] {
				c.report(NoDoubt, "%s of %s", result.ToolCallID, member.ID)
			}
		}
	}
	slices.SortFunc(effects, func(a, b Effect) int { return cmp.Compare(a.Offset, b.Offset) })
	earlier := map[string][]Effect{}
	for _, second := range effects {
		for _, first := range earlier[second.Intent] {
			one, other := callRef{first.SessionID, first.ToolCallID}, callRef{second.SessionID, second.ToolCallID}
			at, denied := deniedAt[one]
			// A call that was denied on its way may land after the one that took its place.
			lateAt, late := deniedAt[other]
			if one != other && (!denied || second.Offset < at) && (!late || first.Offset < lateAt) {
				c.report(EffectTwice, "%s, by %v and %v", second.Intent, one, other)
			}
		}
		earlier[second.Intent] = append(earlier[second.Intent], second)
	}
}

// Tree returns the session and all under it.
func (s *Session) Tree() []*Session {
	all := []*Session{s}
	for _, child := range s.Children {
		all = append(all, child.Tree()...)
	}
	return all
}
