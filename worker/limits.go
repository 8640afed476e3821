package worker

import (
	"slices"

	"go.temporal.io/sdk/client"
	temporal "go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/workflows"
)

// limitWorker returns the worker of the models' limits, or nil if no model has one. They have a
// task queue of their own, since agents share them. The test kit's one worker serves every queue.
func limitWorker(c client.Client, hosted []*agents.Agent) temporal.Worker {
	var models []agents.Model
	for _, root := range hosted {
		for _, member := range step.Tree(root) {
			models = append(append(models, member.Model), member.Fallbacks...)
		}
	}
	if history.IsKit(c) || !slices.ContainsFunc(models, func(m agents.Model) bool { return agents.DescribeModel(m, "").Limit != agents.ModelLimit{} }) {
		return nil
	}
	w := temporal.New(c, signals.LimitQueue, temporal.Options{LocalActivityWorkerOnly: true})
	workflows.Register(w, workflows.Tuning{}, workflows.Direct{})
	return w
}
