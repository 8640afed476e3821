package gateway

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/perdure-run/agents/gateway/internal/agui"
	"github.com/perdure-run/agents/gateway/internal/usechat"
)

func (c *call) runAGUI() error {
	var input agui.Input
	err := c.decode(&input, false)
	if err == nil {
		err = input.Validate()
	}
	if err == nil {
		c.session, err = c.host().Open(c.ctx, input.ThreadID, input.Title(), input.History())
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
	if err := agui.Run(ctx, c.host(), c.session, &input, emit); err != nil {
		p := c.explainCut(err)
		_ = emit(agui.Failure(strings.TrimPrefix(p.Type, problemPrefix), p.Detail)) // a failure means that the caller has gone
	}
	return nil
}

func (c *call) explainCut(err error) *problem {
	if errors.Is(err, context.Canceled) {
		err = unavailable.because("the stream was cut short and the turn goes on; run again to follow it")
	}
	return c.explain(err)
}

// A chatRequest is what useChat posts, with what a page may add to its body.
type chatRequest struct {
	usechat.Input
	ClientTools []clientTool `json:"client_tools"`
}

func (c *call) postChat() error {
	var in chatRequest
	if err := c.decode(&in, false); err != nil {
		return err
	}
	reply, err := usechat.Deliver(c.ctx, c.host(), &in.Input, newMessage{ClientTools: in.ClientTools}.message().ClientTools)
	if err != nil {
		return err
	}
	return c.streamChat(reply)
}

func (c *call) resumeChat() error {
	reply, err := usechat.Latest(c.ctx, c.host(), c.r.PathValue("chat"))
	if err != nil {
		return err
	} else if reply == nil {
		return c.reply(http.StatusNoContent, nil)
	}
	return c.streamChat(reply)
}

func (c *call) streamChat(reply *usechat.Reply) error {
	ctx, stop := c.lasting()
	defer stop()
	c.w.Header().Set("X-Vercel-AI-UI-Message-Stream", "v1")
	stream := c.openStream(stop)
	defer stream.close()
	if c.r.Method == http.MethodHead {
		return nil // or it would claim a call for nobody
	}
	emit := func(chunk usechat.Chunk) error { return stream.send("", chunk) }
	if err := reply.Stream(ctx, emit); err != nil {
		_ = emit(usechat.Failure(c.explainCut(err).Detail)) // a failure means that the caller has gone
	}
	return nil
}

func (c *call) chatMessages() ([]*usechat.Message, error) {
	return usechat.History(c.ctx, c.host(), c.r.PathValue("chat"))
}

func (c *call) stopChat() (nothing, error) {
	return nothing{}, usechat.Stop(c.ctx, c.host(), c.r.PathValue("chat"))
}
