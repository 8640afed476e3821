package check

import (
	"strings"

	"github.com/perdure-run/agents"
)

// messages holds the history's user messages against what their senders were told.
func (c *checker) messages() {
	accepted := map[string]bool{}
	for _, send := range c.Sends {
		accepted[send.Text] = accepted[send.Text] || send.TurnID != ""
	}

	stored, last := map[string]Send{}, map[string]string{}
	for _, entry := range Entries[*agents.MessageEntry](c.Stored) {
		if entry.Role != agents.RoleUser {
			continue
		}
		if earlier, ok := stored[entry.Text]; ok {
			c.report(MessageDoubled, "%q is in %s and again in %s", entry.Text, earlier.TurnID, entry.TurnID)
			continue
		}
		if !accepted[entry.Text] {
			c.report(MessageUnwanted, "%q is in %s", entry.Text, entry.TurnID)
		}
		stored[entry.Text] = Send{Text: entry.Text, TurnID: entry.TurnID, Started: last[entry.TurnID] == ""}
		last[entry.TurnID] = entry.Text
	}

	for _, send := range c.Sends {
		switch found, ok := stored[send.Text]; {
		case send.TurnID == "":
		case !ok:
			c.report(MessageLost, "told %+v", send)
		case found != send:
			c.report(MessageMisplaced, "told %+v, stored %+v", send, found)
		}
	}

	// The model's final reply ends by quoting the last message that it was shown.
	for _, end := range Events[*agents.TurnEnded](c.Stored) {
		if record, ok := end.State.(*agents.Completed); ok && !strings.HasSuffix(record.Text, last[end.TurnID]) {
			c.report(MessageUnread, "%s answers %q with %q", end.TurnID, last[end.TurnID], record.Text)
		}
	}
}
