package main

import (
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
)

// A view prints events. Later releases may add types, which it skips.
type view struct {
	// shown is what has been printed of the reply that is being written.
	shown string
}

func (v *view) show(event agents.Event) {
	switch e := event.(type) {
	case *agents.TurnStarted:
		fmt.Printf("[%s started]\n", e.TurnID)
	case *agents.TextDelta:
		if e.Reset {
			v.catchUp(e.Text) // the model call was retried, or this reader came late
		} else {
			v.catchUp(v.shown + e.Text)
		}
	case *agents.EntryCompleted:
		v.showEntry(e.Entry)
	case *agents.CallbackOpened:
		fmt.Printf("[%s See: perdure approvals]\n", e.Callback.Title)
	case *agents.TurnEnded:
		if failed, ok := e.State.(*agents.Failed); ok {
			fmt.Printf("[%s failed: %s]\n", e.TurnID, failed.Error.Message)
		} else {
			fmt.Printf("[%s ended]\n", e.TurnID)
		}
	}
}

func (v *view) showEntry(entry agents.Entry) {
	switch e := entry.(type) {
	case *agents.ToolResultEntry:
		fmt.Printf("[%s: %s]\n", e.Name, e.Outcome)
	case *agents.MessageEntry:
		if e.Role == agents.RoleUser {
			fmt.Println(">", e.Text)
			return
		}
		// Deltas can be missed. This entry always has the whole text.
		v.catchUp(e.Text)
		fmt.Println()
		v.shown = ""
	}
}

// catchUp prints what is new in text, or all of it on a new line if it differs from what was shown.
func (v *view) catchUp(text string) {
	rest, continues := strings.CutPrefix(text, v.shown)
	if !continues {
		fmt.Println()
	}
	fmt.Print(rest)
	v.shown = text
}
