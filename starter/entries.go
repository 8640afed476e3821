package starter

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// EntriesOptions say where a read of entries begins, and how deep it goes.
type EntriesOptions struct {
	// After is a cursor, record or event to begin after. Nil means the start.
	After agents.Position
	// Subagents adds the entries of each subagent, at any depth, before the
	// result of its call. Each comes inside an [agents.SubagentEntry].
	Subagents bool
}

// Entries yields the session's completed entries in order, loading a page at a time.
// It needs no worker. An error is yielded last.
func (s *Session) Entries(ctx context.Context, opts *EntriesOptions) iter.Seq2[agents.Entry, error] {
	return s.entries(ctx, s.Events, opts)
}

// Entries is [Session.Entries] for one turn.
func (t *Turn) Entries(ctx context.Context, opts *EntriesOptions) iter.Seq2[agents.Entry, error] {
	return t.session.entries(ctx, t.Events, opts)
}

func (s *Session) entries(ctx context.Context, events func(context.Context, *EventsOptions) iter.Seq2[agents.Event, error], opts *EntriesOptions) iter.Seq2[agents.Entry, error] {
	o := *cmp.Or(opts, &EntriesOptions{})
	// An imported call has no subagent here: its entries came with it.
	spawns := func(name string, info agents.EntryInfo) bool {
		return o.Subagents && name == agents.SpawnTool && info.TurnID != ""
	}
	return func(yield func(agents.Entry, error) bool) {
		var working []string
		for event, err := range events(ctx, &EventsOptions{After: o.After, StoredOnly: true}) {
			if err != nil {
				yield(nil, err)
				return
			}
			completed, ok := event.(*agents.EntryCompleted)
			if !ok {
				continue
			}
			if call, ok := completed.Entry.(*agents.ToolCallEntry); ok && spawns(call.Name, call.EntryInfo) {
				working = append(working, call.ToolCallID)
			} else if result, ok := completed.Entry.(*agents.ToolResultEntry); ok && spawns(result.Name, result.EntryInfo) {
				working = slices.DeleteFunc(working, func(id string) bool { return id == result.ToolCallID })
				if !s.subagentEntries(ctx, result.ToolCallID, yield) {
					return
				}
			}
			if !yield(completed.Entry, nil) {
				return
			}
		}
		for _, callID := range working {
			if !s.subagentEntries(ctx, callID, yield) {
				return
			}
		}
	}
}

func (s *Session) subagentEntries(ctx context.Context, callID string, yield func(agents.Entry, error) bool) (more bool) {
	child := s.client.Session(journal.SubagentID(s.id, callID))
	info, err := child.Info(ctx)
	if errors.Is(err, agents.ErrSessionNotFound) {
		return true // the call did not run
	} else if err != nil {
		yield(nil, err)
		return false
	}
	for entry, err := range child.Entries(ctx, &EntriesOptions{Subagents: true}) {
		if _, deeper := entry.(*agents.SubagentEntry); err == nil && !deeper {
			own := agents.EntryInfo{ID: entry.Info().ID + strings.TrimPrefix(child.id, info.RootID), At: entry.Info().At}
			entry = &agents.SubagentEntry{EntryInfo: own, SessionID: child.id, Agent: info.Agent, ToolCallID: callID, Entry: entry}
		}
		if !yield(entry, err) || err != nil {
			return false
		}
	}
	return true
}
