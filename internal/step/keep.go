package step

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

const (
	// storeAttempt bounds one attempt, which goes on after an interrupt so that what was done is kept.
	storeAttempt = time.Minute
	storeGap     = 500 * time.Millisecond
)

// keeping is for an activity that holds what cannot be had again, such as a paid reply or a tool's result.
type keeping struct {
	// callID is that of the tool call, or empty for a model call.
	callID string
	// spare is how many bytes more a history may take, if the archive is down and there is no waiting for it.
	spare   int
	stalled bool
}

// outlast repeats work through an outage of the archive, and has the turn show why it
// waits. It gives up once ctx ends, or the worker stops if mayLeave says that loses nothing.
func (m *member) outlast(ctx context.Context, mayLeave bool, work func(context.Context) error) error {
	var stopping <-chan struct{}
	if mayLeave {
		stopping = m.host.runtime.Stopping(ctx)
	}
	for {
		attempt, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeAttempt)
		err := work(attempt)
		if cancel(); !errors.Is(err, archive.ErrUnavailable) {
			return err
		}
		if !m.stalled {
			m.stalled = m.host.runtime.ReportStall(ctx, turn.Stall{Call: m.callID, Message: limits.Clip(err.Error(), limits.KiB)}) == nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-stopping:
			return err
		case <-time.After(storeGap):
		}
	}
}

// keep is [archive.Keep], and waits out an outage. With an inline of zero the value is always stored.
func keep[T any](ctx context.Context, m *member, value T, inline int) (journal.Body[T], error) {
	body := journal.Inline(value)
	if len(body.JSON) <= inline {
		return body, nil
	}
	var hash string
	fits := inline > 0 && len(body.JSON) <= m.spare
	err := m.outlast(ctx, fits || inline == 0, func(ctx context.Context) (err error) {
		hash, err = m.store.PutBody(ctx, body.JSON)
		return err
	})
	if fits && errors.Is(err, archive.ErrUnavailable) {
		m.spare -= len(body.JSON)
		return body, nil
	}
	return journal.Body[T]{Hash: hash}, err
}
