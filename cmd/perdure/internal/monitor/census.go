package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

var (
	ready          = prometheus.NewDesc("perdure_ready", "Whether this process reaches Temporal and the archive.", nil, nil)
	standing       = prometheus.NewDesc("perdure_sessions", "Open sessions of the namespace that may need someone.", []string{"standing"}, nil)
	oldestApproval = prometheus.NewDesc("perdure_oldest_approval_age_seconds", "How long the oldest open approval has waited, or 0.", nil, nil)
)

// A census asks Temporal at each scrape, so its figures are the namespace's and outlast any process.
type census struct {
	sessions *starter.Client
	temporal client.Client
	logger   *slog.Logger
}

func (*census) Describe(all chan<- *prometheus.Desc) {
	all <- ready
	all <- standing
	all <- oldestApproval
}

// Collect leaves out what it cannot learn, since a zero would look like health.
func (c *census) Collect(all chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	gauge := func(of *prometheus.Desc, value float64, labels ...string) {
		all <- prometheus.MustNewConstMetric(of, prometheus.GaugeValue, value, labels...)
	}
	if err := c.sessions.Check(ctx); err != nil {
		c.logger.Error("The process is not ready.", "error", err)
		gauge(ready, 0)
		return
	}
	gauge(ready, 1)
	for _, status := range []string{signals.StatusBlocked, signals.StatusPaused, signals.StatusDoubt, signals.StatusFailed} {
		counted, err := c.temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
			Query: fmt.Sprintf("WorkflowType = '%s' AND ExecutionStatus = 'Running' AND %s = '%s'", signals.SessionWorkflow, signals.StatusAttribute, status),
		})
		if err != nil {
			c.logger.Warn("Sessions were not counted.", "error", err)
			return
		}
		gauge(standing, float64(counted.GetCount()), status)
	}
	age, err := c.oldestApproval(ctx)
	if err != nil {
		c.logger.Warn("The oldest approval was not found.", "error", err)
		return
	}
	gauge(oldestApproval, age.Seconds())
}

// inboxHead is how many approvals are compared. A session that has long been blocked may hold only young ones, so the first will not do.
const inboxHead = 16

func (c *census) oldestApproval(ctx context.Context) (age time.Duration, _ error) {
	seen := 0
	for callback, err := range c.sessions.ListCallbacks(ctx, &starter.ListOptions{Standing: agents.StandingBlocked}) {
		switch {
		case err != nil:
			return 0, err
		case callback.Kind == agents.CallbackApproval, callback.Kind == agents.CallbackUnreadable: // which may hold one
			if age, seen = max(age, time.Since(callback.OpenedAt)), seen+1; seen == inboxHead {
				return age, nil
			}
		}
	}
	return age, nil
}
