package agentfile

import (
	"cmp"
	"strings"

	"github.com/perdure-run/agents"
)

func (d *decoder) mandates(v value) []agents.Mandate {
	if v.node != nil && !v.set() {
		d.fail(v.line, "mandates is empty, and so would bound nothing; give it a mandate, or leave it out")
	}
	return each(d, v, d.mandate)
}

func (d *decoder) mandate(v value) agents.Mandate {
	v.name = "a mandate"
	o := d.object(v, "name", "tools", "argument", "max", "currency", "currency_argument", "max_calls", "per_owner", "per_argument", "period", "zone", "decision", "approvals")
	// Left empty, any of these would loosen the mandate in silence.
	for _, key := range []string{"argument", "currency", "currency_argument", "max_calls", "per_argument", "zone"} {
		if given := o.get(key); given.node != nil && d.word(given) == "" {
			d.fail(given.line, "%s is empty; give it a value, or leave it out", key)
		}
	}
	return agents.Mandate{
		Name: d.word(o.get("name")), Tools: each(d, d.required(o, "tools", "tools: [bank.pay]"), d.word),
		Argument: d.word(o.get("argument")), Max: d.amount(o.get("max")), MaxCalls: d.positive(o.get("max_calls")),
		Currency: d.word(o.get("currency")), CurrencyArgument: d.word(o.get("currency_argument")),
		PerOwner: *cmp.Or(d.statedFlag(o.get("per_owner")), new(false)), PerArgument: d.word(o.get("per_argument")),
		Period: agents.Period(d.choice(d.required(o, "period", "period: month"), "day", "week", "month")), Zone: d.word(o.get("zone")),
		Decision: agents.Decision(d.choice(o.get("decision"), "ask", "deny")), Approvals: d.approvals(o.get("approvals")),
	}
}

// amount keeps the digits as they were written, so that nothing is rounded.
func (d *decoder) amount(v value) agents.Decimal {
	text := strings.ReplaceAll(d.word(v), "_", "")
	if strings.HasPrefix(text, ".") {
		text = "0" + text
	}
	if v.node != nil && (text == "" || agents.Decimal(text).Validate() != nil) {
		d.fail(v.line, "%s must be a number with no sign, unit or comma, such as 2500.50", v.name)
	}
	return agents.Decimal(text)
}
