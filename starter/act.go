package starter

import (
	"context"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/signals"
)

// An act is a request about a callback, such as an answer, on its way. It needs no receipt, since the journal shows what became of it.
type act struct {
	callbackID, key string
	// fingerprint is only an answer's: a repeat may work an extension's deadline out anew.
	fingerprint string
	signal      string
	// amended is the status of an amendment that was applied.
	amended AnswerStatus
	// payload returns the signal's, for a session of some format.
	payload func(format.Number) any
}

func (a act) verb() *turn.Verb { return turn.VerbOf(format.Current, a.signal) }

// act sends a request to the session that asks, which is this one or a subagent's.
func (s *Session) act(ctx context.Context, a act) (*AnswerResult, error) {
	f, err := s.sync(ctx)
	if err != nil {
		return nil, s.unreached(a.key, err)
	}
	defer f.Release()
	asker, err := s.keeper(ctx, a.callbackID)
	if a.signal == signals.WakeSignal {
		asker = s.client.Session(journal.CallbackSession(s.id, a.callbackID)) // its id is from the session's own view
	}
	switch {
	case err != nil:
		return nil, s.unreached(a.key, err)
	case asker == nil:
		return &AnswerResult{Status: NotFound}, nil
	case asker.id == s.id, journal.KindOf(a.callbackID).Rules().Outlives:
		s = asker
		result, _, err := s.submit(ctx, a)
		return result, err
	}
	head, _ := f.Head()
	result, sent, err := asker.submit(ctx, a)
	if err != nil {
		return nil, err
	} else if !sent && result.Status == AlreadySettled {
		return &AnswerResult{Status: NotFound}, nil
	}
	if sent {
		// So that a wait which follows is not shown the callback as it was. The request has counted either way.
		ctx, cancel := s.client.bounded(ctx)
		defer cancel()
		echo := f.Read(head.Turn, journal.Cursor{})
		_, _ = a.find(ctx, echo, true)
	}
	return result, nil
}

// submit sends a request about one of the session's own callbacks, if that is open and has not had it.
func (s *Session) submit(ctx context.Context, a act) (_ *AnswerResult, sent bool, _ error) {
	f, session, err := s.find(ctx)
	if err != nil {
		return nil, false, s.unreached(a.key, err)
	}
	defer f.Release()
	if err := f.Sync(ctx); err != nil {
		return nil, false, s.unreached(a.key, err)
	}
	if a.verb().Since > format.One {
		if err := s.upgrade(ctx, f, session); err != nil {
			return nil, false, err
		}
	}
	reader, err := s.readCallback(ctx, f, a.callbackID)
	if err != nil {
		return nil, false, s.unreached(a.key, err)
	}
	item, err := a.find(ctx, reader, false)
	if err != nil {
		return nil, false, s.unreached(a.key, err)
	}
	if sent = item == nil && reader.View().Wait(a.callbackID) != nil; sent {
		err = s.request(ctx, session, a.key, s.signal(a.signal, a.payload(f.Format())), func(ctx context.Context) (err error) {
			item, err = a.find(ctx, reader, true)
			return err
		})
	}
	if err != nil {
		return nil, sent, err
	}
	result, err := a.result(item, s.client.archive.Session(s.id).Loader(ctx))
	return result, sent, s.unreached(a.key, err)
}

// find reads on to the item that settles the callback or shows
// the request. Without wait it stops at the head, and passes over earlier refusals.
func (a act) find(ctx context.Context, r *read.Reader, wait bool) (*journal.Item, error) {
	for r.Silent = true; mayBeOpen(r, a.callbackID); {
		_, more, err := r.Next(ctx)
		switch item := r.Item(); {
		case err != nil, !more && !wait:
			return nil, err
		case !more:
			select {
			case <-r.Changed():
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		case item.Resolve != nil && item.Resolve.Callback == a.callbackID,
			item.Update != nil && item.Update.Callback == a.callbackID && a.made(&item.Update.Act) && (a.amended == "" || item.Update.Change == a.verb().Change),
			// One that came too late is told how the callback ends.
			item.Refusal != nil && item.Refusal.Callback == a.callbackID && item.Refusal.Key == a.key && item.Refusal.Fault != journal.NotOpen && wait && r.Live:
			return item, nil
		}
	}
	return nil, nil
}

// made reports whether what was done has the request's key, and is of its sort.
func (a act) made(done *journal.Act) bool {
	return done.Key == a.key && (done.Answer != nil) == (a.fingerprint != "")
}

// conflicts reports whether another answer has used the request's key. One typed as a signal has no fingerprint.
func (a act) conflicts(done *journal.Act) bool {
	return a.made(done) && done.Fingerprint != "" && done.Fingerprint != a.fingerprint
}

func (a act) result(item *journal.Item, load journal.Loader) (result *AnswerResult, err error) {
	switch result = (&AnswerResult{}); {
	case item == nil:
		result.Status = NotFound
	case item.Refusal != nil && item.Refusal.Fault == journal.NotApprover:
		return nil, fmt.Errorf("%w: %q: %s", agents.ErrNotApprover, item.Refusal.By, item.Refusal.Reason)
	case item.Refusal != nil && item.Refusal.Fault == journal.Claimed:
		return nil, fmt.Errorf("%w of %s", agents.ErrClaimed, a.callbackID)
	case item.Refusal != nil:
		return nil, fmt.Errorf("%w: %s", agents.ErrInvalidArgument, item.Refusal.Reason)
	case item.Update != nil && a.conflicts(&item.Update.Act), item.Resolve != nil && a.conflicts(&item.Resolve.Act):
		return nil, fmt.Errorf("%w: %s took another answer with it", agents.ErrIdempotencyConflict, a.callbackID)
	case item.Update != nil && a.amended != "":
		result.Status = a.amended
	case item.Update != nil:
		result.Status = Counted
		result.Answer, err = item.Update.LoadAnswer(load)
	default:
		if result.Status, result.Resolution = AlreadySettled, item.Resolve.Resolution; a.made(&item.Resolve.Act) {
			result.Status = Answered
		}
		result.Answer, err = item.Resolve.LoadAnswer(load)
	}
	return result, err
}
