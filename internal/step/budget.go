package step

import (
	"context"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/turn"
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

func (s *modelStep) checkBudget(ctx context.Context) (*turn.ModelResult, error) {
	if left, bounded := s.tokensLeft(); bounded && left <= 0 {
		return s.halted(ctx, agents.StopBudgetLimit, "")
	}
	return nil, nil
}
