package check

import (
	"strings"

	"github.com/perdure-run/agents"
)

// tools holds the history's calls and results against the ledger.
func (c *checker) tools() {
	results := map[string]int{}
	for _, result := range Entries[*agents.ToolResultEntry](c.Stored) {
		results[result.ToolCallID]++
	}
	called := map[string]bool{}
	for _, call := range Entries[*agents.ToolCallEntry](c.Stored) {
		called[call.ToolCallID] = true
		if n := results[call.ToolCallID]; n != 1 {
			c.report(NotOneResult, "%s has %d", call.ToolCallID, n)
		}
	}

	allowedAt, entered := c.allowedAt(), map[string]int{}
	for _, effect := range c.Ledger {
		id := effect.ToolCallID
		if entered[id]++; effect.AtMostOnce && entered[id] > 1 {
			c.report(EnteredTwice, "%s", id)
		}
		if !called[id] {
			c.report(EnteredUncalled, "%s", id)
		}
		switch at, allowed := allowedAt[id]; {
		case !effect.NeedsApproval:
		case !allowed:
			c.report(EnteredUnapproved, "%s was never allowed", id)
		case effect.Offset < at:
			c.report(EnteredUnapproved, "%s was allowed only afterwards", id)
		}
	}

	for _, result := range Entries[*agents.ToolResultEntry](c.Stored) {
		n := entered[result.ToolCallID]
		truthful := result.Outcome == agents.OutcomeUnknown || strings.HasPrefix(result.Name, "agents.") ||
			(result.Outcome == agents.OutcomeRan && n > 0) ||
			(result.Outcome == agents.OutcomeNotRun && n == 0)
		if !truthful {
			c.report(FalseOutcome, "%s is %q, and was entered %d times", result.ToolCallID, result.Outcome, n)
		}
	}
}

// allowedAt gives, for each call that a caller's allow settled, the ledger's size when that was sent.
func (c *checker) allowedAt() map[string]int64 {
	calls := map[string]string{}
	for _, opened := range Events[*agents.CallbackOpened](c.Stored) {
		calls[opened.Callback.ID] = opened.Callback.ToolCallID
	}
	resolutions, sizes := c.resolutions(), map[string]int64{}
	for _, answer := range c.Answers {
		if answer.Given.Decision == agents.DecisionAllow && counted(answer, resolutions[answer.CallbackID]) {
			sizes[calls[answer.CallbackID]] = answer.LedgerSize
		}
	}
	return sizes
}
