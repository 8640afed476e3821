package read

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/feed"
)

// A Reader walks a journal from the start of a chapter, and turns what lies
// after a cursor into events. It is for one goroutine.
type Reader struct {
	// Silent makes the reader fold items and yield no events. NoDeltas leaves out live text.
	Silent, NoDeltas bool
	// Viewer is who reads. If they own the session, they are shown it through a [journal.Veil].
	Viewer string
	// Patient says that the reader waits only for a turn to end or to block.
	Patient bool
	// Live says that the reader has been there since before the open reply
	// began. It becomes true by itself once the reader has caught up.
	Live bool

	follower *Follower
	after    journal.Cursor
	view     journal.View
	item     *journal.Item
	// next is the position to read, and page the start of its page.
	next, page journal.Position
	queue      []journal.Item
	session    *journal.Session
	listener   *feed.Listener
	changed    <-chan struct{}
	reply      liveReply
	// asked holds the waits that opened after the cursor and are still open.
	asked []journal.Wait
}

// Read returns a reader of the chapters from turn on.
func (f *Follower) Read(turn int, after journal.Cursor) *Reader {
	start := journal.ChapterStart(turn)
	return &Reader{follower: f, after: after, next: start, page: start}
}

// Check reports a cursor that the session has not issued. The follower must be in sync.
func (f *Follower) Check(ctx context.Context, c journal.Cursor) error {
	if c == (journal.Cursor{}) {
		return nil
	}
	r := f.Read(c.Turn, c)
	r.Silent = true
	for r.view.At.Before(c.Position) {
		if _, more, err := r.Next(ctx); err != nil {
			return err
		} else if !more {
			break
		}
	}
	if r.view.At != c.Position {
		return fmt.Errorf("%w: session %q has not issued it", agents.ErrInvalidCursor, f.id)
	}
	return nil
}

// View returns the fold of the current chapter so far.
func (r *Reader) View() *journal.View { return &r.view }

// Item returns the item that the last call to Next consumed, or nil.
func (r *Reader) Item() *journal.Item { return r.item }

// Position returns the position of the next item.
func (r *Reader) Position() journal.Position { return r.next }

// Record returns the record at the reader's position.
func (r *Reader) Record(ctx context.Context) (agents.Record, error) {
	return r.view.Record(r.follower.id, r.follower.loader(ctx))
}

// Changed is closed when there may be more to read than Next last found.
func (r *Reader) Changed() <-chan struct{} { return r.changed }

// Next consumes one item, without waiting, and returns its events. When more is
// false the reader has caught up, and the events are any new live text.
func (r *Reader) Next(ctx context.Context) (events []agents.Event, more bool, err error) {
	r.item = nil
	if len(r.queue) == 0 {
		if err := r.fill(ctx); err != nil {
			return nil, false, err
		}
	}
	if len(r.queue) == 0 {
		events = r.delta()
		r.Live = true
		return events, false, nil
	}
	item := &r.queue[0]
	veil, veiled := r.veil()
	if veiled {
		item = veil.Over(*item, &r.view)
	}
	if item.Reply != nil {
		events = r.delta()
	}
	if r.Silent || !r.isAfterCursor(item.Position) {
		r.view.Apply(item)
		r.skipped(item)
	} else {
		projected, err := r.follower.projections.project(&r.view, r.session, item, r.follower.loader(ctx))
		if err != nil {
			return nil, false, err
		}
		if veiled {
			veil.Entries(projected)
		}
		events = append(events, r.shown(item, unread(r, item, projected))...)
	}
	if item.Wait != nil && r.isAfterCursor(item.Position) {
		// An opening's first events are its waits, in this order.
		r.asked = append(r.asked, unread(r, item, item.Wait.Waits)...)
	} else if item.Resolve != nil {
		r.asked = slices.DeleteFunc(r.asked, func(p journal.Wait) bool { return p.ID == item.Resolve.Callback })
	}
	r.item, r.queue, r.next = item, r.queue[1:], item.Next()
	if item.EndsPage() {
		r.page = r.next
	}
	return events, true, nil
}

// veil returns what stands between the session and its viewer, if anything does.
func (r *Reader) veil() (journal.Veil, bool) {
	return journal.Veil{Owner: r.Viewer}, r.Viewer != "" && r.session != nil && names.SamePerson(r.session.Owner, r.Viewer)
}

// Items yields the items from here on, with no events, until the reader has caught up, or with wait until the session ends.
func (r *Reader) Items(ctx context.Context, wait bool) iter.Seq2[*journal.Item, error] {
	return func(yield func(*journal.Item, error) bool) {
		for r.Silent = true; ; {
			switch _, more, err := r.Next(ctx); {
			case err != nil:
				yield(nil, err)
				return
			case more && (!yield(r.item, nil) || r.item.Close != nil), !more && !wait:
				return
			case !more:
				select {
				case <-r.changed:
				case <-ctx.Done():
					yield(nil, ctx.Err())
					return
				}
			}
		}
	}
}

// IsNewlyBlocked reports whether a wait that opened after the reader's cursor blocks the turn.
func (r *Reader) IsNewlyBlocked() bool {
	return slices.ContainsFunc(r.asked, func(w journal.Wait) bool { return r.view.Blocker(&w) != nil })
}

// isAfterCursor reports whether any of an item's events lie after the reader's cursor.
func (r *Reader) isAfterCursor(p journal.Position) bool {
	return r.after.Before(p) || (r.after.Position == p && r.after.Within > 0)
}

// unread drops the part of an item that lies before the reader's cursor.
func unread[T any](r *Reader, item *journal.Item, parts []T) []T {
	if item.Position != r.after.Position {
		return parts
	}
	return parts[min(r.after.Within, len(parts)):]
}

func (r *Reader) fill(ctx context.Context) error {
	f := r.follower
	f.mu.Lock()
	if !r.Patient {
		f.hurry()
	}
	r.changed, r.session, r.listener = f.readers.first(), f.session, f.live
	// Until a session is accepted, it is not known whether it has an imported chapter.
	known := f.accepted || len(f.tail.Items) > 0
	if r.next.Turn == journal.ImportedChapter && known && f.session.Imported == "" {
		r.next, r.page = journal.ChapterStart(1), journal.ChapterStart(1)
	}
	sealed, err := r.next.Before(f.tail.Start) && (known || r.next.Turn != journal.ImportedChapter), f.err
	if !sealed {
		if r.queue = f.tail.From(r.next); len(r.queue) == 0 && !r.Silent {
			r.changed = f.readers.join()
		}
	}
	f.mu.Unlock()
	if !sealed {
		if len(r.queue) > 0 {
			return nil
		}
		return err
	}
	var page []journal.Item
	if err := f.hub.outlast(ctx, func() (err error) {
		page, err = f.store.Page(ctx, r.page)
		return err
	}); err != nil {
		return err
	}
	if r.queue = page[min(r.next.Index-r.page.Index, len(page)):]; len(r.queue) == 0 {
		return fmt.Errorf("the archive of session %q disagrees with its history at turn %d", f.id, r.next.Turn)
	}
	return nil
}

// liveReply is how much of the open reply a reader has shown.
type liveReply struct {
	attempt, offset int
	// added is the id of the reply's EntryAdded, while that was the last event.
	added agents.Cursor
	// joined: the reader began in the middle of the reply, and cannot know what its caller has.
	joined bool
	// skipFirst: the reader began right after the first delta, whose length it does not know.
	skipFirst bool
}

// skipped notes an item that lies before the reader's cursor.
func (r *Reader) skipped(item *journal.Item) {
	if item.Position == r.after.Position && r.view.Speaking {
		resumes := r.after.Attempt > 0
		r.reply = liveReply{attempt: r.after.Attempt, offset: r.after.Offset, joined: !resumes, skipFirst: !resumes && item.Speaking}
	}
}

// shown notes an item's events, and adds the text of a reply that was too quick to be announced.
func (r *Reader) shown(item *journal.Item, events []agents.Event) []agents.Event {
	switch {
	case item.Speaking && len(events) > 0:
		r.reply = liveReply{added: events[0].Position(), joined: !r.Live}
	case item.Reply != nil && !r.NoDeltas:
		entryID := journal.ReplyID(item.Turn, r.view.Steps)
		i := slices.IndexFunc(events, func(e agents.Event) bool {
			added, ok := e.(*agents.EntryAdded)
			return ok && added.Entry.Info().ID == entryID
		})
		if _, text := r.listener.Text(entryID); i >= 0 && text != "" {
			return slices.Insert(events, i+1, agents.Event(&agents.TextDelta{EventInfo: events[i].Info(), EntryID: entryID, Text: text}))
		}
	case len(events) > 0:
		r.reply.added = ""
	}
	return events
}

// delta returns the open reply's text that the reader has not shown, if there is any.
func (r *Reader) delta() []agents.Event {
	if r.Silent || r.NoDeltas || !r.view.Speaking || r.view.At.Before(r.after.Position) {
		return nil
	}
	entryID := journal.ReplyID(r.view.At.Turn, r.view.Steps)
	attempt, text := r.listener.Text(entryID)
	was := r.reply
	if text == "" || attempt < was.attempt || (attempt == was.attempt && len(text) <= was.offset) {
		return nil
	}
	r.reply = liveReply{attempt: attempt, offset: len(text), joined: was.skipFirst}
	if was.skipFirst {
		return nil
	}
	delta := &agents.TextDelta{EntryID: entryID, Text: text, Reset: was.joined || (attempt != was.attempt && attempt > 1)}
	if !delta.Reset {
		delta.Text = text[was.offset:]
	}
	delta.TurnID = journal.TurnID(r.view.At.Turn)
	if delta.ID = was.added; delta.ID == "" {
		delta.ID = journal.Cursor{Position: r.view.At, Attempt: attempt, Offset: len(text)}.Encode(r.follower.id)
	}
	return []agents.Event{delta}
}
