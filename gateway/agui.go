package gateway

import (
	"context"
	"errors"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/agui"
	"github.com/perdure-run/agents/starter"
)

func (c *call) runAGUI() error {
	var input agui.Input
	err := c.decode(&input, false)
	if err == nil {
		err = input.Validate()
	}
	if err == nil {
		c.session, err = c.thread(c.r.PathValue("agent"), &input)
	}
	if err != nil {
		return err
	}

	c.meterLoads()
	ctx, stop := c.lasting()
	defer stop()
	stream := c.openStream(stop)
	defer stream.close()
	emit := func(event agui.Event) error { return stream.send("", event) }
	if err = agui.Run(ctx, c.session, &input, agui.Caller{Name: c.who.Name, Key: c.own}, emit); err == nil {
		return nil
	}
	if errors.Is(err, context.Canceled) {
		err = unavailable.because("the stream was cut short and the turn goes on; run again to follow it")
	}
	p := c.explain(err)
	_ = emit(agui.Failure(strings.TrimPrefix(p.Type, problemPrefix), p.Detail)) // a failure means that the caller has gone
	return nil
}

// thread returns the session that a thread id names, if the caller reaches one.
// Any other id stands for a session of the caller's own, which is started if need be.
func (c *call) thread(agent string, input *agui.Input) (*starter.Session, error) {
	own := "thread-" + digest(c.own(agent+"\x00"+input.ThreadID))
	for _, id := range []string{input.ThreadID, own} {
		session := c.client.Session(id)
		switch info, err := session.Info(c.ctx); {
		case err == nil && info.Agent == agent && c.reaches(info):
			return session, nil
		case err != nil && !errors.Is(err, agents.ErrSessionNotFound):
			return nil, err
		}
	}
	if err := c.mayStart(agent); err != nil {
		return nil, err
	}
	return c.client.StartSession(c.ctx, agent, &starter.SessionOptions{
		ID: own, IdempotencyKey: own, Owner: c.who.Name, SignedIn: c.isOwner(c.who.Name), Title: input.Title(), History: input.History(),
	})
}
