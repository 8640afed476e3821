package reviewer

import (
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// findingPrefix begins the message in which the runtime says how a doubt was settled.
const findingPrefix = "[About the earlier call of "

// refund takes the next step of a refund. As real models do, it tries again when it is told that the outcome is unknown.
func refund(id string, since []agents.ModelMessage) agentstest.Reply {
	a, instead := readAlert(id, since, "nothing was refunded")
	if a == nil {
		return instead
	}
	for _, m := range since {
		if text := agents.JoinText(m.Content); strings.HasPrefix(text, findingPrefix+refundID) && strings.Contains(text, "it did happen") {
			_, receipt, _ := strings.Cut(text, "]")
			return agentstest.Say(strings.TrimSpace("The first refund went through, so I made no other. " + strings.TrimSpace(receipt)))
		}
	}
	switch paid := lastResult(since, refundID); {
	case paid == nil || outcomeDoubt.MatchString(agents.JoinText(paid.Content)):
		return call(refundID, refundArguments{Account: a.Account, Amount: a.Amount})
	case paid.IsError:
		return agentstest.Say("Nothing was refunded. " + agents.JoinText(paid.Content))
	default:
		return agentstest.Say("The payment is refunded. " + agents.JoinText(paid.Content))
	}
}
