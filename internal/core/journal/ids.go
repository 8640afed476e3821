package journal

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/perdure-run/agents/signals"
)

// Ids begin with their turn's number, so that a reader knows which chapter to open.

// ReplyID returns the entry id of a model call's reply.
func ReplyID(turn, step int) string { return fmt.Sprintf("reply-%d-%d", turn, step) }

// CallID returns the id of a reply's nth tool call.
func CallID(turn, step, n int) string { return fmt.Sprintf("call-%d-%d-%d", turn, step, n) }

// WaitID returns the id of a wait about a call. Where a call can have several of
// a kind, n tells them apart. A subagent's ids end as its session's does, so
// they are unique in the tree and say who waits.
func WaitID(sessionID string, kind Kind, callID string, n int) string {
	id := string(kind) + strings.TrimPrefix(callID, "call")
	if n > 0 {
		id += "-" + strconv.Itoa(n)
	}
	return id + strings.TrimPrefix(sessionID, signals.RootOf(sessionID))
}

// KindOf returns the kind of wait that an id names.
func KindOf(waitID string) Kind {
	kind, _, _ := strings.Cut(waitID, "-")
	return Kind(kind)
}

// CallbackSession returns the session that a callback id belongs to, given any session of its tree.
func CallbackSession(sessionID, callbackID string) string {
	return signals.RootOf(sessionID) + strings.TrimPrefix(callbackID, signals.RootOf(callbackID))
}

// CallbackTurn returns the turn that a callback id belongs to, or 0.
func CallbackTurn(callbackID string) int {
	_, numbers, _ := strings.Cut(callbackID, "-")
	first, _, _ := strings.Cut(numbers, "-")
	turn, _ := strconv.Atoi(first)
	return max(turn, 0)
}

// SubagentID returns the id of the session that a call starts.
func SubagentID(parentID, callID string) string {
	return signals.RootOf(parentID) + "~" + Hash([]byte(parentID + "\x00" + callID))[:16]
}

// EntryID returns the id of the nth entry that an item yields.
func EntryID(p Position, n int) string { return fmt.Sprintf("entry-%d-%d-%d", p.Turn, p.Index, n) }

var callIDSyntax = regexp.MustCompile(`^call-\d+-\d+-\d+$`)

// IsCallID reports whether CallID could have returned id.
func IsCallID(id string) bool { return callIDSyntax.MatchString(id) }

const turnPrefix = "turn-"

// TurnID returns the id of a session's nth turn, counted from 1, and "" for 0.
func TurnID(n int) string {
	if n == 0 {
		return ""
	}
	return turnPrefix + strconv.Itoa(n)
}

// TurnNumber is the inverse of [TurnID]. It returns 0 for what is not a turn id.
func TurnNumber(turnID string) int {
	n, err := strconv.Atoi(strings.TrimPrefix(turnID, turnPrefix))
	if err != nil || n < 1 || TurnID(n) != turnID {
		return 0
	}
	return n
}
