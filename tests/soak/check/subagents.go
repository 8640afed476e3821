package check

import (
	"encoding/json"
	"slices"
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
		own.waits()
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
			if slices.Contains(c.Tasks(), result.ToolCallID) {
				c.task(result.ToolCallID, byTask[task])
			} else if !isTrueOf(result, byTask[task]) {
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

// Numbers are what two hooks count in their states, and put on each result.
type Numbers struct {
	// Own counts the results of one session, and Shared those of its whole tree.
	Own    int `json:"own"`
	Shared int `json:"shared"`
}

// NumbersIn returns zeros for a result that no hook saw.
func NumbersIn(meta json.RawMessage) (numbers Numbers) {
	_ = json.Unmarshal(meta, &numbers)
	return numbers
}

// hooks requires that a session's own numbers have no gap or repeat. The shared ones may have
// gaps, since a subagent counts again after a lost worker, but a repeat would loosen a cap.
func (c *checker) hooks() {
	seen := 0
	for _, result := range Entries[*agents.ToolResultEntry](c.Stored) {
		if len(result.Meta) == 0 && (result.IsError || isWithheld(result) || slices.Contains(c.Tasks(), result.ToolCallID)) {
			continue
		}
		if seen++; NumbersIn(result.Meta).Own != seen {
			c.report(FalseHookState, "result %d, of %s, has the numbers %s", seen, result.ToolCallID, result.Meta)
			return
		}
	}
	given := map[int]bool{}
	for _, session := range c.Tree() {
		for _, result := range Entries[*agents.ToolResultEntry](session.Stored) {
			number := NumbersIn(result.Meta).Shared
			if number > 0 && given[number] {
				c.report(FalseHookState, "%s in %s has the shared number %d, as another result does", result.ToolCallID, session.ID, number)
			}
			given[number] = true
		}
	}
}
