package agents_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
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
		Denylist:  []agents.ArgumentPattern{{Argument: "to", Pattern: ".*evil.*"}},
		Sensitive: []agents.ArgumentPattern{{Argument: "sum.cents", Pattern: `\d{6,}`}},
		Decision:  "allow",
	}
	listed := rule
	listed.Allowlist, listed.Decision = []agents.ArgumentPattern{{Argument: "to", Pattern: "FR.*|false"}}, "deny"
	for arguments, want := range map[string][2]agents.Decision{
		`{"to":"FR-evil","sum":{"cents":1000000}}`:        {"deny", "deny"},
		`{"to":"FR1\nevil"}`:                              {"deny", "deny"},
		`{"to":["FR1",{"name":"evil"}]}`:                  {"deny", "deny"},
		`{"to":"FR1","sum":{"cents":1000000}}`:            {"ask", "ask"},
		`{"to":"FR1","sum":[{"cents":9007199254740993}]}`: {"ask", "ask"},
		`{"to":"FR1","sum":{"cents":5}}`:                  {"allow", "allow"},
		`{"to":["FR1","FR2",false]}`:                      {"allow", "allow"},
		`{"to":["FR1","DE2"]}`:                            {"allow", "ask"},
		`{"to":"xFR1"}`:                                   {"allow", "ask"},
		`{"to":null}`:                                     {"allow", "ask"},
		`{}`:                                              {"allow", "ask"},
		`{`:                                               {"deny", "deny"},
	} {
		for i, rule := range []agents.PermissionRule{rule, listed} {
			require.Equal(t, want[i], withRule(rule).Permissions.Decide("client.pay", []byte(arguments)), "rule %d on %s", i, arguments)
		}
	}
}
