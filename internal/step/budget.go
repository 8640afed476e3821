package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

// tokensLeft returns what is left of the tightest budget, if there is one.
func (s *modelStep) tokensLeft() (left int, bounded bool) {
	turnBudget, sessionBudget := s.agent.TurnBudget, s.agent.SessionBudget
	if sub := s.scope.Subagent; sub != nil {
		turnBudget = tighter(turnBudget, sub.Budget)
	}
	var lefts []int
	if turnBudget > 0 {
		lefts = append(lefts, turnBudget-s.Spent)
	}
	if sessionBudget > 0 {
		lefts = append(lefts, sessionBudget-s.Memory.Tokens)
	}
	if len(lefts) == 0 {
		return 0, false
	}
	left = slices.Min(lefts) - s.Reserved
	for _, request := range s.requests {
		left -= request.Usage.Total()
	}
	return left, true
}

// costLeft is the same in money, and empty if there is no such budget.
func (s *modelStep) costLeft() agents.Decimal {
	var lefts []agents.Decimal
	for _, budget := range []agents.Decimal{s.agent.TurnCostBudget, cmp.Or(s.scope.Subagent, &signals.Subagent{}).CostBudget} {
		if budget != "" {
			lefts = append(lefts, money.Left(budget, money.Add(s.SpentCost, s.ReservedCost)))
		}
	}
	if budget := s.agent.SessionCostBudget; budget != "" {
		lefts = append(lefts, money.Left(money.Add(budget, s.Memory.Raised), money.Add(s.Memory.Bill.Cost, s.ReservedCost)))
	}
	if len(lefts) == 0 {
		return ""
	}
	left := slices.MinFunc(lefts, money.Compare)
	for _, request := range s.requests {
		left = money.Left(left, request.Cost)
	}
	return left
}

func (s *modelStep) checkBudget(ctx context.Context) (*turn.ModelResult, error) {
	tokens, bounded := s.tokensLeft()
	cost := s.costLeft()
	unpriced := s.checkPrices()
	if unpriced == nil && cost != "" && s.Unpriced {
		unpriced = errors.New("a model did not say how many tokens it used, so the budget in money cannot be kept")
	}
	if unpriced != nil {
		s.notice(agents.LevelError, "model", "The turn is stopped: "+unpriced.Error()+".")
	} else if (!bounded || tokens > 0) && cost != "0" {
		return nil, nil
	}
	return s.halted(ctx, agents.StopBudgetLimit, "")
}

// checkPrices is for the name that a session has chosen. The agent's own were checked with it.
func (m *member) checkPrices() error {
	bound := m.agent.TurnCostBudget+m.agent.SessionCostBudget+cmp.Or(m.scope.Subagent, &signals.Subagent{}).CostBudget != ""
	if info := m.describeModel(0); bound && info.PriceAt(m.host.runtime.Now(), 0) == nil {
		return fmt.Errorf("the agent has a budget in money, and the model %.100q has no known price", info.Name)
	}
	return nil
}

// costOf goes by the name that the model answered under, if that has a price. A request with no count has not cost nothing.
func costOf(spent *journal.Spent, asked agents.ModelInfo) agents.Decimal {
	answered := asked
	answered.Name = spent.Model
	price := cmp.Or(answered.PriceAt(spent.At, spent.Usage.Input), asked.PriceAt(spent.At, spent.Usage.Input))
	if price == nil || spent.Usage.Total() == 0 {
		return ""
	}
	return price.Of(spent.Usage)
}
