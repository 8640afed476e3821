package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/internal/cli/describe"
	"github.com/perdure-run/agents/starter"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch an agent review a payment; needs no setup",
		Long: `Run two turns of the payment reviewer on an embedded runtime. The model is Mistral
if MISTRAL_API_KEY is set, and scripted otherwise. Nothing is kept without --data.`,
		Args: arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	// Not the usual folder, which a running dev would hold.
	folder := a.data
	if folder == "" {
		var err error
		if folder, err = os.MkdirTemp("", "perdure-demo-"); err != nil {
			return advisedError{err, "To use another folder, give --data."}
		}
		defer func() { _ = os.RemoveAll(folder) }()
	}
	model, label, stop := reviewer.Model()
	defer stop()
	agent := reviewer.New(model)

	a.log.asidef("Starting an embedded Temporal server…")
	runtime, err := a.embed(ctx, LocalOptions{DataDir: folder, Logger: slog.New(slog.DiscardHandler)}, agent)
	if err != nil {
		return err
	}
	defer runtime.Close()
	session, err := runtime.Client().StartSession(ctx, agent.Name, &starter.SessionOptions{Title: "Demo"})
	if err != nil {
		return err
	}

	heading := a.out
	if a.json {
		heading = a.log
	}
	heading.linef("Agent: %s", agent.Name)
	heading.linef("Model: %s", label)
	if err := a.demoTurn(ctx, session, reviewer.ReviewMessage, reviewer.ReviewKey); err != nil {
		return err
	}
	if err := a.demoTurn(ctx, session, reviewer.FollowUpMessage, ""); err != nil {
		return err
	}

	a.log.linef("")
	if a.data == "" {
		a.log.linef("Both turns completed. To approve the case yourself, next try: perdure dev --ask")
		return nil
	}
	a.log.linef("Both turns completed. To read them again, start %s and run:", a.command("dev"))
	a.log.linef("  %s", a.command("events", session.ID()))
	return nil
}

// demoTurn runs a turn that must complete. The whole exchange is the demo's result, tool calls included.
func (a *app) demoTurn(ctx context.Context, session *starter.Session, message, key string) error {
	options := &starter.RunOptions{IdempotencyKey: key}
	if !a.json {
		a.out.linef("")
		a.out.linef("> %s", message)
		options.OnEvent = newTurnView(a.out, a.out, true).show
	}
	record, err := session.Run(ctx, agents.Text(message), options)
	a.out.endLine()
	if err != nil {
		// The usual advice, to resume or repeat, does not hold for a runtime that is about to stop.
		return advisedError{a.explain(err).error, "The demo did not finish."}
	}
	if a.json {
		writeJSON(a.out, record)
	}
	if completed, ok := record.(*agents.Completed); !ok || completed.StopReason != "" {
		return advisedError{fmt.Errorf("the turn %s", describe.End(record)), "Without MISTRAL_API_KEY set, the demo uses a scripted model."}
	}
	return nil
}
