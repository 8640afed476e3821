package describe

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// A Call is a tool call with the arguments that it runs with, which an approver may have edited.
type Call struct {
	ID, Name  string
	Arguments json.RawMessage
}

// Calls are the tool calls that have no result yet.
type Calls []Call

// Follow keeps the calls up to date. For a tool's result it returns the call that has ended.
func (calls *Calls) Follow(event agents.Event) (ended Call) {
	switch e := event.(type) {
	case *agents.CallbackUpdated:
		calls.edit(e.Callback.ID, e.Answer)
	case *agents.CallbackResolved:
		calls.edit(e.CallbackID, e.Answer)
	case *agents.EntryCompleted:
		switch entry := e.Entry.(type) {
		case *agents.ToolCallEntry:
			*calls = append(*calls, Call{entry.ToolCallID, entry.Name, entry.Arguments})
		case *agents.ToolResultEntry:
			ended.Name = entry.Name
			if i := slices.IndexFunc(*calls, func(c Call) bool { return c.ID == entry.ToolCallID }); i >= 0 {
				ended = (*calls)[i]
				*calls = slices.Delete(*calls, i, i+1)
			}
		}
	}
	return ended
}

// edit passes over a subagent's callbacks, whose ids have a suffix.
func (calls *Calls) edit(callbackID string, answer *agents.Answer) {
	for i, call := range *calls {
		isOwn := signals.RootOf(callbackID) == callbackID && strings.HasPrefix(callbackID+"-", journal.WaitID("", journal.Approval, call.ID, 0)+"-")
		if answer != nil && len(answer.Arguments) > 0 && isOwn {
			(*calls)[i].Arguments = answer.Arguments
		}
	}
}
