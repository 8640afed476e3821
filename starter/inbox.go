package starter

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

const (
	// inboxReads is how many sessions are read at once.
	inboxReads = 8
	// inboxPatience is how long one session may hold up the list.
	inboxPatience = 15 * time.Second
)

// ListCallbacks yields the open callbacks of all sessions, beginning with the session that has waited longest.
// It reads sessions only as the list is used. A callback that opened a moment ago may be missing.
// A session that cannot be read is one item, of the kind [agents.CallbackUnreadable]. An error is yielded last.
func (c *Client) ListCallbacks(ctx context.Context, opts *ListOptions) iter.Seq2[agents.Callback, error] {
	o := cmp.Or(opts, &ListOptions{})
	return func(yield func(agents.Callback, error) bool) {
		after, err := parsePlace(string(o.After))
		var batch []listed
		flush := func() bool {
			open := c.callbacksOf(ctx, batch, o.Approver, after)
			batch, err = nil, ctx.Err()
			return err == nil && !slices.ContainsFunc(open, func(callback agents.Callback) bool { return !yield(callback, nil) })
		}
		if err == nil {
			for found, failure := range c.inOrder(ctx, o, openWith(signals.StatusBlocked, signals.StatusDoubt), oldestFirst, after) {
				if err = failure; err != nil {
					break
				} else if batch = append(batch, found); len(batch) == 2*inboxReads && !flush() {
					break
				}
			}
		}
		if err == nil && len(batch) > 0 {
			flush()
		}
		if err != nil {
			yield(agents.Callback{}, err)
		}
	}
}

// ListCallbacksPage returns up to size callbacks of [Client.ListCallbacks], for a caller that cannot
// hold an iterator. After is empty, or the next of the page before; next is empty at the end.
// No callback that stays open is missed. A doubt may come twice, if its session has a turn meanwhile.
func (c *Client) ListCallbacksPage(ctx context.Context, after string, size int, opts *ListOptions) (callbacks []agents.Callback, next string, _ error) {
	if err := checkPageSize(size); err != nil {
		return nil, "", err
	}
	o := *cmp.Or(opts, &ListOptions{})
	o.After = agents.Cursor(after)
	for callback, err := range c.ListCallbacks(ctx, &o) {
		if err != nil {
			return nil, "", err
		} else if len(callbacks) == size {
			return callbacks, string(callbacks[size-1].Cursor), nil
		}
		callbacks = append(callbacks, callback)
	}
	return callbacks, "", nil
}

func (c *Client) callbacksOf(ctx context.Context, sessions []listed, approver string, after place) []agents.Callback {
	open := make([][]agents.Callback, len(sessions))
	var reads errgroup.Group
	reads.SetLimit(inboxReads)
	for i, session := range sessions {
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, inboxPatience)
			defer cancel()
			found, err := c.Session(session.SessionID).openCallbacks(ctx, approver)
			if err != nil && !errors.Is(err, agents.ErrSessionNotFound) { // it may have been erased a moment ago
				found = []agents.Callback{{Kind: agents.CallbackUnreadable, SessionID: session.SessionID, Agent: session.info.Agent, Owner: session.info.Owner, Title: err.Error(), OpenedAt: session.At}}
			}
			slices.SortFunc(found, func(a, b agents.Callback) int { return compareIDs(a.ID, b.ID) })
			for _, callback := range found {
				if session.compare(after) > 0 || compareIDs(callback.ID, after.ID) > 0 {
					callback.Cursor = agents.Cursor(place{session.At, session.SessionID, callback.ID}.cursor())
					open[i] = append(open[i], callback)
				}
			}
			return nil
		})
	}
	_ = reads.Wait() // none fails
	return slices.Concat(open...)
}

// compareIDs puts the ninth call before the tenth.
func compareIDs(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b)) }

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
