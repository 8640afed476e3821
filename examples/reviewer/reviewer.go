// Package reviewer is the reference agent: it reviews payments that a bank's
// monitoring has flagged.
package reviewer

import (
	"context"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/models/mistral"
)

const (
	// ReviewMessage opens the reference conversation.
	ReviewMessage = "Review alert 4711."
	// ReviewKey is the idempotency key that ReviewMessage is sent with.
	ReviewKey = "alert:4711:review"
	// FollowUpMessage is the second turn, which only the history can answer.
	FollowUpMessage = "What is the id of the case you just opened? Reply with the id and nothing else."
	// RefundMessage is a third turn, for a reviewer that has the tool [Refund].
	RefundMessage = "The customer confirms the fraud. Refund the payment of alert 4711."
)

const (
	modelName    = "mistral-medium-latest"
	instructions = `You review payments that a bank's monitoring has flagged.
Read the alert with get_alert and establish the facts around the payment.
If the payment looks suspect, call open_case once, with a short summary and the facts as evidence.
Then report what you found and the case id. If open_case is refused or fails, say so and do not call it again.
State only what the tools told you.`
)

// New returns the agent payment-reviewer. Its tools run without approval
// unless its Permissions are set, as to [Policy].
func New(model agents.Model) *agents.Agent {
	return &agents.Agent{
		Name:         "payment-reviewer",
		Description:  "Reviews flagged payments and opens a case for those that look suspect.",
		Model:        model,
		Instructions: instructions,
		Tools:        tools(),
	}
}

// Policy lets the reviewer read alerts, asks before it opens a case, and denies the rest.
func Policy() *agents.PermissionPolicy {
	return &agents.PermissionPolicy{
		Default: agents.DecisionDeny,
		Rules: []agents.PermissionRule{
			{Tools: []string{getAlertID}, Decision: agents.DecisionAllow},
			{Tools: []string{openCaseID}, Decision: agents.DecisionAsk},
		},
	}
}

// Model returns Mistral if MISTRAL_API_KEY is set, and otherwise the same
// client code pointed at a loopback server that plays [Script]. The label
// tells the user which it is, and stop closes the server.
func Model() (model agents.Model, label string, stop func()) { return ModelVia(http.DefaultClient) }

// ModelVia is [Model] with an HTTP client of the caller's.
func ModelVia(client *http.Client) (model agents.Model, label string, stop func()) {
	if strings.TrimSpace(os.Getenv(mistral.DefaultAPIKeyEnv)) != "" {
		return mistral.New(modelName, &mistral.Options{HTTPClient: client}), "Mistral (" + modelName + ")", func() {}
	}
	server := agentstest.NewMistralServer(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		reply := Script(ctx, req)
		reply.Delay = 30 * time.Millisecond // about a real model's pace, so that one can see the text arrive
		return reply
	})
	model = mistral.New("scripted", &mistral.Options{BaseURL: server.URL(), APIKey: "no-key-needed", HTTPClient: client})
	model = agents.WithPrice(model, agents.Price{Input: "0", Output: "0"})
	return model, "scripted model (set " + mistral.DefaultAPIKeyEnv + " to use Mistral)", server.Close
}
