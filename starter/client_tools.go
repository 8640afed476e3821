package starter

import (
	"context"
	"errors"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A toolRun is the one call of a handler for a client tool's callback.
type toolRun struct {
	ended chan struct{}
	err   error
	// unsent is the answer until it has been delivered, so that a later wait sends it and runs nothing.
	mu     sync.Mutex
	unsent *agents.Answer
}

// toolRuns is shared by all of the process's clients. It also keeps runs that
// have been answered, since another wait may not have read that far.
var toolRuns, _ = lru.New[string, *toolRun](16384) // fails only for a size below 1

func (h *handlers) runClientTool(ctx context.Context, callback agents.Callback) error {
	key, run := h.session.client.archive.ID()+"/"+callback.SessionID+"/"+callback.ID, &toolRun{ended: make(chan struct{})}
	if earlier, ok, _ := toolRuns.PeekOrAdd(key, run); ok {
		run = earlier
	} else {
		if run.unsent, run.err = h.toolAnswer(ctx, callback); run.unsent == nil {
			toolRuns.Remove(key)
		}
		close(run.ended)
		// The work is done, so its result is sent even if the wait has ended.
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case <-run.ended:
	case <-ctx.Done():
		return nil
	}

	run.mu.Lock()
	defer run.mu.Unlock()
	if run.err != nil {
		return run.err
	} else if run.unsent == nil {
		// Another client may have sent it, and this wait must not end on a callback that is answered.
		f, err := h.session.sync(ctx)
		if err == nil {
			f.Release()
		}
		return err
	}
	_, err := h.session.Answer(ctx, callback.ID, *run.unsent, nil)
	if errors.Is(err, agents.ErrInvalidArgument) {
		toolRuns.Remove(key)
		run.unsent, run.err = nil, err
	} else if err == nil {
		run.unsent = nil
	}
	return err
}

// toolAnswer returns nil for a callback that is to stay open.
func (h *handlers) toolAnswer(ctx context.Context, callback agents.Callback) (*agents.Answer, error) {
	answer, err := h.call(ctx, callback)
	text := "The tool failed."
	switch told, ok := errors.AsType[*agents.ToolError](err); {
	case errors.Is(err, ErrKeepOpen), err != nil && ctx.Err() != nil:
		return nil, nil //nolint:nilerr // a tool that its wait cut short is for the next wait to run
	case err == nil:
		return &answer, nil
	case ok && told.Message != "":
		text = told.Message
	case callback.ToolErrors == agents.RaiseToolErrors:
		return nil, err
	case callback.ToolErrors == agents.ShowToolErrors:
		text = "The tool failed: " + err.Error()
	}
	return &agents.Answer{Error: limits.Clip(text, h.session.client.limits.ErrorBytes)}, nil
}
