package reviewer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

const (
	getAlertID = "client.get_alert"
	openCaseID = "client.open_case"
)

type alert struct {
	ID       string   `json:"alert_id"`
	Amount   int      `json:"amount"`
	Currency string   `json:"currency"`
	Account  string   `json:"account"`
	Facts    []string `json:"facts"`
	Flags    []string `json:"flags"`
}

// alerts stands in for the bank's monitoring.
var alerts = map[string]alert{
	"4711": {
		Amount: 9800, Currency: "EUR", Account: "FR76-3000-4471",
		Facts: []string{"The beneficiary was created 3 minutes before the payment.", "The account's password had just been reset."},
		Flags: []string{"new beneficiary", "amount slightly below 10,000 EUR"},
	},
	"4712": {
		Amount: 640, Currency: "EUR", Account: "FR76-3000-5120",
		Facts: []string{"The same beneficiary has had the same amount every month for 4 years.", "The payment was picked for a random check."},
		Flags: []string{},
	},
}

type alertArguments struct {
	AlertID string `json:"alert_id" jsonschema:"the id of the alert"`
}

type caseArguments struct {
	AlertID  string   `json:"alert_id" jsonschema:"the id of the alert"`
	Summary  string   `json:"summary" jsonschema:"why the payment looks suspect, in a sentence or two"`
	Evidence []string `json:"evidence" jsonschema:"the facts that support the summary"`
}

func tools() []agents.Tool {
	return []agents.Tool{
		agents.NewTool("get_alert", "Describe the payment behind an alert, and why it was flagged.", getAlert,
			&agents.ToolOptions{ReadOnly: true, OpenWorld: new(false)}),
		agents.NewTool("open_case", "Open a case for a suspect payment. Returns the id of the case.", openCase,
			&agents.ToolOptions{Destructive: new(false), OpenWorld: new(false)}),
	}
}

func getAlert(_ context.Context, in alertArguments) (alert, error) {
	found, ok := alerts[in.AlertID]
	if !ok {
		return alert{}, noSuchAlert(in.AlertID)
	}
	found.ID = in.AlertID
	return found, nil
}

func openCase(_ context.Context, in caseArguments) (string, error) {
	if _, ok := alerts[in.AlertID]; !ok {
		return "", noSuchAlert(in.AlertID)
	}
	return "CASE-" + in.AlertID, nil
}

func noSuchAlert(id string) error {
	known := strings.Join(slices.Sorted(maps.Keys(alerts)), ", ")
	return &agents.ToolError{Message: fmt.Sprintf("There is no alert %q. The alerts are: %s.", id, known)}
}
