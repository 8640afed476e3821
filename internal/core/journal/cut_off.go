package journal

import (
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
)

// Conclude returns the items that end a journal whose session could not write
// them, having been terminated, reset or having failed. It is given the last chapter.
// Every reader derives the same items, so their cursors agree. They open no doubt, which nobody could settle.
func Conclude(turn int, chapter []Item, end agents.Termination, dropped []Input) []Item {
	w := Writer{Format: format.One, State: State{Tail: Tail{Start: ChapterStart(turn), Items: slices.Clip(chapter)}}}
	for i := range chapter {
		w.View.Apply(&chapter[i])
	}
	switch {
	case w.View.Active():
		w.Settle(Reply{})
		w.endWaits(func(*Wait) bool { return true })
		outcome := &Outcome{Kind: Interrupted, Cause: agents.CauseOperator}
		if end.Error != nil {
			outcome = &Outcome{Kind: Failed, Failure: end.Error}
		}
		w.Write(Fact{End: outcome})
	case len(chapter) == 0:
		// Between turns this item is in the history but not yet in the archive.
		w.Write(Fact{Waiting: true})
	default:
		w.Ahead = w.View
	}
	w.Close(&end)
	items := w.Flush().Items
	items[len(items)-1].Dropped = dropped
	return items
}

// A CutOff is a way in which a session's workflow closes without journalling an end.
type CutOff string

// The cut-offs.
const (
	Broken CutOff = "failed"
	Killed CutOff = "terminated"
	Reset  CutOff = "reset"
)

// Termination returns the session's end.
func (c CutOff) Termination() *agents.Termination {
	if c == Broken {
		failure := &agents.Failure{Code: agents.CodeSessionFailed, Message: "the session's workflow failed; Temporal has its error"}
		return &agents.Termination{Kind: agents.TerminationFailed, Error: failure}
	}
	return &agents.Termination{Kind: agents.TerminationCancelled, Cause: agents.CauseOperator, Reason: "its workflow was " + string(c) + "; fork it to go on"}
}
