package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
)

// A Source is the model that answered one request.
type Source struct {
	Provider string    `json:"provider,omitempty"`
	Model    string    `json:"model,omitempty"`
	At       time.Time `json:"at,omitzero"`
	// Cost is that of the request, and empty if it is not known.
	Cost agents.Decimal `json:"cost,omitempty"`
}

// Spent is a request whose reply, if it had one, is not the step's.
type Spent struct {
	Source
	Usage   agents.Usage   `json:"usage,omitzero"`
	Purpose agents.Purpose `json:"purpose"`
	Error   agents.Code    `json:"error,omitempty"`
}

// spent returns the request to a model that a fact tells of, or nil. Format 1 did not record the model.
func (f *Fact) spent() *Spent {
	switch {
	case f.Reply != nil && (f.Reply.From != nil || f.Reply.Usage != agents.Usage{}):
		return &Spent{Source: *cmp.Or(f.Reply.From, &Source{}), Usage: f.Reply.Usage, Purpose: agents.PurposeReply}
	case f.Compacted != nil && f.Compacted.Usage != agents.Usage{}:
		return &Spent{Usage: f.Compacted.Usage, Purpose: agents.PurposeCompaction}
	}
	return f.Spent
}

func (s *Spent) modelUsage() agents.ModelUsage {
	return agents.ModelUsage{Provider: s.Provider, Model: s.Model, Usage: s.Usage, Cost: s.Cost}
}

// Attempt returns the request to a model that an item tells of, if it tells of one.
func (it *Item) Attempt(sessionID string) (agents.Attempt, bool) {
	spent := it.spent()
	if spent == nil {
		return agents.Attempt{}, false
	}
	return agents.Attempt{SessionID: sessionID, TurnID: TurnID(it.Turn), ModelUsage: spent.modelUsage(), Purpose: spent.Purpose, At: spent.At, Error: spent.Error}, true
}

func (f *Fact) usage() agents.Usage {
	if f.Result != nil {
		return f.Result.Usage
	} else if spent := f.spent(); spent != nil {
		return spent.Usage
	}
	return agents.Usage{}
}

// models returns the part of a fact's usage whose model is known.
func (f *Fact) models() []agents.ModelUsage {
	if f.Result != nil {
		return f.Result.Models
	} else if spent := f.spent(); spent != nil && spent.Source != (Source{}) {
		return []agents.ModelUsage{spent.modelUsage()}
	}
	return nil
}

// AddModels returns the sum of two counts by model, and changes neither. Requests of unknown cost stay apart from the rest.
func AddModels(sum, more []agents.ModelUsage) []agents.ModelUsage {
	for _, used := range more {
		sum = slices.Clone(sum)
		if i := slices.IndexFunc(sum, func(m agents.ModelUsage) bool {
			return m.Provider == used.Provider && m.Model == used.Model && (m.Cost == "") == (used.Cost == "")
		}); i >= 0 {
			if sum[i].Usage = sum[i].Add(used.Usage); used.Cost != "" {
				sum[i].Cost = money.Add(sum[i].Cost, used.Cost)
			}
		} else {
			sum = append(sum, used)
		}
	}
	return sum
}

// A Bill sums up the requests whose cost is known.
type Bill struct {
	Cost   agents.Decimal `json:"cost,omitempty"`
	Tokens int            `json:"tokens,omitempty"`
	// Unknown says that there were others.
	Unknown bool `json:"unknown,omitempty"`
}

// Add returns the bill with more on it.
func (b Bill) Add(more ...agents.ModelUsage) Bill {
	for _, used := range more {
		if used.Cost == "" {
			b.Unknown = true
		} else {
			b.Cost, b.Tokens = money.Add(b.Cost, used.Cost), b.Tokens+used.Total()
		}
	}
	return b
}

// Of returns the cost of all the tokens that were spent, which are more than the bill's if format 1 counted some.
func (b Bill) Of(tokens int) agents.Cost {
	if b.Unknown || tokens > b.Tokens {
		return agents.Cost{AtLeast: b.Cost, Currency: "USD"}
	}
	return agents.Cost{Amount: cmp.Or(b.Cost, "0"), Currency: "USD"}
}

// Cost returns the turn's.
func (v *View) Cost() agents.Cost { return Bill{}.Add(v.Models...).Of(v.Usage.Total()) }

// SessionCost adds that of the turns before.
func (v *View) SessionCost() agents.Cost {
	before := cmp.Or(v.CostBefore, &agents.Cost{Amount: "0"})
	bill := Bill{Cost: cmp.Or(before.Amount, before.AtLeast), Unknown: before.Amount == "" || (v.CostBefore == nil && v.At.Turn > 1)}
	if bill.Cost == "0" {
		bill.Cost = ""
	}
	return bill.Add(v.Models...).Of(v.Usage.Total())
}
