package starter

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

const (
	// inboxReads is how many sessions are read at once.
	inboxReads = 8
	// clockSlack is how far the clock of a session's start may be ahead of that of its callbacks.
	clockSlack = time.Second
)

// ListCallbacks yields the open callbacks of all sessions, oldest first, and reads only as many
// sessions as it must. One that opened a moment ago may be missing. An error is yielded last.
func (c *Client) ListCallbacks(ctx context.Context, opts *ListOptions) iter.Seq2[agents.Callback, error] {
	return func(yield func(agents.Callback, error) bool) {
		var unread []*agents.SessionInfo
		for info, err := range c.list(ctx, opts, openWith(signals.StatusBlocked, signals.StatusDoubt)) {
			if err != nil {
				yield(agents.Callback{}, err)
				return
			}
			unread = append(unread, info)
		}
		// No callback is older than its session, so the younger sessions can wait.
		slices.SortFunc(unread, func(a, b *agents.SessionInfo) int { return a.CreatedAt.Compare(b.CreatedAt) })
		var found []agents.Callback
		for len(unread) > 0 {
			batch := unread[:min(len(unread), 4*inboxReads)]
			more, err := c.callbacksOf(ctx, batch, cmp.Or(opts, &ListOptions{}).Approver)
			if err != nil {
				yield(agents.Callback{}, err)
				return
			}
			unread, found = unread[len(batch):], append(found, more...)
			slices.SortFunc(found, journal.InboxOrder)
			for ; len(found) > 0 && (len(unread) == 0 || found[0].OpenedAt.Add(clockSlack).Before(unread[0].CreatedAt)); found = found[1:] {
				if !yield(found[0], nil) {
					return
				}
			}
		}
	}
}

// ListCallbacksPage returns up to size callbacks of [Client.ListCallbacks], for a caller that cannot
// hold an iterator. After is empty, or the next of the page before; next is empty at the end.
// A callback that stays open is on exactly one page, whatever others do meanwhile.
func (c *Client) ListCallbacksPage(ctx context.Context, after string, size int, opts *ListOptions) (callbacks []agents.Callback, next string, _ error) {
	last, err := journal.ParseInboxCursor(after)
	if err = cmp.Or(err, checkPageSize(size)); err != nil {
		return nil, "", err
	}
	for callback, err := range c.ListCallbacks(ctx, opts) {
		switch {
		case err != nil:
			return nil, "", err
		case len(callbacks) == size:
			return callbacks, journal.InboxCursor(callbacks[size-1]), nil
		case journal.InboxOrder(callback, last) > 0:
			callbacks = append(callbacks, callback)
		}
	}
	return callbacks, "", nil
}

func (c *Client) callbacksOf(ctx context.Context, sessions []*agents.SessionInfo, approver string) ([]agents.Callback, error) {
	open := make([][]agents.Callback, len(sessions))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(inboxReads)
	for i, info := range sessions {
		reads.Go(func() (err error) {
			if open[i], err = c.Session(info.ID).openCallbacks(ctx, approver); errors.Is(err, agents.ErrSessionNotFound) {
				return nil // it was erased a moment ago
			}
			return err
		})
	}
	err := reads.Wait()
	return slices.Concat(open...), err
}

// openCallbacks returns those that the session keeps: a subagent has its own, and a root all doubts.
func (s *Session) openCallbacks(ctx context.Context, approver string) (open []agents.Callback, _ error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	head, _ := f.Head()
	reader := s.reader(f, head.Turn, journal.Cursor{})
	for _, err := range reader.Items(ctx, false) {
		if err != nil {
			return nil, err
		}
	}
	for _, wait := range reader.View().Inbox() {
		if !wait.IsOwn() || (wait.Kind.Rules().Outlives && signals.RootOf(s.id) != s.id) || (approver != "" && !wait.MayAnswer(approver)) {
			continue
		}
		callback, err := wait.Callback(s.id, s.client.archive.Session(s.id).Loader(ctx))
		if err == nil {
			err = s.addBackground(ctx, f, &callback, time.Time{})
		}
		if err != nil {
			return nil, err
		} else if approver == "" || callback.MayAnswer(approver) {
			open = append(open, callback)
		}
	}
	return open, nil
}
