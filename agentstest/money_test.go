package agentstest_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

func TestMandatesLimitsAndReportsGoByTheKitsClock(t *testing.T) {
	t.Parallel()
	type payment struct {
		Amount int `json:"amount"`
	}
	model := agentstest.NewModel(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		reply := agentstest.CallTool("client.pay", `{"amount":60}`)
		if last := req.Messages[len(req.Messages)-1]; last.Role == agents.RoleTool {
			reply = agentstest.Say(agents.JoinText(last.Content))
		}
		reply.Usage = agents.Usage{Input: 1000}
		return reply
	})
	kit := agentstest.New(t, &agents.Agent{
		Model:    agents.WithLimit(agents.WithPrice(model, agents.Price{Input: "1", Output: "1"}), agents.ModelLimit{RequestsPerMinute: 10, Concurrent: 1}),
		Tools:    []agents.Tool{agents.NewTool("pay", "", func(context.Context, payment) (string, error) { return "paid", nil }, nil)},
		Mandates: []agents.Mandate{{Tools: []string{"client.pay"}, Argument: "amount", Max: "100", Period: agents.PeriodMonth, Zone: "Europe/Paris"}},
	}, from(time.March, 31))
	pay := func() string {
		session, err := kit.Client().StartSession(t.Context(), "", nil)
		require.NoError(t, err)
		record, err := session.Run(t.Context(), agents.Text("Pay."), nil)
		require.NoError(t, err)
		return record.Info().Text
	}
	require.Equal(t, "paid", pay())
	// The clocks went forward that morning, so April begins at 22:00 UTC.
	kit.Skip(time.Date(2030, time.March, 31, 21, 58, 0, 0, time.UTC).Sub(kit.Now()))
	require.Contains(t, pay(), "ends at 2030-03-31T22:00:00Z")
	kit.Skip(2 * time.Minute)
	require.Equal(t, "paid", pay())

	report, err := kit.Client().Usage(t.Context(), &starter.UsageOptions{By: []starter.Grouping{starter.ByDay}, Zone: "Europe/Paris"})
	require.NoError(t, err)
	days := map[string]string{}
	for _, row := range report.Rows {
		days[row.Day] = row.Cost.String()
	}
	require.Equal(t, map[string]string{"2030-03-31": "$0.004", "2030-04-01": "$0.002"}, days)
}
