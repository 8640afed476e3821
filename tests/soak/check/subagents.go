package check

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/perdure-run/agents"
)

// subagents holds each spawn against the session that it started, and then judges those.
func (c *checker) subagents() {
	byTask := map[string]*Session{}
	for _, child := range c.Children {
		var task string
		if messages := Entries[*agents.MessageEntry](child.Stored); len(messages) > 0 {
			task = messages[0].Text
		}
		if byTask[task] != nil {
			c.report(SpawnedTwice, "%q", task)
		}
		byTask[task] = child
		if updates := Events[*agents.SessionUpdated](child.Stored); len(updates) == 0 || updates[len(updates)-1].Termination == nil {
			c.report(SubagentLeft, "%s", child.ID)
		}
		own := &checker{Session: child}
		own.tools()
		own.answers()
		own.hooks()
		own.subagents()
		c.faults = append(c.faults, own.faults...)
	}

	tasks := map[string]string{}
	for _, call := range Entries[*agents.ToolCallEntry](c.Stored) {
		var in struct{ Task string }
		if call.Name == agents.SpawnTool && json.Unmarshal(call.Arguments, &in) == nil {
			tasks[call.ToolCallID] = in.Task
		}
	}
	for _, result := range Entries[*agents.ToolResultEntry](c.Stored) {
		if task, ok := tasks[result.ToolCallID]; ok {
			if !isTrueOf(result, byTask[task]) {
				c.report(FalseOutcome, "the subagent for %q is reported as %s", task, show(result))
			}
			delete(byTask, task)
		}
	}
	for task := range byTask {
		c.report(EnteredUncalled, "a subagent for %q", task)
	}
}

func isTrueOf(result *agents.ToolResultEntry, child *Session) bool {
	if child == nil || result.Outcome != agents.OutcomeRan {
		return result.Outcome == agents.OutcomeUnknown || (result.Outcome == agents.OutcomeNotRun && child == nil)
	}
	for _, end := range Events[*agents.TurnEnded](child.Stored) {
		if record, ok := end.State.(*agents.Completed); ok && record.Text == agents.JoinText(result.Content) {
			return true
		}
	}
	return result.IsError || isWithheld(result)
}

// isWithheld reports whether the turn was stopped before hooks had seen a result.
func isWithheld(result *agents.ToolResultEntry) bool {
	return strings.Contains(agents.JoinText(result.Content), "its result is withheld")
}

// hooks requires that the numbers which a hook counts in its state, and puts on results, have no gap or repeat.
func (c *checker) hooks() {
	seen := 0
	for _, result := range Entries[*agents.ToolResultEntry](c.Stored) {
		if len(result.Meta) == 0 && (result.IsError || isWithheld(result)) {
			continue
		}
		if seen++; string(result.Meta) != strconv.Itoa(seen) {
			c.report(FalseHookState, "result %d, of %s, has the number %q", seen, result.ToolCallID, result.Meta)
			return
		}
	}
}
