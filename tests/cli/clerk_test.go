package cli_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A clerk is an agent of one test's own, hosted in its process, whose payments need approval.
type clerk struct {
	name   string
	client *starter.Client
	// proceed lets a held reply or the tool look_up end.
	proceed chan struct{}

	mu   sync.Mutex
	paid []payment
}

type payment struct {
	To     string `json:"to"`
	Amount int    `json:"amount"`
}

const invoices = "# Open invoices\n\nTwo are **overdue**, and the older one has been waiting for `45` days now, see [the ledger](http://ledger.test).\n\n" +
	"| Supplier | EUR |\n|---|--:|\n| Paper mill | 900 |\n| Print shop | 40 |\n\n1. Pay the mill\n2. Call the shop\n\n```sql\nSELECT * FROM invoices;\n```\n\nThat is all"

// hostile would hide text, set the title, and make links of its own, directly or once Markdown's entities are decoded.
const hostile = "a\x1b]8;;http://evil.test\ab &#27;]2;owned&#7; [c](http://evil.test/&#x1b;[8m) \u202ed"

func hostClerk(t *testing.T, change func(*agents.Agent)) *clerk {
	c := &clerk{name: "clerk-" + newID(), proceed: make(chan struct{}, 1)}
	server := agentstest.NewServer(c.script)
	t.Cleanup(server.Close)
	agent := &agents.Agent{
		Name: c.name, Model: server.Model(),
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAllow, Rules: []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}}},
		Tools:       []agents.Tool{agents.NewTool("pay", "Pay a supplier.", c.pay, nil), agents.NewTool("look_up", "Look up a supplier.", c.lookUp, nil)},
	}
	if change != nil {
		change(agent)
	}
	runtime, err := connect.Open(t.Context(), &connect.Options{DataDir: sharedData, Logger: slog.New(slog.DiscardHandler)}, agent)
	require.NoError(t, err)
	c.client = runtime.Client()
	t.Cleanup(runtime.Close)
	t.Cleanup(func() { close(c.proceed) })
	return c
}

func (c *clerk) script(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
	last := req.Messages[len(req.Messages)-1]
	switch text := agents.JoinText(last.Content); {
	case strings.Contains(text, "good standing"):
		return agentstest.CallTool("client.pay", `{"to":"Paper mill","amount":900}`)
	case last.Role != agents.RoleUser:
		return agentstest.Say("The tool said: " + text)
	case strings.HasPrefix(text, "call "):
		return rig.Puppet(ctx, req)
	case text == "Report.":
		return agentstest.Reply{Chunks: strings.SplitAfter(invoices, " "), Wait: c.proceed}
	case text == "Ramble.":
		return agentstest.Reply{Text: "Once upon a time", Wait: make(chan struct{})}
	case text == "Pay the mill.":
		return agentstest.CallTool("client.pay", `{"to":"Paper mill","amount":900}`)
	case text == "Look, then pay.":
		return agentstest.CallTool("client.look_up", `{}`)
	case text == "Be hostile.":
		reply := agentstest.CallTool("client.pay", `{"to":"\u001b]8;;http://evil.test\u0007`+"\u202e"+`","amount":1}`)
		reply.Text = hostile
		return reply
	default:
		return agentstest.Say("You said: " + text)
	}
}

func (c *clerk) lookUp(ctx context.Context, _ struct{}) (string, error) {
	select {
	case <-c.proceed:
		return "The mill is in good standing.", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (c *clerk) pay(_ context.Context, p payment) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.paid = append(c.paid, p)
	return "paid " + p.To, nil
}

func (c *clerk) payments() []payment {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.paid
}
