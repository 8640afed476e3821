package step

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
)

// rootStates are the hook states that a subagent shares with its tree. The root's turn keeps them,
// and takes a change only from one who saw the latest, so subagents side by side cannot pass a cap together.
type rootStates struct {
	*member
	// fresh says that these were read for the point that is running.
	fresh  bool
	turn   int
	digest string
	states journal.HookStates
}

// ErrRootEnded is why a hook of a subagent that outlives its root's turn fails.
var ErrRootEnded = errors.New("the turn that keeps its state has ended")

// insist waits out an outage, which would otherwise pass for the hook's own failure.
func insist[T any](ctx context.Context, work func() (T, error)) (T, error) {
	return backoff.Retry(ctx, func() (T, error) {
		value, err := work()
		if errors.Is(err, ErrRootEnded) || errors.Is(err, agents.ErrSessionNotFound) {
			err = backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second/2)), backoff.WithMaxElapsedTime(0))
}

func (r *rootStates) read(ctx context.Context) (err error) {
	if r.fresh {
		return nil
	}
	r.states, err = insist(ctx, func() (journal.HookStates, error) {
		view, err := r.host.runtime.RootView(ctx, r.scope.Parent())
		if err != nil {
			return nil, err
		} else if !view.Active() {
			return nil, ErrRootEnded
		}
		r.turn, r.digest = view.At.Turn, view.Hooks.Digest()
		return view.Hooks.Load(r.store.Loader(ctx))
	})
	r.fresh = err == nil
	return err
}

func (r *rootStates) swap(ctx context.Context, states journal.HookStates) (taken bool, err error) {
	swap := &turn.Swap{ID: rand.Text(), Was: r.digest}
	if swap.States, err = keep(ctx, r.member, states, statesInline); err != nil {
		return false, err
	}
	// A repeat is harmless: the first answer under the id is the one that counts.
	taken, err = insist(ctx, func() (bool, error) { return r.host.runtime.Swap(ctx, r.scope.ID, r.turn, swap) })
	r.fresh, r.digest, r.states = taken, swap.States.Digest(), states
	return taken, err
}
