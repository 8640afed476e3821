package journal

import (
	"cmp"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/money"
)

// A Charge is what a call takes from one mandate. It has all that is needed to reserve and release that, whatever becomes of the agent.
type Charge struct {
	Claim
	// From is how long the account's log was before the call could have been in it.
	From int `json:"from,omitempty"`
	// Beyond says that the mandate has too little left. A call that runs so has been allowed to.
	Beyond bool `json:"beyond,omitempty"`
}

// A Claim is the part of a charge that follows from the agent, the call and the time alone.
type Claim struct {
	Mandate string `json:"mandate"`
	// Account stands for the mandate and for whom or what it counts. Span is the first date of the period.
	Account string        `json:"account"`
	Span    string        `json:"span"`
	Period  agents.Period `json:"period"`
	Zone    string        `json:"zone,omitempty"`

	Amount   agents.Decimal `json:"amount,omitempty"`
	Currency string         `json:"currency,omitempty"`
	Max      agents.Decimal `json:"max,omitempty"`
	MaxCalls int            `json:"max_calls,omitempty"`
}

// At returns the claim as it would be at a time, and the end of that period.
func (c Claim) At(now time.Time) (_ Claim, until time.Time) {
	zone, _ := calendar.Zone(c.Zone) // the worker has checked it
	c.Span, until = calendar.Span(string(c.Period), now, cmp.Or(zone, time.UTC))
	return c, until
}

// A Balance is what an account has reserved in one period.
type Balance struct {
	Used     agents.Decimal `json:"used,omitempty"`
	Calls    int            `json:"calls,omitempty"`
	Currency string         `json:"currency,omitempty"`
}

// Covers reports whether the claim stays within its mandate.
func (b Balance) Covers(c Claim) bool {
	return money.Compare(money.Add(b.Used, c.Amount), c.Max) <= 0 && (c.MaxCalls == 0 || b.Calls < c.MaxCalls)
}

// Mixes reports whether the claim is in another currency than what is reserved, so that the two have no sum.
func (b Balance) Mixes(c Claim) bool {
	return b.Currency != "" && c.Currency != "" && b.Currency != c.Currency
}

// With returns the balance once the claim is reserved.
func (b Balance) With(c Claim) Balance {
	return Balance{money.Add(b.Used, c.Amount), b.Calls + 1, cmp.Or(b.Currency, c.Currency)}
}

// Without returns the balance once the claim is released.
func (b Balance) Without(c Claim) Balance {
	if b.Calls <= 1 {
		return Balance{}
	}
	return Balance{money.Sub(b.Used, c.Amount), b.Calls - 1, b.Currency}
}
