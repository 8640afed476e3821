package cli

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/starter"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch an agent pay exactly once while things go wrong; needs no setup",
		Long: `Run the payment reviewer on an embedded runtime, with default settings. It reviews a
payment, and then refunds it through an outage of its model's provider, a deploy in
the middle of its tool and a lost answer from the bank, which the demo plays.

The model is Mistral if MISTRAL_API_KEY is set, and scripted otherwise. Nothing is
kept without --data.`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return (&demo{app: a, folder: a.data, deployed: make(chan error, 1)}).run(cmd.Context())
		},
	}
}

// A demo is one run of the story.
type demo struct {
	*app
	folder   string
	provider flakyProvider
	bank     flakyBank
	agent    *agents.Agent
	session  *starter.Session
	view     *turnView
	deployed chan error

	// mu guards the consoles and the workers, since the deploy has a goroutine of its own.
	mu      sync.Mutex
	workers []*connect.Runtime
}

var unlogged = slog.New(slog.DiscardHandler)

func (d *demo) run(ctx context.Context) (err error) {
	// Not the usual folder, which a running dev would hold.
	if d.folder == "" {
		if d.folder, err = os.MkdirTemp("", "perdure-demo-"); err != nil {
			return advisedError{err, "To use another folder, give --data."}
		}
		defer func() { _ = os.RemoveAll(d.folder) }()
	}
	model, label, stop := reviewer.ModelVia(&http.Client{Transport: &d.provider})
	defer stop()
	d.bank.beforeLosing = func() { d.deploy(ctx) }
	bank := httptest.NewServer(&d.bank)
	d.agent = reviewer.New(model)
	d.agent.Tools = append(d.agent.Tools, reviewer.Refund(bank.URL))

	d.log.asidef("Starting an embedded Temporal server…")
	runtime, err := d.embed(ctx, LocalOptions{DataDir: d.folder, Logger: unlogged})
	if err != nil {
		bank.Close()
		return err
	}
	defer func() {
		bank.Close() // it waits for the deploy, so no worker starts later
		for _, worker := range d.workers {
			worker.Close()
		}
		runtime.Close()
	}()
	if _, err := d.startWorker(ctx); err != nil {
		return err
	}
	if d.session, err = runtime.Client().StartSession(ctx, d.agent.Name, &starter.SessionOptions{Title: "Demo"}); err != nil {
		return err
	}
	d.narrate("Agent: %s", d.agent.Name)
	d.narrate("Model: %s", label)
	return d.play(ctx)
}

func (d *demo) play(ctx context.Context) error {
	if err := d.ask(ctx, reviewer.ReviewMessage, reviewer.ReviewKey); err != nil {
		return err
	}
	if err := d.ask(ctx, reviewer.FollowUpMessage, ""); err != nil {
		return err
	}
	if err := d.refund(ctx); err != nil {
		return err
	}
	d.log.linef("")
	if d.data == "" {
		d.log.linef("To approve a call yourself, next try: perdure dev --ask")
		return nil
	}
	d.log.linef("To read the session again, start %s and run:", d.command("dev"))
	d.log.linef("  %s", d.command("events", d.session.ID()))
	return nil
}

// startWorker returns the worker that ran before it, if one did.
func (d *demo) startWorker(ctx context.Context) (before *connect.Runtime, _ error) {
	worker, err := connect.Open(ctx, &connect.Options{DataDir: d.folder, Logger: unlogged}, d.agent)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := len(d.workers); n > 0 {
		before = d.workers[n-1]
	}
	d.workers = append(d.workers, worker)
	return before, nil
}

func (d *demo) narrate(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	to := d.out
	if d.json {
		to = d.log
	}
	to.endLine()
	to.linef(format, args...)
}

// ask runs a turn that must complete.
func (d *demo) ask(ctx context.Context, message, key string) error {
	turn, err := d.begin(ctx, message, key)
	if err != nil {
		return err
	}
	record, err := d.follow(ctx, turn, nil)
	if err != nil {
		return err
	}
	return d.conclude(record)
}

func (d *demo) begin(ctx context.Context, message, key string) (*starter.Turn, error) {
	d.narrate("")
	d.narrate("> %s", message)
	d.view = newTurnView(d.out, d.out, true)
	turn, err := d.session.StartTurn(ctx, agents.Text(message), &starter.SendOptions{IdempotencyKey: key})
	return turn, d.unfinished(err)
}

// follow shows a turn until it blocks or ends. The whole exchange is the demo's result, tool calls included.
func (d *demo) follow(ctx context.Context, turn *starter.Turn, after agents.Position) (agents.Record, error) {
	options := &starter.ResultOptions{After: after}
	if !d.json {
		options.OnEvent = func(event agents.Event) error {
			d.mu.Lock()
			defer d.mu.Unlock()
			return d.view.show(event)
		}
	}
	record, err := turn.Result(ctx, options)
	return record, d.unfinished(err)
}

// unfinished replaces the usual advice, to resume or repeat, which does not hold for a runtime that is about to stop.
func (d *demo) unfinished(err error) error {
	if err == nil {
		return nil
	}
	d.narrate("")
	return advisedError{d.explain(err).error, "The demo did not finish."}
}

func (d *demo) conclude(record agents.Record) error {
	if d.json {
		writeJSON(d.out, record)
	}
	if completed, ok := record.(*agents.Completed); !ok || completed.StopReason != "" {
		return advisedError{fmt.Errorf("the turn %s", describe.End(record)), "Without MISTRAL_API_KEY set, the demo uses a scripted model."}
	}
	return nil
}
