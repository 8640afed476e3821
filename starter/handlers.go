package starter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// Handlers answer callbacks during a wait, each those of one kind. A callback that
// no handler takes ends the wait, but only once none is at work, so that none is cut short.
//
// Client tools are handled side by side, each by the one process that claims it, and their
// errors go to the model as those of any tool do. Other kinds are handled one at a time.
// A doubt is handled only while it holds a call of the turn.
type Handlers map[agents.CallbackKind]CallbackHandler

// A CallbackHandler answers a callback of the turn or of one of its subagents.
// It runs on a goroutine of its own, and its context ends with the wait, or when
// someone else answers. Its error ends the wait and leaves the callback open.
type CallbackHandler func(context.Context, agents.Callback) (agents.Answer, error)

// ErrKeepOpen is what a handler returns to leave a callback for someone else. It is no error of the wait.
// For a client tool it promises that nothing was done. A sign-in cannot be kept open.
var ErrKeepOpen = errors.New("keep the callback open")

// check refuses a misspelt kind, whose handler would never run.
func (h Handlers) check() error {
	for kind := range h {
		if !journal.Kind(kind).TakesAnswer() {
			return fmt.Errorf("%w: there is a handler for %.40q, which is no kind of callback", agents.ErrInvalidArgument, kind)
		}
	}
	return nil
}

// handlers runs a wait's handlers beside the wait, so that events keep arriving.
type handlers struct {
	session *Session
	byKind  Handlers
	offered map[string]bool
	running []*handling
	done    chan *handling
}

type handling struct {
	agents.Callback
	cancel context.CancelFunc
	err    error
	// unclaimed tells a client tool's handling that the callback was last seen with no claim.
	unclaimed chan struct{}
}

func newHandlers(session *Session, byKind Handlers) *handlers {
	return &handlers{session: session, byKind: byKind, offered: map[string]bool{}, done: make(chan *handling)}
}

// offer hands the handlers the open callbacks that they have not seen, and reports whether any is at work.
func (h *handlers) offer(ctx context.Context, open []agents.Callback) (busy bool) {
	h.drop(func(r *handling) bool {
		return !slices.ContainsFunc(open, func(c agents.Callback) bool { return c.ID == r.ID })
	})
	for _, callback := range open {
		if i := slices.IndexFunc(h.running, func(r *handling) bool { return r.ID == callback.ID }); i >= 0 && callback.Claim == nil {
			select {
			case h.running[i].unclaimed <- struct{}{}:
			default:
			}
		}
		asking := slices.ContainsFunc(h.running, func(r *handling) bool { return !r.isTool() })
		if r := (&handling{Callback: callback, unclaimed: make(chan struct{}, 1)}); h.byKind[r.Kind] != nil && !h.offered[r.ID] && (r.isTool() || !asking) {
			h.start(ctx, r)
		}
	}
	return len(h.running) > 0
}

func (r *handling) isTool() bool { return r.Kind == agents.CallbackClientTool }

func (h *handlers) runsTool() bool { return slices.ContainsFunc(h.running, (*handling).isTool) }

func (h *handlers) start(ctx context.Context, r *handling) {
	ctx, r.cancel = context.WithCancel(ctx)
	h.offered[r.ID], h.running = true, append(h.running, r)
	go func() {
		handle := h.ask
		if r.isTool() {
			handle = h.runClientTool
		}
		if err := handle(ctx, r); err != nil {
			r.err = fmt.Errorf("handling %s %s of session %q: %w", r.Kind, r.ID, r.SessionID, err)
		}
		select {
		case h.done <- r:
		case <-ctx.Done():
		}
	}()
}

// finish takes what came from done, and returns its error unless it was dropped before.
func (h *handlers) finish(ended *handling) error {
	if !slices.Contains(h.running, ended) {
		return nil
	}
	h.drop(func(r *handling) bool { return r == ended })
	return ended.err
}

func (h *handlers) drop(which func(*handling) bool) {
	h.running = slices.DeleteFunc(h.running, func(r *handling) bool {
		if which(r) {
			r.cancel()
			return true
		}
		return false
	})
}

func (h *handlers) call(ctx context.Context, callback agents.Callback) (_ agents.Answer, err error) {
	defer func() {
		// The caller cannot recover on this goroutine.
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return h.byKind[callback.Kind](ctx, callback)
}

func (h *handlers) ask(ctx context.Context, r *handling) error {
	callback := r.Callback
	answer, err := h.call(ctx, callback)
	switch kept := errors.Is(err, ErrKeepOpen); {
	case kept && callback.Kind == agents.CallbackSignIn:
		return errors.New("a sign-in cannot be kept open; leave out its handler to answer it by id")
	case kept:
		return nil
	case err != nil || ctx.Err() != nil:
		return err
	}
	answer.Revision = callback.Revision
	_, err = h.session.Answer(ctx, callback.ID, answer, nil)
	return err
}
