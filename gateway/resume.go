package gateway

import (
	"errors"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

type resumption struct {
	Raise agents.Decimal `json:"raise,omitempty" jsonschema:"US dollars to add to the session's budget. For operators."`
}

func (c *call) resumeTurn(in resumption) (agents.Record, error) {
	wait, err := c.wait()
	if in.Raise != "" && !c.who.has(RoleOperator) {
		err = forbidden.because("only an operator may raise a budget")
	}
	if err != nil {
		return nil, err
	}
	turn, err := c.turn()
	if err == nil {
		turn, err = turn.Resume(c.ctx, &starter.ResumeOptions{Raise: in.Raise})
	}
	if err != nil {
		return nil, err
	}
	return c.record(turn, wait)
}

type failureFilter struct {
	Agent string `json:"agent,omitempty"`
	Code  string `json:"code,omitempty" jsonschema:"The error code that the turn failed with, which may be one of a later release."`
}

type resumed struct {
	Items []*sent `json:"items" jsonschema:"The turns that were started."`
	More  bool    `json:"more" jsonschema:"True if the limit left sessions out. Ask again for those."`
}

func (c *call) resumeAll(in failureFilter) (*resumed, error) {
	limit, err := newPager[*sent](c)
	if err != nil {
		return nil, err
	}
	out := &resumed{Items: []*sent{}}
	for failed, err := range c.client.ListFailed(c.ctx, &starter.FailedOptions{Agent: in.Agent, Code: agents.Code(in.Code)}) {
		if err != nil {
			return nil, err
		} else if out.More = len(out.Items) == limit.size; out.More {
			break
		}
		turn, err := c.client.Session(failed.SessionID).Turn(failed.TurnID).Resume(c.ctx, nil)
		_, busy := errors.AsType[*starter.BusyError](err)
		switch {
		case err == nil:
			out.Items = append(out.Items, sentTo(turn))
		case !busy && !errors.Is(err, agents.ErrNotResumable) && !errors.Is(err, agents.ErrSessionTerminated): // else it has moved on by itself
			return nil, err
		}
	}
	return out, nil
}
