package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/perdure-run/agents/internal/base/money"
)

// A Decimal is an exact number that is not negative, such as "12.5". Empty means none. In JSON it is a number with those very digits, or null.
type Decimal string

// MarshalJSON fails for a text that is no such number.
func (d Decimal) MarshalJSON() ([]byte, error) {
	if d == "" {
		return []byte("null"), nil
	}
	return json.Marshal(json.Number(d))
}

// UnmarshalJSON also takes a number in quotes.
func (d *Decimal) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*json.Number)(d)) }

// Validate reports a text that is neither empty nor such a number.
func (d Decimal) Validate() error {
	if d != "" && !money.IsPlain(d) {
		return fmt.Errorf("%.40q is not a number such as 12.50, with no sign, exponent or separator", string(d))
	}
	return nil
}

// A Cost is what some requests to models cost, at the prices of their time.
type Cost struct {
	// Amount is empty if any of them had no price, or no count of its tokens. AtLeast is then the cost of the rest.
	Amount  Decimal `json:"amount"`
	AtLeast Decimal `json:"at_least,omitempty"`
	// Currency is "USD".
	Currency string `json:"currency"`
}

// Add returns the sum of two costs, which is unknown if either is.
func (c Cost) Add(other Cost) Cost {
	sum := money.Add(cmp.Or(c.Amount, c.AtLeast), cmp.Or(other.Amount, other.AtLeast))
	if c.Amount != "" && other.Amount != "" {
		return Cost{Amount: sum, Currency: c.Currency}
	} else if sum == "0" {
		sum = ""
	}
	return Cost{AtLeast: sum, Currency: c.Currency}
}

// String gives "$0.25", "unknown" or "over $0.25".
func (c Cost) String() string {
	switch {
	case c.Amount != "":
		return "$" + string(c.Amount)
	case c.AtLeast != "":
		return "over $" + string(c.AtLeast)
	}
	return "unknown"
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input, Output Decimal
	// These are for input that is read from the provider's cache, or written to it. Empty means as other input.
	Cached, CacheWritten Decimal
}

// Of returns what some tokens cost, exactly.
func (p Price) Of(u Usage) Decimal {
	cached := money.Add(money.PerMillion(u.Cached, cmp.Or(p.Cached, p.Input)), money.PerMillion(u.CacheWritten, cmp.Or(p.CacheWritten, p.Input)))
	return money.Add(cached, money.Add(money.PerMillion(max(0, u.Input-u.Cached-u.CacheWritten), p.Input), money.PerMillion(u.Output, p.Output)))
}

func (p *Price) validate() error {
	if p == nil {
		return nil
	} else if p.Input == "" || p.Output == "" {
		return errors.New("a price needs both input and output")
	} else if err := cmp.Or(p.Input.Validate(), p.Output.Validate(), p.Cached.Validate(), p.CacheWritten.Validate()); err != nil {
		return fmt.Errorf("the price: %w", err)
	}
	return nil
}
