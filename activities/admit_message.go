package activities

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// admitMessage looks up a message's key, stores the message if it is large, and
// checks one that its sender stored: once journalled, it must always load.
func (h *host) admitMessage(ctx context.Context, in session.Admission) (out session.Admitted, err error) {
	store, err := h.steps.Store(in.Scope)
	if err != nil {
		return out, err
	}
	if in.Key != "" {
		if out.Prior, err = store.Key(ctx, in.Key); err != nil || out.Prior != nil {
			return out, err
		}
	}
	if in.Event != nil {
		told, err := in.Message.Load(store.Loader(ctx))
		if told.Content = slices.Insert(told.Content, 0, in.Event.Heading()); err == nil {
			out.Stored, err = store.PutBody(ctx, journal.Inline(told).JSON)
		}
		return out, err
	}
	data := []byte(in.Message.JSON)
	if in.Message.Hash != "" {
		if data, err = store.Loader(ctx)(in.Message.Hash); err != nil && !errors.Is(err, archive.ErrMissing) {
			return out, err
		}
	}
	if out.Refusal = h.refuseMessage(data); out.Refusal != "" {
		return out, nil
	}
	if len(in.Message.JSON) > limits.InlineBytes {
		if out.Stored, err = store.PutBody(ctx, data); err != nil {
			return out, err
		}
	}
	if !in.Steers {
		out.Traceparent = h.steps.Telemetry.Caller(in.Scope, in.Traceparent)
	}
	return out, nil
}

func (h *host) refuseMessage(data []byte) string {
	var m agents.Message
	if json.Unmarshal(data, &m) != nil || valid.Message(&signals.Message{Content: m.Content, Context: m.Context, ClientTools: m.ClientTools}) != nil {
		return "the archive has no message with that hash"
	}
	if err := limits.CheckMessage(m, h.steps.Limits); err != nil {
		return limits.Reason(err)
	}
	return ""
}
