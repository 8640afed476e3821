package journal

import (
	"slices"

	"github.com/perdure-run/agents"
)

// A ScreenedHistory gathers entries, with what hooks made of each user message in its place.
type ScreenedHistory struct {
	// Through is the last turn to gather. Of later ones, it keeps only how its doubts were settled.
	Through int

	groups []entryGroup
	doubts []string
}

// AwaitsFindings reports whether a later item could still add an entry.
func (h *ScreenedHistory) AwaitsFindings() bool { return len(h.doubts) > 0 }

// An entryGroup is an entry, with the context that came with it.
type entryGroup struct {
	at       Position
	imported bool
	// sent is the first entry as it was, if that is a message.
	sent    *agents.MessageEntry
	entries []agents.Entry
}

// Add takes the next item, with the events that it yields.
func (h *ScreenedHistory) Add(item *Item, events []agents.Event, load Loader) error {
	settles := item.Resolve != nil && slices.Contains(h.doubts, item.Resolve.Callback)
	switch kind, _ := item.WaitKind(); {
	case settles:
		h.doubts = slices.DeleteFunc(h.doubts, func(id string) bool { return id == item.Resolve.Callback })
	case item.Turn > h.Through:
		return nil
	case item.Wait != nil && kind == Doubt:
		h.doubts = append(h.doubts, item.Wait.Waits[0].ID)
	case item.Screened != nil:
		return h.rewrite(item.Screened.Changed, load)
	}
	for _, event := range events {
		if completed, ok := event.(*agents.EntryCompleted); ok {
			h.add(item, completed.Entry)
		}
	}
	return nil
}

func (h *ScreenedHistory) add(item *Item, entry agents.Entry) {
	context, ok := entry.(*agents.ContextMessage)
	if len(h.groups) == 0 || !ok || context.Kind != agents.ContextInput {
		sent, _ := entry.(*agents.MessageEntry)
		h.groups = append(h.groups, entryGroup{at: item.Position, imported: item.Imported != nil, sent: sent})
	}
	last := &h.groups[len(h.groups)-1]
	last.entries = append(last.entries, entry)
}

func (h *ScreenedHistory) rewrite(changed []Rewrite, load Loader) error {
	for _, rewrite := range changed {
		message, err := rewrite.Message.Load(load)
		if err != nil {
			return err
		}
		for i, group := range slices.Backward(h.groups) {
			if sent := group.sent; group.at == rewrite.At && sent != nil {
				if h.groups[i].entries = nil; len(message.Content) > 0 {
					h.groups[i].entries = inputEntries(group.at, sent.At, sent.By, message)
				}
				break
			}
		}
	}
	return nil
}

// Imported counts the first entries, which are as they were imported.
func (h *ScreenedHistory) Imported() (n int) {
	for _, group := range h.groups {
		if group.imported {
			n += len(group.entries)
		}
	}
	return n
}

// Entries returns them in order.
func (h *ScreenedHistory) Entries() (entries []agents.Entry) {
	for _, group := range h.groups {
		entries = append(entries, group.entries...)
	}
	return entries
}
