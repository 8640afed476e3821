// Turns holds a conversation with the payment reviewer. It shows turns and
// their records, an approval, and a session that is busy.
//
// Leave `perdure dev --no-worker` running, and then:
//
//	go run ./examples/turns
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/starter"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	model, label, closeModel := reviewer.Model()
	defer closeModel()
	fmt.Println("Model:", label)

	// Workers that host the same name share its sessions, so a variant needs a name of its own.
	agent := reviewer.New(model)
	agent.Name = "careful-payment-reviewer"
	agent.Permissions = reviewer.Policy() // ask before opening a case

	// This program is both a client and the agent's worker. They could be two programs.
	runtime, err := connect.Open(ctx, nil, agent)
	if err != nil {
		return err
	}
	defer runtime.Close()

	session, err := runtime.Client().StartSession(ctx, agent.Name, nil)
	if err != nil {
		return err
	}
	fmt.Println("Session:", session.ID())

	// With a key, sending the message again would give this turn, not a second review.
	fmt.Println("\n>", reviewer.ReviewMessage)
	record, err := session.Run(ctx, agents.Text(reviewer.ReviewMessage), &starter.RunOptions{IdempotencyKey: reviewer.ReviewKey})
	if err != nil {
		return err
	}

	// A session has one active turn at a time, and a blocked turn is active.
	if _, blocked := record.(*agents.Blocked); blocked {
		_, err := session.StartTurn(ctx, agents.Text("Review alert 4712."), nil)
		if busy, ok := errors.AsType[*starter.BusyError](err); ok {
			fmt.Printf("Busy: a second review must wait for %s.\n", busy.ActiveTurnID)
		} else if err != nil {
			return err
		}
	}
	if err := finish(ctx, session, record); err != nil {
		return err
	}

	// The model sees the first turn, so it needs no tool for this one.
	fmt.Println("\n>", reviewer.FollowUpMessage)
	if record, err = session.Run(ctx, agents.Text(reviewer.FollowUpMessage), nil); err != nil {
		return err
	}
	return finish(ctx, session, record)
}

// finish takes the step that each record calls for, until the turn has ended.
func finish(ctx context.Context, session *starter.Session, record agents.Record) error {
	turn := session.Turn(record.Info().TurnID)
	for {
		switch r := record.(type) {
		case *agents.Completed:
			for _, call := range r.ToolCalls {
				fmt.Println("Called:", call.Name)
			}
			fmt.Println("Completed:", r.Text)
			return nil
		case *agents.Blocked:
			if err := approve(ctx, turn, r.Callbacks); err != nil {
				return err
			}
		case *agents.Running:
			// Only a wait with a Timeout gives this. The turn goes on.
		case *agents.Interrupted:
			return fmt.Errorf("the turn was stopped: %s", r.Cause)
		case *agents.Failed:
			return fmt.Errorf("the turn failed (retryable: %t): %s", r.Error.Retryable, r.Error.Message)
		default:
			return errors.New("the turn ended in a way that only a later release knows")
		}

		var err error
		if record, err = turn.Result(ctx, &starter.ResultOptions{After: record}); err != nil {
			return err
		}
	}
}

// approve stands in for a person, who could answer days later from another
// process: the session's id and the callback's are all that it takes.
func approve(ctx context.Context, turn *starter.Turn, callbacks []agents.Callback) error {
	for _, callback := range callbacks {
		fmt.Printf("Blocked: %s %s\n", callback.Title, callback.Input)
		result, err := turn.Answer(ctx, callback.ID, agents.Allow(), nil)
		if err != nil {
			return err
		}
		fmt.Println("Approval:", result.Status) // someone else may have answered first
	}
	return nil
}
