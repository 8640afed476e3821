package read

import (
	"slices"
	"sync/atomic"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// keptBodyBytes bounds what an item's events may have taken from the archive, if they are to be kept.
const keptBodyBytes = 64 * limits.KiB

// projections holds the events of a session's latest items, so that a crowd decodes each once.
// Every reader gets a copy, which it may change. The zero value is ready.
type projections [32]atomic.Pointer[projection]

type projection struct {
	item    *journal.Item
	session *journal.Session
	events  []agents.Event
}

// project does what [journal.View.Project] does.
func (p *projections) project(view *journal.View, session *journal.Session, item *journal.Item, load journal.Loader) ([]agents.Event, error) {
	slot := &p[item.Index%len(p)]
	if kept := slot.Load(); kept != nil && kept.item == item && kept.session == session {
		view.Apply(item)
		events, _ := copyEvents(kept.events)
		return events, nil
	}
	loaded := 0
	events, err := view.Project(session, item, func(hash string) ([]byte, error) {
		data, err := load(hash)
		loaded += len(data)
		return data, err
	})
	if err == nil && loaded <= keptBodyBytes {
		if copies, ok := copyEvents(events); ok {
			slot.Store(&projection{item, session, copies})
		}
	}
	return events, err
}

// copyEvents knows the events that every turn has, and reports false for the rarer ones.
func copyEvents(events []agents.Event) (_ []agents.Event, ok bool) {
	copies := make([]agents.Event, len(events))
	for i, event := range events {
		switch e := event.(type) {
		case *agents.EntryAdded:
			added := *e
			added.Entry, ok = copyEntry(e.Entry)
			copies[i] = &added
		case *agents.EntryCompleted:
			completed := *e
			completed.Entry, ok = copyEntry(e.Entry)
			copies[i] = &completed
		case *agents.TurnStarted:
			copies[i], ok = new(*e), true
		case *agents.SessionUpdated:
			copies[i], ok = new(*e), e.Termination == nil
		default:
			ok = false
		}
		if !ok {
			return nil, false
		}
	}
	return copies, true
}

func copyEntry(entry agents.Entry) (agents.Entry, bool) {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		message := *e
		message.Content = copyBlocks(e.Content)
		return &message, true
	case *agents.ReasoningEntry:
		return new(*e), true
	case *agents.ToolCallEntry:
		call := *e
		call.Arguments = slices.Clone(e.Arguments)
		return &call, true
	case *agents.ToolResultEntry:
		result := *e
		result.Content, result.EditedArguments = copyBlocks(e.Content), slices.Clone(e.EditedArguments)
		result.StructuredContent, result.Meta = slices.Clone(e.StructuredContent), slices.Clone(e.Meta)
		return &result, true
	}
	return nil, false
}

func copyBlocks(blocks []agents.Block) []agents.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		blocks[i].Data = slices.Clone(blocks[i].Data)
	}
	return blocks
}
