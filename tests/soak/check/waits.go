package check

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
)

func (c *checker) once(n int, format string, args ...any) {
	if n == 0 {
		c.report(Lost, format, args...)
	} else if n > 1 {
		c.report(Doubled, format, args...)
	}
}

// waits requires that each ends once, and by its time no sooner than that.
func (c *checker) waits() {
	for _, started := range Events[*agents.WaitStarted](c.Stored) {
		wait := started.Wait
		ends := slices.DeleteFunc(Events[*agents.WaitEnded](c.Stored), func(e *agents.WaitEnded) bool { return e.WaitID != wait.ID })
		if wait.Kind != agents.WaitSleep && wait.Kind != agents.WaitEvent {
			continue
		} else if c.once(len(ends), "the end of %s", wait.ID); len(ends) > 0 && ends[0].EndedBy == agents.EndedByTime && ends[0].At.Before(wait.Until) {
			c.report(Early, "%s ended at %v, before %v", wait.ID, ends[0].At, wait.Until)
		}
	}
}

// news requires that each outside event is in one result, somewhere in the tree, or else is kept.
func (c *checker) news() {
	var places []string
	for _, event := range c.Kept {
		places = append(places, string(event.Payload))
	}
	for _, session := range c.Tree() {
		for _, result := range Entries[*agents.ToolResultEntry](session.Stored) {
			if result.Name == "agents.wait_for_event" {
				places = append(places, agents.JoinText(result.Content))
			}
		}
	}
	for _, payload := range c.News {
		c.once(strings.Count(strings.Join(places, " "), payload), "the event %s", payload)
	}
}

// IsTask reports whether a call's arguments ask for the background.
func IsTask(arguments json.RawMessage) bool {
	var in struct{ Background bool }
	return json.Unmarshal(arguments, &in) == nil && in.Background
}

// Tasks returns the ids of the calls that had a receipt.
func (s *Session) Tasks() (ids []string) {
	asked := map[string]bool{}
	for _, call := range Entries[*agents.ToolCallEntry](s.Stored) {
		asked[call.ToolCallID] = IsTask(call.Arguments)
	}
	for _, result := range Entries[*agents.ToolResultEntry](s.Stored) {
		if asked[result.ToolCallID] && !result.IsError {
			ids = append(ids, result.ToolCallID)
		}
	}
	return ids
}

// task requires that its result comes once, in the turn that began it, and is the subagent's.
func (c *checker) task(id string, child *Session) {
	told := slices.DeleteFunc(Entries[*agents.ContextMessage](c.Stored), func(m *agents.ContextMessage) bool {
		return m.Kind != agents.ContextTask || !strings.Contains(m.Text, " "+id+" ")
	})
	if c.once(len(told), "the result of the task %s", id); len(told) == 0 || child == nil {
		return
	}
	for _, call := range Entries[*agents.ToolCallEntry](c.Stored) {
		if call.ToolCallID == id && call.TurnID != told[0].TurnID {
			c.report(Early, "%s ended before its task %s", call.TurnID, id)
		}
	}
	for _, end := range Events[*agents.TurnEnded](child.Stored) {
		if record, ok := end.State.(*agents.Completed); ok && !strings.HasSuffix(told[0].Text, record.Text) {
			c.report(FalseOutcome, "the task %s answered %q, and is reported as %q", id, record.Text, told[0].Text)
		}
	}
}

// A Clock is a schedule that sends to a standing session, and was paused at the end.
type Clock struct {
	Firings []Firing
	Paused  time.Time
	Stored  []agents.Event
}

// A Firing is a workflow that Temporal started for it. Its id ends with the time that it was for.
type Firing struct {
	WorkflowID string
	Closed     time.Time
}

// Faults requires one turn of each firing, but for one that the pause overtook.
func (clock *Clock) Faults() []Fault {
	c, sent := &checker{Session: &Session{ID: "the schedule"}}, map[string][]*agents.MessageEntry{}
	for _, message := range Entries[*agents.MessageEntry](clock.Stored) {
		if message.Role == agents.RoleUser {
			sent[message.By] = append(sent[message.By], message)
		}
	}
	for _, firing := range clock.Firings {
		id := firing.WorkflowID
		if len(sent[id]) > 0 || firing.Closed.Before(clock.Paused) {
			c.once(len(sent[id]), "the turn of %s", id)
		}
		due, err := time.Parse(time.RFC3339, id[max(0, len(id)-len("2030-01-31T09:00:00Z")):])
		if len(sent[id]) > 0 && (err != nil || sent[id][0].At.Before(due)) {
			c.report(Early, "%s sent its message at %v", id, sent[id][0].At)
		}
		delete(sent, id)
	}
	for by := range sent {
		c.report(MessageUnwanted, "%q is no firing", by)
	}
	return c.faults
}
