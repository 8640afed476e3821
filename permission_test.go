package agents_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// Rules: A15.
func TestTheFirstMatchingRuleDecides(t *testing.T) {
	policy := agents.PermissionPolicy{Default: "ask", Rules: []agents.PermissionRule{
		{Tools: []string{"shop.get_secret"}, Decision: "deny"},
		{Tools: []string{"files.*", "*.get_*"}, Decision: "allow"},
	}}
	for id, want := range map[string]agents.Decision{"shop.get_secret": "deny", "shop.get_order": "allow", "files.rm": "allow", "shop.forget_it": "ask"} {
		require.Equal(t, want, policy.Decide(id, []byte("{}")), id)
	}
}

// Rules: A16.
func TestArgumentPatternsAreCheckedInOrder(t *testing.T) {
	rule := agents.PermissionRule{
		Tools:     []string{"*"},
		Denylist:  conditions{{Argument: "to", Pattern: ".*evil.*"}},
		Sensitive: conditions{{Argument: "sum.cents", Min: "100000"}},
		Decision:  "allow",
	}
	listed := rule
	listed.Allowlist, listed.Decision = conditions{{Argument: "to", Pattern: "FR.*|false"}}, ""
	for arguments, want := range map[string][2]agents.Decision{
		`{"to":"FR-evil","sum":{"cents":1000000}}`:        {"deny", "deny"},
		`{"to":"FR1\nevil"}`:                              {"deny", "deny"},
		`{"to":["FR1",{"name":"evil"}]}`:                  {"deny", "deny"},
		`{"to":"FR1","sum":{"cents":1000000}}`:            {"ask", "ask"},
		`{"to":"FR1","sum":[{"cents":9007199254740993}]}`: {"ask", "ask"},
		`{"to":"FR1","sum":{"cents":5}}`:                  {"allow", "allow"},
		`{"to":["FR1","FR2",false],"sum":{"cents":5}}`:    {"allow", "allow"},
		`{"to":["FR1","DE2"],"sum":{"cents":5}}`:          {"allow", "ask"},
		`{"to":"xFR1","sum":{"cents":5}}`:                 {"allow", "ask"},
		`{"to":null,"sum":{"cents":5}}`:                   {"ask", "ask"},
		`{"to":"FR1","sum":{}}`:                           {"ask", "ask"},
		`{}`:                                              {"ask", "ask"},
		`{`:                                               {"deny", "deny"},
	} {
		for i, rule := range []agents.PermissionRule{rule, listed} {
			require.Equal(t, want[i], withRule(rule).Permissions.Decide("client.pay", []byte(arguments)), "rule %d on %s", i, arguments)
		}
	}
}

type conditions = []agents.ArgumentPattern

var refundTool = []string{"shop.refund"}

func TestConditionsOnDifferentArgumentsMustAllHold(t *testing.T) {
	policy := withRule(agents.PermissionRule{Tools: refundTool, Allowlist: conditions{
		{Argument: "amount_cents", Max: "5000"}, {Argument: "currency", Pattern: "EUR"}, {Argument: "currency", Pattern: "GBP"},
	}}).Permissions
	for arguments, want := range map[string]agents.Decision{
		`{"amount_cents":5000,"currency":"EUR"}`:                      "allow",
		`{"amount_cents":5e3,"currency":"GBP"}`:                       "allow",
		`{"amount_cents":"12","currency":"GBP"}`:                      "allow",
		`{"amount_cents":200000,"currency":"EUR"}`:                    "ask",
		`{"amount_cents":5000.00000000000000000001,"currency":"EUR"}`: "ask",
		`{"amount_cents":-200000,"currency":"EUR"}`:                   "ask",
		`{"amount_cents":1e999999999,"currency":"EUR"}`:               "ask",
		`{"amount_cents":"2,000","currency":"EUR"}`:                   "ask",
		`{"amount_cents":1,"currency":"USD"}`:                         "ask",
		`{"amount_cents":1}`:                                          "ask",
		`{"amount_cents":1,"Amount_Cents":200000,"currency":"EUR"}`:   "ask",
		`{"amount_cents":200000,"amount_cents":1,"currency":"EUR"}`:   "ask",
	} {
		require.Equal(t, want, policy.Decide("shop.refund", []byte(arguments)), arguments)
	}
}

func TestTiersChooseTheirTerms(t *testing.T) {
	lead, directors := &agents.ApprovalTerms{Approvers: []string{"lead"}}, &agents.ApprovalTerms{Approvers: []string{"a", "b"}, Quorum: 2}
	agent := refunder(
		agents.PermissionRule{Tools: refundTool, When: conditions{{Argument: "amount_cents", Max: "100"}}, Decision: "allow"},
		agents.PermissionRule{Tools: refundTool, When: conditions{{Argument: "amount_cents", Max: "100000"}}, Decision: "ask", Approvals: lead},
		agents.PermissionRule{Tools: refundTool, Decision: "ask", Approvals: directors},
	)
	require.NoError(t, agent.Validate())
	require.Equal(t, agents.DecisionAllow, agent.Permissions.Decide("shop.refund", []byte(`{"amount_cents":100}`)))
	for arguments, want := range map[string][]*agents.ApprovalTerms{
		`{"amount_cents":100.01}`:               {lead},
		`{"amount_cents":1e5}`:                  {lead},
		`{"amount_cents":"100001"}`:             {directors},
		`{}`:                                    {lead, directors},
		`{"amount_cents":1,"AMOUNT_CENTS":1e9}`: {lead, directors},
	} {
		ruling := agent.Permissions.Explain("shop.refund", []byte(arguments))
		require.Equal(t, agents.DecisionAsk, ruling.Decision, arguments)
		require.Equal(t, want, ruling.Terms, arguments)
	}
}

type refund struct {
	AmountCents int     `json:"amount_cents"`
	Currency    string  `json:"currency"`
	Euros       float64 `json:"euros"`
}

func refunder(rules ...agents.PermissionRule) agents.Agent {
	return agents.Agent{
		Model:       agentstest.NewModel(agentstest.Sequence(agentstest.Say("hi"))),
		Tools:       []agents.Tool{agents.NewTool("refund", "", func(context.Context, refund) (string, error) { return "", nil }, &agents.ToolOptions{Namespace: "shop"})},
		Permissions: &agents.PermissionPolicy{Default: "allow", Rules: rules},
	}
}

func TestAPolicyThatWouldNotDoWhatItSaysIsRefused(t *testing.T) {
	terms := agents.ApprovalTerms{Approvers: []string{"a", "b"}, Quorum: 2}
	unasked := refunder()
	unasked.Approvals, unasked.Permissions = terms, nil
	stopping := func(c agents.ArgumentPattern) agents.Agent {
		return refunder(agents.PermissionRule{Tools: refundTool, Decision: "allow", Denylist: conditions{c}})
	}
	above := func(least string) agents.PermissionRule {
		return agents.PermissionRule{Tools: refundTool, When: conditions{{Argument: "amount_cents", Min: least}}, Decision: "ask"}
	}
	tier := func(least, most string) agents.PermissionRule {
		return agents.PermissionRule{Tools: refundTool, When: conditions{{Argument: "euros", Min: least, Max: most}}, Decision: "ask"}
	}
	sound := refunder(tier("100", "1000"), tier("1000", "5000"), tier("50", "6000"), tier("", "60"))
	require.NoError(t, sound.Validate())
	for cause, agent := range map[string]agents.Agent{
		"nothing asks for one": unasked,
		"never asks for one":   refunder(agents.PermissionRule{Tools: refundTool, Decision: "allow", Approvals: &terms}),
		`"shops.refund" names no tool or server of the agent; the nearest is "shop.refund"`:  refunder(agents.PermissionRule{Tools: []string{"shops.refund"}, Decision: "ask"}),
		`"client.refund" names no tool or server of the agent; the nearest is "shop.refund"`: refunder(agents.PermissionRule{Tools: []string{"client.refund"}, Decision: "ask"}),
		`"Shop.*" names no tool`:                              refunder(agents.PermissionRule{Tools: []string{"Shop.*"}, Decision: "ask"}),
		`no argument "amount"; the nearest is "amount_cents"`: stopping(agents.ArgumentPattern{Argument: "amount", Min: "1"}),
		"no pattern can all catch":                            stopping(agents.ArgumentPattern{Argument: "amount_cents", Pattern: `\d{4,}`}),
		"compares nothing":                                    stopping(agents.ArgumentPattern{Argument: "amount_cents", Pattern: "> 100"}),
		"must be decimals":                                    stopping(agents.ArgumentPattern{Argument: "amount_cents", Min: "1,000"}),
		"at least 2 and at most 1":                            stopping(agents.ArgumentPattern{Argument: "amount_cents", Min: "2", Max: "1"}),
		"put min and max in one condition":                    refunder(agents.PermissionRule{Tools: refundTool, Allowlist: conditions{{Argument: "amount_cents", Min: "1"}, {Argument: "amount_cents", Max: "100"}}}),
		"take all such calls between them":                    refunder(tier("0", "100"), tier("100", ""), tier("50", "500")),
		"between 1000 and 1001 is in neither tier":            refunder(tier("101", "1000"), tier("1001", "")),
		"deny only the others":                                refunder(agents.PermissionRule{Tools: refundTool, Decision: "deny", Sensitive: conditions{{Argument: "euros", Min: "1000"}}}),
		`no argument "euro" to edit`:                          refunder(agents.PermissionRule{Tools: refundTool, Decision: "ask", Approvals: &agents.ApprovalTerms{Editable: []string{"euro"}}}),
		"rule 2 can never apply":                              refunder(above("100"), above("100000")),
		"rule 3 can never apply":                              refunder(above("100"), agents.PermissionRule{Tools: []string{"shop.*"}, Decision: "allow"}, agents.PermissionRule{Tools: refundTool, Decision: "deny"}),
	} {
		require.ErrorContains(t, agent.Validate(), cause)
	}
}

func TestARuleThatNearlyNamesAServersToolIsAMisfit(t *testing.T) {
	listed := []agents.ToolSpec{{ID: "shop.refund"}, {ID: "shop.get_order"}}
	for glob, want := range map[string][2]bool{"shop.refunds": {true, false}, "*.refunds": {true, false}, "shop.delete_*": {false, false}, "*.wipe": {false, false}} {
		policy := agents.PermissionPolicy{Default: "allow", Rules: []agents.PermissionRule{
			{Tools: []string{glob}, Decision: "ask"}, {Tools: []string{"shop.refund", "shop.get_order"}, Decision: "allow"},
		}}
		require.Equal(t, want, [2]bool{policy.Misfit(listed[0], listed) != nil, policy.Misfit(listed[1], listed) != nil}, glob)
	}
}
