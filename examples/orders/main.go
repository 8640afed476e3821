// Orders is a Temporal application with an agent inside it. One of its
// workflows runs a turn, another is that agent's tool, and all share one worker.
//
// Leave `perdure dev --no-worker` running, and then:
//
//	go run ./examples/orders
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	"go.temporal.io/sdk/client"
	temporal "go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/worker"
)

const taskQueue = "orders"

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	// An application that has a Temporal client already would use that, and fill in worker.Options itself.
	runtime, err := connect.Open(ctx, nil)
	if err != nil {
		return err
	}
	defer runtime.Close()

	model, label := chooseModel()
	fmt.Println("Model:", label)
	own := temporal.New(runtime.Temporal(), taskQueue, temporal.Options{})
	own.RegisterWorkflow(FulfilOrder)
	own.RegisterWorkflow(Restock)
	own.RegisterActivity(Ship)
	if err := worker.Register(ctx, own, runtime.Temporal(), runtime.WorkerOptions(), newBuyer(model)); err != nil {
		return err
	}
	if err := own.Start(); err != nil {
		return err
	}
	defer own.Stop()

	for _, order := range []Order{{ID: "A7", Item: "desk lamp", Quantity: 12}, {ID: "A8", Item: "oak desk", Quantity: 500}} {
		started, err := runtime.Temporal().ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: "order-" + order.ID, TaskQueue: taskQueue}, FulfilOrder, order)
		if err != nil {
			return err
		}
		var result string
		if err := started.Get(ctx, &result); err != nil {
			return err
		}
		fmt.Printf("Order %s: %q\n", order.ID, result)
	}
	return nil
}
