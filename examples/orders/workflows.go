package main

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/worker"
)

// An Order is for goods that are out of stock.
type Order struct {
	ID       string
	Item     string
	Quantity int
}

// FulfilOrder has the buyer obtain the goods, and ships them if it did.
func FulfilOrder(ctx workflow.Context, order Order) (string, error) {
	message := agents.Text(fmt.Sprintf("Obtain %d of %q.", order.Quantity, order.Item))
	record, err := worker.RunTurn(ctx, buyerName, message, &worker.TurnOptions{TaskQueue: taskQueue, Title: "Order " + order.ID})
	if err != nil {
		return "", err
	}
	completed, ok := record.(*agents.Completed)
	if !ok {
		return "", fmt.Errorf("the buyer did not finish; see session %s", record.Info().SessionID)
	}
	purchase, err := agents.OutputAs[Purchase](completed)
	if err != nil {
		return "", err
	}
	if !purchase.InStock {
		return "on hold: " + purchase.Note, nil
	}

	var shipped string
	err = workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Minute), Ship, order).Get(ctx, &shipped)
	return shipped, err
}

// Ship stands for a call to the carrier.
func Ship(_ context.Context, order Order) (string, error) {
	return fmt.Sprintf("shipped %d of %s", order.Quantity, order.Item), nil
}

// Goods are what the buyer asks the supplier for.
type Goods struct {
	Item     string `json:"item"`
	Quantity int    `json:"quantity"`
}

const (
	supplierLimit = 100
	// leadTime could as well be a week: no worker is held while a turn waits for a workflow.
	leadTime = time.Second
)

// Restock orders goods from the supplier, and ends when they have arrived.
func Restock(ctx workflow.Context, goods Goods) (string, error) {
	if goods.Quantity > supplierLimit {
		// The model reads a ToolError as it is. The text of any other error is hidden from it.
		return "", &agents.ToolError{Message: fmt.Sprintf("The supplier delivers at most %d.", supplierLimit)}
	}
	if err := workflow.Sleep(ctx, leadTime); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d arrived.", goods.Quantity), nil
}
