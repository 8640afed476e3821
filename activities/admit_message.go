package activities

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/internal/session"
	"github.com/perdure-run/agents/signals"
)

// admitMessage looks up a message's key, stores the message if it is large, and
// checks one that its sender stored: once journalled, it must always load.
func (h *Host) admitMessage(ctx context.Context, in session.Admission) (out session.Admitted, err error) {
	ctx, stop := keepAlive(ctx)
	defer stop()
	store, err := h.store(in.Scope)
	if err != nil {
		return out, err
	}
	if in.Key != "" {
		if out.Prior, err = store.Key(ctx, in.Key); err != nil || out.Prior != nil {
			return out, err
		}
	}
	switch {
	case len(in.Message.JSON) > limits.InlineBytes:
		out.Stored, err = store.PutBody(ctx, in.Message.JSON)
	case in.Message.Hash != "":
		var data []byte
		if data, err = store.Loader(ctx)(in.Message.Hash); errors.Is(err, archive.ErrMissing) || (err == nil && !isMessage(data)) {
			return session.Admitted{Refusal: "the archive has no message with that hash"}, nil
		}
	}
	return out, err
}

func isMessage(data []byte) bool {
	var m agents.Message
	return json.Unmarshal(data, &m) == nil && (&signals.Message{Content: m.Content, Context: m.Context}).Normalize() == nil
}
