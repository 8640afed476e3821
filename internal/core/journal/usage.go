package journal

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// A Source is the model that answered one request.
type Source struct {
	Provider string    `json:"provider,omitempty"`
	Model    string    `json:"model,omitempty"`
	At       time.Time `json:"at,omitzero"`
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
	return agents.ModelUsage{Provider: s.Provider, Model: s.Model, Usage: s.Usage}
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

// AddModels returns the sum of two counts by model, and changes neither.
func AddModels(sum, more []agents.ModelUsage) []agents.ModelUsage {
	for _, used := range more {
		sum = slices.Clone(sum)
		if i := slices.IndexFunc(sum, func(m agents.ModelUsage) bool { return m.Provider == used.Provider && m.Model == used.Model }); i >= 0 {
			sum[i].Usage = sum[i].Add(used.Usage)
		} else {
			sum = append(sum, used)
		}
	}
	return sum
}
