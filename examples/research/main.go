// Research answers a question from a small library. It shows subagents that
// work side by side, a guardrail on what they say, a budget and typed output.
//
// Leave `perdure dev --no-worker` running, and then:
//
//	go run ./examples/research "How do the depots in Lyon and Porto compare?"
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/starter"
)

func main() {
	if err := run(cmp.Or(strings.Join(os.Args[1:], " "), "How do the depots in Lyon and Porto compare?")); err != nil {
		log.Fatal(err)
	}
}

func run(question string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	model, label := chooseModel()
	fmt.Println("Model:", label)
	agent := newResearcher(model)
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
	record, err := session.Run(ctx, agents.Text(question), &starter.RunOptions{OnEvent: showProgress})
	if err != nil {
		return err
	}
	switch r := record.(type) {
	case *agents.Completed:
		return showReport(r)
	case *agents.Failed:
		return fmt.Errorf("the research failed: %s", r.Error.Message)
	default:
		return errors.New("the research was stopped")
	}
}

func showProgress(event agents.Event) error {
	if completed, ok := event.(*agents.EntryCompleted); ok {
		if call, ok := completed.Entry.(*agents.ToolCallEntry); ok && call.Name == agents.SpawnTool {
			fmt.Printf("Handed out: %s\n", call.Arguments)
		}
	}
	return nil
}

func showReport(record *agents.Completed) error {
	report, err := agents.OutputAs[Report](record)
	if err != nil {
		return err
	}
	// Quoted, since a model's text could hold a terminal's control codes.
	fmt.Printf("Summary: %q\n", report.Summary)
	for _, finding := range report.Findings {
		fmt.Printf("Finding: %q from %q\n", finding.Claim, finding.Source)
	}
	return nil
}
