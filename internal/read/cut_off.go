package read

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
)

// restore reads a session that only the archive still has, or returns absent.
func (f *Follower) restore(ctx context.Context, absent error) error {
	session, err := f.store.Start(ctx)
	switch {
	case errors.Is(err, archive.ErrErased):
		return fmt.Errorf("%w: %q: %w", agents.ErrSessionNotFound, f.id, err)
	case err != nil:
		return err
	case session == nil:
		return absent
	}
	if own := f.hub.source.Namespace; session.Namespace != own {
		return fmt.Errorf("session %q is in the namespace %q, and this client reads %q; set its Namespace option", f.id, session.Namespace, own)
	}
	turn, chapter, err := f.store.LastChapter(ctx)
	if err != nil {
		return err
	}
	if n := len(chapter); n == 0 || chapter[n-1].Close == nil {
		chapter = append(chapter, journal.Conclude(turn, chapter, *journal.Killed.Termination(), nil)...)
	}
	f.update(ctx, func() {
		f.session, f.accepted = session, true
		f.tail = journal.Tail{Start: journal.ChapterStart(turn), Items: chapter}
		f.dropSegment()
	})
	return nil
}

// errReset stops the reading of a run at the point where a reset made it.
var errReset = errors.New("the run is a reset")

// leaveReset goes back to the run that a reset was made from, since the journal's true end is there.
func (f *Follower) leaveReset(ctx context.Context, run *stream, at history.Place) error {
	base, err := persist(ctx, f.hub, func() (string, error) { return f.hub.source.Superseded(ctx, at.WorkflowID, at.RunID) })
	if at.RunID, at.Token = base, nil; err == nil && base != "" {
		_, err = f.hub.describe(ctx, at)
	}
	if history.IsNotFound(err) {
		return f.restore(ctx, fmt.Errorf("%w: %q", agents.ErrSessionNotFound, f.id))
	} else if err != nil {
		return err
	}
	f.update(ctx, func() {
		if run.goesOn = base == ""; !run.goesOn {
			f.run = &stream{Place: at}
		}
	})
	return nil
}

// Orphan waits until the session's workflow is known to have closed, and returns the id of its turn's if that still runs.
func (f *Follower) Orphan(ctx context.Context) (workflowID string, err error) {
	err = f.await(ctx, func() bool {
		if workflowID = ""; f.segment != nil && !f.segment.closed {
			workflowID = f.segment.WorkflowID
		}
		return f.run.closed || f.ended()
	})
	return workflowID, err
}

// sealWait bounds the sealing of an end that a reader has derived.
const sealWait = 5 * time.Second

// conclude ends the journal of a session that was cut off, once its turn has stopped writing.
func (f *Follower) conclude(ctx context.Context) error {
	var tail journal.Tail
	var run history.Place
	var cutOff journal.CutOff
	var scope journal.Scope
	var known bool
	if err := f.await(ctx, func() bool {
		f.hurry()
		tail, run, cutOff, known = f.tail.Clone(), f.run.Place, f.cutOff, f.accepted && f.format <= format.Current
		if known {
			scope = f.session.Scope
		}
		return f.segment == nil || f.segment.closed
	}); err != nil {
		return err
	}
	start := journal.ChapterStart(tail.Next().Turn)
	var chapter []journal.Item
	if err := f.walk(ctx, start, &tail, func(item *journal.Item) { chapter = append(chapter, *item) }); err != nil {
		return err
	}
	dropped, err := f.dropped(ctx, run, &tail)
	if err != nil {
		return err
	}
	last := journal.Conclude(start.Turn, chapter, *cutOff.Termination(), dropped)
	if known {
		// So that this end, and the cursors into it, outlast Temporal's retention. A
		// reader may lack the right to write, and workers see to it as well.
		sealing, cancel := context.WithTimeout(ctx, sealWait)
		defer cancel()
		_, _ = f.store.Seal(sealing, &scope, append(tail.Items, last...))
	}
	f.update(ctx, func() { f.merge(&journal.Batch{Items: last}) })
	return nil
}

// walk visits the items from the start of a page through the end of a tail.
func (f *Follower) walk(ctx context.Context, from journal.Position, tail *journal.Tail, visit func(*journal.Item)) error {
	err := f.store.Walk(ctx, from, tail.Start, func(item *journal.Item) error {
		visit(item)
		return nil
	})
	for _, item := range tail.From(from) {
		visit(&item)
	}
	return err
}
