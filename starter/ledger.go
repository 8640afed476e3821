package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// A Span narrows a report. An empty field keeps all.
type Span struct {
	// Agent is the root's, so its subagents count with it.
	Agent, Owner string
	// From is within it, and Until is not.
	From, Until time.Time
}

// A ledger reads the archive's, together with what has yet to be sealed.
type ledger struct {
	*Client
	Span
	// owners holds those of root sessions, with nil for one that is erased.
	owners map[string]*string
}

func (c *Client) ledger(span Span) *ledger { return &ledger{c, span, map[string]*string{}} }

// sealLag is how long after a session has come to rest its last page may still be on its way to the archive.
const sealLag = 30 * time.Second

// unsealed returns the lines of the sessions that may be at work, or just were, by day. Any other has sealed its own.
// One that is blocked may have calls that run beside its approval or its doubt.
func (l *ledger) unsealed(ctx context.Context) (map[string][]journal.Line, error) {
	filter := fmt.Sprintf("%s AND ((%s) OR %s >= '%s')", everySession, openWith(string(agents.SessionRunning), signals.StatusPaused, signals.StatusBlocked),
		signals.UpdatedAtAttribute, history.Now(l.temporal).Add(-sealLag).UTC().Format(time.RFC3339))
	days := map[string][]journal.Line{}
	for info, err := range l.list(ctx, &ListOptions{Agent: l.Agent, Owner: l.Owner}, filter) {
		var lines []journal.Line
		if err == nil {
			_, lines, _, err = l.Session(info.ID).unsealed(ctx)
		}
		if err != nil && !errors.Is(err, agents.ErrSessionNotFound) {
			return nil, err
		}
		for _, line := range lines {
			days[line.Day()] = append(days[line.Day()], line)
		}
	}
	return days, nil
}

// unsealed returns the session's lines that the ledger may lack, with its running calls, and the subagents that may have more.
func (s *Session) unsealed(ctx context.Context) (scope *journal.Scope, lines []journal.Line, subagents []string, _ error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	defer f.Release()
	session, err := f.Found(ctx)
	if err != nil {
		return nil, nil, nil, err
	}
	view, err := f.View(ctx)
	items := f.Unsealed()
	for _, item := range items {
		subagents = append(subagents, item.Spawned)
	}
	for _, call := range view.In(journal.Launched) {
		subagents = append(subagents, journal.SubagentID(s.id, call.ID))
	}
	lines = append(journal.Lines(&session.Scope, items), view.OpenLines(&session.Scope)...)
	return &session.Scope, s.client.archive.Owned(&session.Scope, lines), slices.DeleteFunc(subagents, func(id string) bool { return id == "" }), err
}

// enterUnsealed comes before an erasure, which would take those lines with it.
func (s *Session) enterUnsealed(ctx context.Context) error {
	scope, lines, subagents, err := s.unsealed(ctx)
	if errors.Is(err, agents.ErrSessionNotFound) {
		return nil
	} else if err == nil {
		err = s.client.archive.Enter(ctx, scope, lines)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(subagents))) {
		err = cmp.Or(err, s.client.Session(id).enterUnsealed(ctx))
	}
	return err
}

// days yields the lines in the span, a day at a time and newest first, each by its key.
func (l *ledger) days(ctx context.Context) iter.Seq2[map[string]journal.Line, error] {
	return func(yield func(map[string]journal.Line, error) bool) {
		// What is sealed between these two reads is in both, and never in neither.
		live, err := l.unsealed(ctx)
		var days []string
		if err == nil {
			days, err = l.archive.LedgerDays(ctx)
		}
		days = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(days, maps.Keys(live)))))
		for _, day := range slices.Backward(days) {
			var sealed []journal.Line
			if day < l.From.UTC().Format(time.DateOnly) || (!l.Until.IsZero() && day > l.Until.UTC().Format(time.DateOnly)) {
				continue
			} else if sealed, err = l.archive.Ledger(ctx, day); err != nil {
				break
			} else if !yield(l.merge(append(sealed, live[day]...)), nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (l *ledger) merge(lines []journal.Line) map[string]journal.Line {
	tags, merged := l.archive.Tags(names.FoldPerson(l.Owner)), map[string]journal.Line{}
	for _, line := range lines {
		within := line.Finding != nil || (!line.At.Before(l.From) && (l.Until.IsZero() || line.At.Before(l.Until)))
		if !within || (l.Agent != "" && line.Agent != l.Agent) || (l.Owner != "" && !slices.Contains(tags[:], line.Owner)) {
			continue
		}
		// A call that has ended replaces itself as it was running.
		if _, known := merged[line.Key()]; !known || line.Call == nil || line.Call.Outcome != "" {
			merged[line.Key()] = line
		}
	}
	return merged
}

// ownerOf returns nil for a session that is erased.
func (l *ledger) ownerOf(ctx context.Context, sessionID string) (*string, error) {
	root := signals.RootOf(sessionID)
	if owner, known := l.owners[root]; known {
		return owner, nil
	}
	start, err := l.archive.Session(root).Start(ctx)
	if l.owners[root] = nil; start != nil {
		l.owners[root] = &start.Owner
	} else if errors.Is(err, archive.ErrErased) {
		err = nil
	}
	return l.owners[root], err
}
