package journal

import (
	"fmt"
	"regexp"
	"strings"
)

// Ids begin with their turn's number, so that a reader knows which chapter to open.

// ReplyID returns the entry id of a model call's reply.
func ReplyID(turn, step int) string { return fmt.Sprintf("reply-%d-%d", turn, step) }

// CallID returns the id of a reply's nth tool call.
func CallID(turn, step, n int) string { return fmt.Sprintf("call-%d-%d-%d", turn, step, n) }

// CallbackID returns the id of the callback that asks about a call.
func CallbackID(callID string) string { return "approval-" + strings.TrimPrefix(callID, "call-") }

// CallbackTurn returns the turn that a callback id belongs to, or 0.
func CallbackTurn(callbackID string) (turn int) {
	if _, err := fmt.Sscanf(callbackID, "approval-%d-", &turn); err != nil {
		return 0
	}
	return max(turn, 0)
}

// EntryID returns the id of the nth entry that an item yields.
func EntryID(p Position, n int) string { return fmt.Sprintf("entry-%d-%d-%d", p.Turn, p.Index, n) }

var callIDSyntax = regexp.MustCompile(`^call-\d+-\d+-\d+$`)

// IsCallID reports whether CallID could have returned id.
func IsCallID(id string) bool { return callIDSyntax.MatchString(id) }
