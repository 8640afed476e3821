package starter

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/loss"
)

// A toolRun is this process's part in a client tool's callback. Its waits take turns at it.
type toolRun struct {
	mu sync.Mutex
	// claimant is its own, so that a run which the cache has forgotten still keeps others out.
	claimant string
	// entered says that the handler has been called, and may not be again.
	entered bool
	// unsent is the answer until it has been delivered, so that a later wait sends it and runs nothing.
	unsent *agents.Answer
}

// toolRuns is shared by all of the process's clients. It also keeps runs that
// have been answered, since another wait may not have read that far.
var toolRuns, _ = lru.New[string, *toolRun](16384) // fails only for a size below 1

// renewal leaves room for two renewals of a claim to fail.
const renewal = limits.UsualClaimSeconds * time.Second / 4

// runClientTool returns once the call is answered, or left open for any process. While another has it, it waits.
func (h *handlers) runClientTool(ctx context.Context, r *handling) error {
	key, run := h.session.client.archive.ID()+"/"+r.SessionID+"/"+r.ID, &toolRun{claimant: rand.Text()}
	if earlier, ok, _ := toolRuns.PeekOrAdd(key, run); ok {
		run = earlier
	}
	for taken := r.Claim != nil && r.Claim.Claimant != run.claimant; ; taken = true {
		if taken {
			select {
			case <-r.unclaimed:
			case <-ctx.Done():
				return nil
			}
		}
		if err := h.serve(ctx, run, r.Callback); !errors.Is(err, agents.ErrClaimed) {
			return err
		}
	}
}

func (h *handlers) serve(ctx context.Context, run *toolRun, callback agents.Callback) error {
	run.mu.Lock()
	defer run.mu.Unlock()
	if ctx.Err() != nil {
		return nil // the wait has ended, and says so itself
	} else if !run.entered {
		if kept, err := h.enter(ctx, run, callback); kept || err != nil {
			return err
		}
	}
	if run.unsent == nil {
		// Another client may have settled it, and this wait must not end on a callback that is answered.
		f, err := h.session.sync(ctx)
		if err == nil {
			f.Release()
		}
		return err
	}
	// The work is done, so its result is sent even if the wait has ended.
	_, err := h.session.Answer(context.WithoutCancel(ctx), callback.ID, *run.unsent, nil)
	// After a result that does not fit the claim stays, since the tool has run. It lapses unless someone gives a better one.
	if err == nil || errors.Is(err, agents.ErrInvalidArgument) {
		run.unsent = nil
	}
	return err
}

// enter claims the call and runs its handler. It reports whether that left the call without an answer.
func (h *handlers) enter(ctx context.Context, run *toolRun, callback agents.Callback) (kept bool, _ error) {
	lasting, claim := context.WithoutCancel(ctx), agents.Claim{Claimant: run.claimant}
	if result, err := h.session.Claim(lasting, callback.ID, claim); err != nil || result.Status != Claimed {
		return false, err
	}
	var answer agents.Answer
	err := ErrKeepOpen
	if ctx.Err() == nil {
		stop := h.keepClaim(lasting, callback.ID, claim)
		answer, err = h.call(ctx, callback)
		stop()
	}
	told, _ := errors.AsType[*agents.ToolError](err)
	harmless := callback.Tool.Annotations.ReadOnly || callback.Tool.Annotations.Idempotent
	switch cutShort := err != nil && ctx.Err() != nil; {
	case errors.Is(err, ErrKeepOpen), cutShort && harmless:
		err = nil
	case cutShort, told == nil && err != nil && !callback.Tool.Annotations.ReadOnly && loss.WasLost(err):
		run.entered, run.unsent = true, &agents.Answer{Error: "The tool was stopped, or had no answer to its request.", Uncertain: true}
		return false, nil
	case err == nil || told != nil || callback.ToolErrors != agents.RaiseToolErrors:
		run.entered, run.unsent = true, h.toolAnswer(callback, answer, err)
		return false, nil //nolint:nilerr // the answer carries it
	case !harmless:
		// It may have had its effect before it failed. The claim lapses into a doubt, unless the application answers first.
		run.entered = true
		return true, err
	}
	claim.Release = true
	_, unreleased := h.session.Claim(lasting, callback.ID, claim)
	return true, errors.Join(err, unreleased)
}

// keepClaim renews a claim until it is stopped. If that fails for too long, a result still settles the doubt.
func (h *handlers) keepClaim(ctx context.Context, callbackID string, claim agents.Claim) (stop func()) {
	stopped := make(chan struct{})
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(renewal); ; {
			select {
			case <-ticks:
				bounded, cancel := context.WithTimeout(ctx, renewal)
				_, _ = h.session.Claim(bounded, callbackID, claim)
				cancel()
			case <-stopped:
				return
			}
		}
	})
	// A renewal must not overtake a release.
	return func() { close(stopped); renewing.Wait() }
}

func (h *handlers) toolAnswer(callback agents.Callback, answer agents.Answer, err error) *agents.Answer {
	text := "The tool failed."
	switch told, ok := errors.AsType[*agents.ToolError](err); {
	case err == nil:
		return &answer
	case ok && told.Message != "":
		text = told.Message
	case callback.ToolErrors == agents.ShowToolErrors:
		text = "The tool failed: " + err.Error()
	}
	return &agents.Answer{Error: limits.Clip(text, h.session.client.limits.ErrorBytes)}
}
