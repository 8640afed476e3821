package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/signals"
)

// SendEvent tells the session of an event, for a wait of its own or of a subagent's. It returns once the session has given the
// event to a wait, or has kept it for one. A session that keeps as many as it may fails it with [agents.ErrSessionBusy].
func (s *Session) SendEvent(ctx context.Context, event agents.OutsideEvent, opts *SendOptions) error {
	payload := signals.Event{
		Name: event.Name, Subject: event.Subject, Payload: event.Payload, By: cmp.Or(s.client.person, event.By),
		Key: cmp.Or(cmp.Or(opts, &SendOptions{}).IdempotencyKey, rand.Text()), RequestID: rand.Text(),
	}
	if err := cmp.Or(s.onlyForRoot("send the event to"), valid.Event(&payload)); err != nil {
		return err
	}
	f, start, err := s.find(ctx)
	if err != nil {
		return s.unreached(payload.Key, err)
	}
	defer f.Release()
	if err := s.spare(ctx, f); err != nil {
		return s.unreached(payload.Key, err)
	} else if err := s.upgrade(ctx, f, start); err != nil {
		return err
	}
	receipt, err := s.exchange(ctx, f, start, payload.Key, payload.RequestID, s.signal(signals.EventSignal, payload))
	if request := session.NewEventRequest(payload); err == nil {
		receipt, err = afterEnd(ctx, f, receipt, request.Key, request.Digest())
	}
	if receipt.Verdict == journal.KeyConflict {
		return fmt.Errorf("%w: session %q took another event with it; use a new key", agents.ErrIdempotencyConflict, s.id)
	} else if err != nil {
		return s.unreached(payload.Key, err)
	}
	return s.refusal(receipt, "")
}

// KeptEvents returns the events that no wait has taken yet, oldest first. It needs no worker.
func (s *Session) KeptEvents(ctx context.Context) ([]agents.OutsideEvent, error) {
	view, err := s.view(ctx)
	if err != nil {
		return nil, err
	}
	events := make([]agents.OutsideEvent, len(view.Unclaimed))
	for i, kept := range view.Unclaimed {
		if events[i], err = kept.Public(s.client.archive.Session(s.id).Loader(ctx)); err != nil {
			return nil, s.unread("", err)
		}
	}
	return events, nil
}

func (s *Session) view(ctx context.Context) (*journal.View, error) {
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	view, err := f.View(ctx)
	return view, s.unread("", err)
}

// WakeOptions are the optional parts of [Session.Wake].
type WakeOptions struct {
	// WaitID names the one wait to end, so that a repeat cannot end the next.
	WaitID string
	// By is recorded.
	By string
}

// Wake ends the sleeps and the waits for events that the session and its subagents are in, and returns those. There may be none.
func (s *Session) Wake(ctx context.Context, opts *WakeOptions) (woken []agents.Wait, _ error) {
	o := *cmp.Or(opts, &WakeOptions{})
	view, err := s.view(ctx)
	if err != nil {
		return nil, err
	}
	for _, wait := range slices.DeleteFunc(view.Sleeps(), func(w journal.Wait) bool { return o.WaitID != "" && w.ID != o.WaitID }) {
		payload := signals.Wake{WaitID: wait.ID, By: cmp.Or(s.client.person, o.By), Key: rand.Text()}
		if err := valid.Wake(&payload); err != nil {
			return nil, err
		}
		result, err := s.act(ctx, act{callbackID: wait.ID, key: payload.Key, signal: signals.WakeSignal, payload: func(format.Number) any { return payload }})
		if err != nil {
			return woken, err
		} else if result.Status == Answered {
			woken = append(woken, wait.Public(s.id))
		}
	}
	return woken, nil
}
