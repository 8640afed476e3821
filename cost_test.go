package agents_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

func TestListPricesCoverEveryProvider(t *testing.T) {
	for provider, name := range map[string]string{"mistral_ai": "mistral-medium-latest", "anthropic": "claude-haiku-4-5-20251001", "openai": "gpt-4o", "gcp.gemini": "gemini-2.5-pro"} {
		price := agents.ModelInfo{Provider: provider, Name: name}.PriceAt(time.Now(), 0)
		require.NotNil(t, price, name)
		require.NotEqual(t, agents.Decimal("0"), price.Of(agents.Usage{Input: 1}), name)
		require.Nil(t, agents.ModelInfo{Provider: provider, Name: "unheard-of"}.PriceAt(time.Now(), 0))
	}
}

func TestAListPriceGoesByTheDayAndTheSizeOfTheRequest(t *testing.T) {
	model, november := agents.ModelInfo{Provider: "gcp.gemini", Name: "gemini-2.5-pro"}, time.Date(2026, time.November, 30, 23, 0, 0, 0, time.UTC)
	require.Equal(t, agents.Decimal("1.25"), model.PriceAt(november, 200_000).Input)
	require.Equal(t, agents.Decimal("2.5"), model.PriceAt(november, 200_001).Input)
	require.Equal(t, agents.Decimal("0.75"), model.PriceAt(november.Add(time.Hour), 200_001).Input)
}

func TestAPriceIsExact(t *testing.T) {
	require.Equal(t, agents.Decimal("0.0000003"), agents.Price{Input: "0.1", Output: "0.2"}.Of(agents.Usage{Input: 1, Output: 1}))
	require.Equal(t, agents.Decimal("0.00000705"), agents.Price{Input: "3", Output: "15", Cached: "0.3", CacheWritten: "3.75"}.Of(agents.Usage{Input: 3, Cached: 1, CacheWritten: 1}))
}

func TestABudgetInMoneyNeedsAPriceForEveryModel(t *testing.T) {
	free := agentstest.NewModel(nil)
	priced := agents.WithPrice(free, agents.Price{Input: "0", Output: "0"})
	require.NoError(t, (&agents.Agent{Model: priced, TurnCostBudget: "1"}).Validate())
	for _, agent := range []*agents.Agent{
		{Model: free, SessionCostBudget: "1"},
		{Model: priced, TurnCostBudget: "1", Fallbacks: []agents.Model{free}},
		{Model: priced, TurnCostBudget: "1", Subagents: []*agents.Agent{{Name: "clerk", Description: "Files.", Instructions: "File.", Model: free}}},
	} {
		require.ErrorContains(t, agent.Validate(), "no known price")
	}
}
