package agents

import (
	"errors"
	"time"

	"github.com/perdure-run/agents/internal/base/prices"
)

// A ModelLimit bounds the requests to one model, by its provider and name, from all the agents and workers of a namespace. Zero means no bound.
type ModelLimit struct {
	RequestsPerMinute int `json:"requests_per_minute,omitempty"`
	Concurrent        int `json:"concurrent,omitempty"`
}

// WithPrice returns a model whose price replaces the list price. It is not that of another name which a session chooses.
func WithPrice(model Model, price Price) Model {
	return &amended{model, func(info *ModelInfo, own bool) {
		if own {
			info.Price = &price
		}
	}}
}

// WithLimit returns a model whose requests wait their turn under a limit. Each owner with requests that wait gets an equal share.
func WithLimit(model Model, limit ModelLimit) Model {
	return &amended{model, func(info *ModelInfo, _ bool) { info.Limit = limit }}
}

type amended struct {
	Model
	amend func(info *ModelInfo, own bool)
}

func (m *amended) Describe(name string) ModelInfo {
	info := DescribeModel(m.Model, name)
	m.amend(&info, name == "" || name == DescribeModel(m.Model, "").Name)
	return info
}

// DescribeModel is [ModelDescriber.Describe] for any model.
func DescribeModel(model Model, name string) ModelInfo {
	if described, ok := model.(ModelDescriber); ok {
		return described.Describe(name)
	}
	return ModelInfo{Name: name}
}

// PriceAt returns the price of a request with that many tokens of input: the model's own, or else the list price. It is nil if neither is known.
func (i ModelInfo) PriceAt(at time.Time, input int) *Price {
	if listed := prices.Find(i.Provider, i.Name); i.Price == nil && listed != nil {
		if r := listed.Rates(at, input); r.Input != "" && r.Output != "" {
			return &Price{Decimal(r.Input), Decimal(r.Output), Decimal(r.Cached), Decimal(r.CacheWritten)}
		}
	}
	return i.Price
}

func (m *mistakes) checkModels(a *Agent) {
	for _, model := range append([]Model{a.Model}, a.Fallbacks...) {
		info := DescribeModel(model, "")
		if *m = append(*m, info.Price.validate()); min(info.Limit.RequestsPerMinute, info.Limit.Concurrent) < 0 {
			*m = append(*m, errors.New("a model's limit cannot be negative"))
		}
	}
}

// checkCostBudgets refuses a budget in money that could not be kept. It binds every subagent under its agent.
func checkCostBudgets(root *Agent) error {
	var m mistakes
	type standing struct {
		agent, modelOf, fallbacksOf, subagentsOf *Agent
		bound                                    bool
	}
	seen := map[standing]bool{}
	var visit func(standing)
	visit = func(s standing) {
		a := s.agent
		if a.Model != nil {
			s.modelOf = a
		}
		if a.Fallbacks != nil {
			s.fallbacksOf = a
		}
		if a.Subagents != nil {
			s.subagentsOf = a
		}
		if s.bound = s.bound || a.TurnCostBudget != "" || a.SessionCostBudget != ""; seen[s] || len(m) > 0 {
			return
		}
		seen[s] = true
		for _, model := range append([]Model{s.modelOf.Model}, s.fallbacksOf.Fallbacks...) {
			info := DescribeModel(model, "")
			m.require(!s.bound || info.PriceAt(time.Now(), 0) != nil, "it has a budget in money, and the model %q has no known price; give it one with price (WithPrice in Go)", info.Name)
		}
		for _, s.agent = range s.subagentsOf.Subagents {
			visit(s)
		}
	}
	visit(standing{root, root, root, root, false})
	return errors.Join(m...)
}
