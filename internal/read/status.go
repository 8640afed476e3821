package read

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

// foldUntil folds the last chapter until it has been read, or until enough is known.
func (f *Follower) foldUntil(ctx context.Context, enough func(*journal.View) bool) (turn int, _ *journal.View, err error) {
	head, _ := f.Head()
	r := f.Read(head.Turn, journal.Cursor{})
	r.Silent = true
	for more := true; more && err == nil && r.next.Before(head) && !enough(&r.view); {
		_, more, err = r.Next(ctx)
	}
	return head.Turn, &r.view, err
}

func started(v *journal.View) bool { return v.Started }

// LatestTurn returns the number of the last turn that began, or 0.
func (f *Follower) LatestTurn(ctx context.Context) (int, error) {
	turn, view, err := f.foldUntil(ctx, started)
	if !view.Started {
		turn--
	}
	return turn, err
}

// BeganAt reports whether the follower has a turn's opening and no callback of
// it. Nothing that it may lack can then end a wait early.
func (f *Follower) BeganAt(turn int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	opened := false
	for _, item := range f.tail.From(journal.ChapterStart(turn)) {
		if item.Wait != nil {
			return false
		}
		opened = opened || (item.Input != nil && item.Input.Opens)
	}
	return opened
}

// View returns the fold of the last chapter.
func (f *Follower) View(ctx context.Context) (*journal.View, error) {
	_, view, err := f.foldUntil(ctx, func(*journal.View) bool { return false })
	return view, err
}

// Info describes the session. The follower must be in sync.
func (f *Follower) Info(ctx context.Context) (*agents.SessionInfo, error) {
	session, err := f.Found(ctx)
	if err != nil {
		return nil, err
	}
	view, err := f.View(ctx)
	info := &agents.SessionInfo{
		ID: f.id, ParentID: session.Parent(), RootID: signals.RootOf(f.id), Agent: session.Member(), Owner: session.Owner, Title: session.Title, ForkOf: session.ForkOf,
		Status: agents.SessionWaiting, CreatedAt: session.CreatedAt.UTC(), Cost: view.SessionCost(),
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if info.UpdatedAt = f.updatedAt; f.updatedAt.IsZero() {
		info.UpdatedAt = info.CreatedAt
	}
	if f.ended() {
		info.Status, info.Termination = agents.SessionTerminated, new(*f.tail.Items[len(f.tail.Items)-1].Close)
	} else if view.Started {
		info.Status = agents.SessionRunning
	}
	return info, err
}

// crowded is well past where a session rolls over, and well below where Temporal
// refuses its signals or ends it. A run gets here only while it cannot roll
// over: its turn is inside a long call, or it has no worker.
func crowded(events, bytes int64) bool { return events >= 8000 || bytes >= 16*limits.MiB }

// Crowded reports whether the session's run should be spared further messages.
func (f *Follower) Crowded() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return !f.ended() && (f.run.foundCrowded || crowded(f.run.lastEvent, f.run.bytes))
}

// Unsealed returns the items that may not be in the archive yet. They begin with a page.
func (f *Follower) Unsealed() []journal.Item {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.tail.Clone().Items
}
