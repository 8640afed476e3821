package replay_test

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// The messages at which the scripted model fails.
const (
	failOnce    = "fail once"
	failForGood = "fail for good"
	refuseOnce  = "refuse once"
)

// A cast is an agent whose model is rig.Puppet, with the tools look, pay, which
// needs approval, slow, which waits until it is stopped, and refund, which loses its answer.
type cast struct {
	agent  *agents.Agent
	paid   atomic.Int32
	inSlow chan struct{}
	failed atomic.Bool
}

func newCast(name string) *cast {
	type payment struct {
		Amount int `json:"amount,omitempty"`
	}
	c := &cast{inSlow: make(chan struct{}, 1)}
	c.agent = &agents.Agent{
		Name: name, Model: agentstest.NewModel(c.script),
		Permissions: &agents.PermissionPolicy{Default: "allow", Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: "ask"}}},
		Tools: []agents.Tool{
			agents.NewTool("look", "", func(context.Context, struct{}) (string, error) { return "found", nil }, &agents.ToolOptions{ReadOnly: true}),
			agents.NewTool("pay", "", func(context.Context, payment) (string, error) {
				c.paid.Add(1)
				return "paid", nil
			}, nil),
			agents.NewTool("refund", "", func(context.Context, struct{}) (string, error) { return "", io.ErrUnexpectedEOF }, nil),
			agents.NewTool("slow", "", func(ctx context.Context, _ struct{}) (string, error) {
				c.inSlow <- struct{}{}
				<-ctx.Done()
				return "", ctx.Err()
			}, nil),
		},
	}
	if change := scenarios[name].agent; change != nil {
		change(c.agent)
	}
	return c
}

func (c *cast) script(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	switch text := agents.JoinText(req.Messages[len(req.Messages)-1].Content); {
	case text == failOnce && !c.failed.Swap(true):
		return agentstest.Reply{Status: http.StatusServiceUnavailable}
	case text == refuseOnce && !c.failed.Swap(true):
		return agentstest.Reply{Status: http.StatusUnauthorized}
	case rig.WantsSummary(req):
		return agentstest.Say("<summary>Something long was said.</summary>")
	case text == failForGood:
		return agentstest.Reply{Status: http.StatusUnauthorized}
	}
	return rig.Puppet(ctx, req)
}

// deaf is a notifier that takes everything and tells nobody.
type deaf struct{}

func (deaf) Notify(context.Context, agents.Notification) error { return nil }
