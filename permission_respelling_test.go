package agents_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "2000")
	m.Run()
}

var (
	amounts    = []int{0, 5, 99, 100, 101, 999, 1000, 5000, 100000, 100001}
	currencies = []string{"EUR", "USD", "XAU"}
)

func someConditions(t *rapid.T) conditions {
	bound := rapid.Map(rapid.SampledFrom(amounts), strconv.Itoa)
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) agents.ArgumentPattern {
		return rapid.SampledFrom(conditions{
			{Argument: "amount", Min: bound.Draw(t, "min")}, {Argument: "amount", Max: bound.Draw(t, "max")}, {Argument: "amount", Min: "100", Max: "5000"},
			{Argument: "amount", Pattern: `\d{4,}`}, {Argument: "amount", Pattern: `\d{1,2}`}, {Argument: "currency", Pattern: rapid.SampledFrom(currencies).Draw(t, "currency")},
		}).Draw(t, "condition")
	}), 0, 2).Draw(t, "conditions")
}

// respelt returns members from which some decoder reads the value under the name.
func respelt(t *rapid.T, name string, spellings, decoys []string) string {
	cases := []string{name, strings.ToUpper(name), strings.ToUpper(name[:1]) + name[1:], fmt.Sprintf(`\u%04x%s`, name[0], name[1:])}
	member := func(values []string) string {
		return fmt.Sprintf(`"%s": %s`, rapid.SampledFrom(cases).Draw(t, "key"), rapid.SampledFrom(values).Draw(t, "value"))
	}
	members := []string{member(spellings)}
	for range rapid.IntRange(0, 2).Draw(t, "decoys") {
		members = append(members, member(decoys))
	}
	return strings.Join(rapid.Permutation(members).Draw(t, "order"), ",")
}

func TestNoRespellingOfACallTurnsAskOrDenyIntoAllow(t *testing.T) {
	decision := rapid.SampledFrom([]agents.Decision{"allow", "ask", "deny"})
	rapid.Check(t, func(t *rapid.T) {
		policy := agents.PermissionPolicy{Default: decision.Draw(t, "default")}
		for range rapid.IntRange(1, 3).Draw(t, "rules") {
			rule := agents.PermissionRule{Tools: refundTool, Decision: decision.Draw(t, "decision")}
			for _, list := range []*conditions{&rule.When, &rule.Denylist, &rule.Sensitive, &rule.Allowlist} {
				if rapid.Bool().Draw(t, "has the list") {
					*list = someConditions(t)
				}
			}
			policy.Rules = append(policy.Rules, rule)
		}
		amount, currency := rapid.SampledFrom(amounts).Draw(t, "amount"), rapid.SampledFrom(currencies).Draw(t, "currency")
		// Validation refuses a pattern that is to stop a declared number, so the plain call has its amount as text.
		plain := fmt.Sprintf(`{"amount":"%d","currency":%q}`, amount, currency)
		if policy.Decide("shop.refund", []byte(plain)) == agents.DecisionAllow {
			return
		}

		var spellings []string
		for _, form := range []string{"%d", "%d.0", "%d.000", "%de0", "%dE+0", "%d.0e-0", `"%d"`, `"%d.00"`, `" %d "`, `"+%d"`, `"0%d"`, "[%d]"} {
			spellings = append(spellings, fmt.Sprintf(form, amount))
		}
		spellings = append(spellings, strconv.FormatFloat(float64(amount), 'e', -1, 64))
		members := []string{
			respelt(t, "amount", spellings, []string{"1", "150", "null", `""`, "[]"}),
			respelt(t, "currency", []string{`"` + currency + `"`, fmt.Sprintf(`"\u%04x%s"`, currency[0], currency[1:])}, []string{`"EUR"`, `"USD"`, "null"}),
		}
		left := rapid.IntRange(-6, 1).Draw(t, "left out")
		if left >= 0 {
			members = slices.Delete(members, left, left+1)
		}
		arguments := "{" + strings.Join(members, ",") + "}"
		require.True(t, json.Valid([]byte(arguments)), arguments)
		require.NotEqual(t, agents.DecisionAllow, policy.Decide("shop.refund", []byte(arguments)), "%s, as against %s", arguments, plain)
	})
}
