package agentfile_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

const bank = "mcp: {bank: {url: 'http://127.0.0.1:1/mcp'}}\n"

func TestAFileHasPricesLimitsBudgetsAndMandates(t *testing.T) {
	agent, err := load(t, local+bank+`price: {input: .10, output: 0.2}
limit: {concurrent: 4}
session_cost_budget: 12.50
approvals: {approvers: [treasurer]}
mandates:
  - {tools: [bank.pay], argument: amount, max: 1_000.10, period: Month, decision: ask}
  - {tools: bank.pay, max_calls: 3, per_owner: yes, per_argument: iban, period: day, zone: Europe/Paris}
`)
	require.NoError(t, err)
	info := agents.DescribeModel(agent.Model, "")
	assert.Equal(t, &agents.Price{Input: "0.10", Output: "0.2"}, info.Price)
	assert.Equal(t, agents.ModelLimit{Concurrent: 4}, info.Limit)
	assert.Equal(t, agents.Decimal("12.50"), agent.SessionCostBudget)
	assert.Equal(t, []agents.Mandate{
		{Tools: []string{"bank.pay"}, Argument: "amount", Max: "1000.10", Period: agents.PeriodMonth, Decision: agents.DecisionAsk},
		{Tools: []string{"bank.pay"}, MaxCalls: 3, PerOwner: true, PerArgument: "iban", Period: agents.PeriodDay, Zone: "Europe/Paris"},
	}, agent.Mandates)
}

func TestAMistakeAboutMoneyFailsClosed(t *testing.T) {
	const mandate = "mandates: [{tools: [bank.pay], argument: amount, "
	for content, want := range map[string]string{
		"turn_cost_budget: 1":                                         "no known price",
		"turn_cost_budget:":                                           "turn_cost_budget must be a number",
		"turn_cost_budget: $5":                                        "turn_cost_budget must be a number",
		"price: {input: 1}":                                           "needs the key output",
		"price: {input: -1, output: 1}":                               "input must be a number",
		"mandates:":                                                   "mandates is empty",
		mandate + "period: month}]":                                   "argument and max go together",
		mandate + "max: '1,000', period: month}]":                     "max must be a number",
		mandate + "max: 1}]":                                          "needs the key period",
		mandate + "max: 1, period: year}]":                            "period must be one of",
		mandate + "max: 1, period: day, zone: Paris}]":                "Paris",
		mandate + "max: 1, period: day, currency: ''}]":               "currency is empty",
		mandate + "max: 1, period: day, decision: allow}]":            "decision must be one of ask, deny",
		"mandates: [{tools: [banks.pay], max_calls: 1, period: day}]": "bank",
		"notifiers: [{slack: {channel: C0123}}]":                      "bot_token_env",
	} {
		_, err := load(t, local+bank+content+"\n")
		assert.ErrorContains(t, err, want, content)
	}
}
