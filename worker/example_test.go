package worker_test

import (
	"context"
	"fmt"
	"log"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.temporal.io/sdk/client"
	temporal "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/models/mistral"
	"github.com/perdure-run/agents/worker"
)

// Triage is a workflow of the application's own.
func Triage(ctx workflow.Context, complaint string) (string, error) {
	record, err := worker.RunTurn(ctx, "triage", agents.Text(complaint), nil)
	if err != nil {
		return "", err
	}
	return "Sent to " + record.Info().Text, nil
}

// A workflow asks an agent, as one step among its others.
func ExampleRunTurn() {
	agent := &agents.Agent{Name: "triage", Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("billing")))}
	kit := agentstest.Start(agent, &agentstest.Options{Register: func(r temporal.Registry) { r.RegisterWorkflow(Triage) }})
	defer kit.Close()

	ctx := context.Background()
	run, err := kit.Temporal().ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "complaints"}, Triage, "I was charged twice.")
	if err != nil {
		log.Panic(err)
	}
	var result string
	if err := run.Get(ctx, &result); err != nil {
		log.Panic(err)
	}
	fmt.Println(result)
	// Output: Sent to billing
}

type Parcel struct {
	Order string `json:"order"`
}

// Ship is a workflow that takes days.
func Ship(ctx workflow.Context, parcel Parcel) (string, error) {
	return parcel.Order + " was delivered.", workflow.Sleep(ctx, 72*time.Hour)
}

// The turn waits three days for its tool, and holds no worker meanwhile.
func ExampleNewWorkflowTool() {
	agent := &agents.Agent{
		Name:  "dispatcher",
		Model: agentstest.NewModel(agentstest.Sequence(agentstest.CallTool("client.ship", `{"order":"A7"}`), agentstest.Say("It has arrived."))),
		Tools: []agents.Tool{worker.NewWorkflowTool("ship", "Ship an order, and wait for its delivery.", Ship, nil)},
	}
	kit := agentstest.Start(agent, &agentstest.Options{Register: func(r temporal.Registry) { r.RegisterWorkflow(Ship) }})
	defer kit.Close()

	ctx := context.Background()
	session, err := kit.Client().StartSession(ctx, agent.Name, nil)
	if err != nil {
		log.Panic(err)
	}
	turn, err := session.StartTurn(ctx, agents.Text("Ship order A7."), nil)
	if err != nil {
		log.Panic(err)
	}
	for range 2 {
		kit.Skip(48 * time.Hour)
		record, err := turn.Get(ctx)
		if err != nil {
			log.Panic(err)
		}
		fmt.Printf("%T %q\n", record, record.Info().Text)
	}
	// Output:
	// *agents.Running ""
	// *agents.Completed "It has arrived."
}

// An agent shares a Temporal worker, and its task queue, with the application's
// workflows. This needs a server; examples/orders is a whole program that does it.
func ExampleRegister() {
	ctx := context.Background()
	runtime, err := connect.Open(ctx, nil)
	if err != nil {
		log.Panic(err)
	}
	defer runtime.Close()

	own := temporal.New(runtime.Temporal(), "parcels", temporal.Options{})
	own.RegisterWorkflow(Ship)
	agent := &agents.Agent{
		Name: "dispatcher", Model: mistral.New("mistral-medium-latest", nil),
		Tools: []agents.Tool{worker.NewWorkflowTool("ship", "Ship an order, and wait for its delivery.", Ship, nil)},
	}
	if err := worker.Register(ctx, own, runtime.Temporal(), runtime.WorkerOptions(), agent); err != nil {
		log.Panic(err)
	}
	if err := own.Run(temporal.InterruptCh()); err != nil {
		log.Panic(err)
	}
}

// With the generator, a turn's span is the parent of its model calls.
func ExampleTelemetry() {
	spans := tracetest.NewSpanRecorder() // in a program: sdktrace.WithBatcher(exporter)
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans), sdktrace.WithIDGenerator(worker.IDGenerator{}))
	agent := &agents.Agent{Name: "greeter", Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("Hello.")))}
	kit := agentstest.Start(agent, &agentstest.Options{Telemetry: worker.Telemetry{TracerProvider: provider}})
	defer kit.Close()

	ctx, request := provider.Tracer("shop").Start(context.Background(), "POST /chat")
	if _, err := kit.Client().Run(ctx, agent.Name, agents.Text("Hello."), nil); err != nil {
		log.Panic(err)
	}
	request.End()

	for _, parent := range spans.Ended() {
		for _, span := range spans.Ended() {
			if span.Parent().SpanID() == parent.SpanContext().SpanID() {
				fmt.Println(span.Name(), "is under", parent.Name())
			}
		}
	}
	// Output:
	// chat scripted is under invoke_agent greeter
	// invoke_agent greeter is under POST /chat
}
