package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

// asCaller runs work with a client, and keeps the server from retrying what cannot succeed.
func asCaller[T any](ctx context.Context, h *host, work func(context.Context, *starter.Client) (T, error)) (result T, _ error) {
	caller, err := h.client(ctx)
	if err == nil {
		result, err = work(ctx, caller)
	}
	final := []error{agents.ErrInvalidArgument, agents.ErrIdempotencyConflict, agents.ErrSessionTerminated, agents.ErrSessionNotFound, agents.ErrUnsupported}
	if slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) }) {
		err = temporal.NewNonRetryableApplicationError(err.Error(), RefusedTurn, nil)
	} else if ctx.Err() != nil && err != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

func (h *host) startTurn(ctx context.Context, in TurnRequest) (StartedTurn, error) {
	return asCaller(ctx, h, func(ctx context.Context, c *starter.Client) (StartedTurn, error) {
		// A turn that has started must be reported, so that its caller can interrupt it.
		ctx = context.WithoutCancel(ctx)
		options := &starter.SessionOptions{ID: in.SessionID, Title: in.Title, Owner: in.Owner, Instructions: in.Instructions, Inputs: in.Inputs, OutputType: in.OutputType}
		if in.SessionID == "" {
			options.IdempotencyKey = in.Key
		}
		session, err := c.StartSession(ctx, in.Agent, options)
		if errors.Is(err, agents.ErrSessionExists) {
			session = c.Session(in.SessionID)
			err = checkAgent(ctx, session, in.Agent)
		}
		if err != nil {
			return StartedTurn{}, err
		}
		turn, err := session.StartTurn(ctx, in.Message, &starter.SendOptions{IdempotencyKey: in.Key})
		if busy, ok := errors.AsType[*starter.BusyError](err); ok {
			return StartedTurn{}, stillWaiting(busy.ActiveTurnID + " to end")
		} else if err != nil {
			return StartedTurn{}, err
		}
		return StartedTurn{SessionID: session.ID(), TurnID: turn.ID()}, nil
	})
}

// checkAgent keeps one agent's answer from being taken for another's.
func checkAgent(ctx context.Context, session *starter.Session, agent string) error {
	info, err := session.Info(ctx)
	if err == nil && info.Agent != agent {
		err = fmt.Errorf("%w: session %q is with the agent %q, not %q", agents.ErrInvalidArgument, info.ID, info.Agent, agent)
	}
	return err
}

func (h *host) awaitTurn(ctx context.Context, in StartedTurn) (json.RawMessage, error) {
	return asCaller(ctx, h, func(ctx context.Context, c *starter.Client) (json.RawMessage, error) {
		record, err := c.Session(in.SessionID).Turn(in.TurnID).Result(ctx, &starter.ResultOptions{Timeout: new(10 * time.Second)})
		switch record.(type) {
		case nil:
			return nil, err
		case *agents.Running, *agents.Blocked:
			return nil, stillWaiting(in.TurnID + " to end")
		}
		data, err := json.Marshal(record)
		if len(data) > limits.MiB {
			return nil, fmt.Errorf("%w: the record of %s of session %q is over 1 MiB; read it with a client", agents.ErrUnsupported, in.TurnID, in.SessionID)
		}
		return data, err
	})
}

func (h *host) interruptTurn(ctx context.Context, in StartedTurn) (struct{}, error) {
	return asCaller(ctx, h, func(ctx context.Context, c *starter.Client) (none struct{}, _ error) {
		err := c.Session(in.SessionID).Turn(in.TurnID).Interrupt(ctx, nil)
		if _, ended := errors.AsType[*agents.TurnConflictError](err); ended {
			return none, nil
		}
		return none, err
	})
}
