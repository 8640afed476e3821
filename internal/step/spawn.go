package step

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

const (
	defaultMaxDepth   = 2
	defaultMaxRunning = 8
)

type spawnArguments struct {
	Agent            string `json:"agent"`
	Task             string `json:"task"`
	CopyConversation bool   `json:"copy_conversation"`
	Background       bool   `json:"background"`
}

func (m *member) maySpawn() bool {
	return len(m.agent.Subagents) > 0 && len(m.scope.Path()) < cmp.Or(m.agent.SubagentPolicy.MaxDepth, defaultMaxDepth)
}

func (m *member) hasTasks() bool {
	return slices.Contains(m.agent.BuiltinTools, agents.BuiltinBackgroundTasks)
}

// spawnTool describes the tool that starts subagents, if this session may have any.
func (m *member) spawnTool() (agents.ToolSpec, bool) {
	if !m.maySpawn() {
		return agents.ToolSpec{}, false
	}
	var description strings.Builder
	description.WriteString("Hand a task to a subagent, and get its final answer. Calls in one reply work side by side. The subagents are:")
	names := &jsonschema.Schema{Type: "string"}
	for _, sub := range m.agent.Subagents {
		names.Enum = append(names.Enum, sub.Name)
		fmt.Fprintf(&description, "\n- %s: %s", sub.Name, sub.Description)
	}
	input := &jsonschema.Schema{Type: "object", Required: []string{"agent", "task"}, Properties: map[string]*jsonschema.Schema{
		"agent":             names,
		"task":              {Type: "string", Description: "what the subagent is to do, with all that it needs to know"},
		"copy_conversation": {Type: "boolean", Description: "also show it this conversation so far; otherwise it sees only the task"},
	}}
	if m.hasTasks() {
		input.Properties["background"] = &jsonschema.Schema{Type: "boolean", Description: "get a receipt at once and go on; the answer comes later, in a message"}
	}
	return agents.ToolSpec{
		ID: agents.SpawnTool, Kind: agents.ToolSubagent, Description: description.String(), InputSchema: journal.Inline(input).JSON,
		Annotations: agents.Annotations{Destructive: true, OpenWorld: true},
	}, true
}

// planSpawn copies the conversation now, while the step has it.
func (s *modelStep) planSpawn(ctx context.Context, arguments json.RawMessage) (_ *journal.Spawn, err error) {
	var in spawnArguments
	_ = json.Unmarshal(arguments, &in) // they fit the schema
	spawn := &journal.Spawn{Background: in.Background && s.hasTasks()}
	if in.CopyConversation {
		var copied journal.Body[journal.Context]
		copied, err = keep(ctx, s.member, journal.Context{Settled: s.transcript.Messages()}, 0)
		spawn.Context = copied.Hash
	}
	return spawn, err
}

// shareAmongSubagents divides the session's slots and budgets, so that no counter is shared across a tree.
func (s *modelStep) shareAmongSubagents(calls []journal.Call) {
	spawning := slices.DeleteFunc(slices.Clone(calls), func(c journal.Call) bool { return c.Spawn == nil })
	slots := cmp.Or(s.agent.SubagentPolicy.MaxRunning, defaultMaxRunning)
	if sub := s.scope.Subagent; sub != nil {
		slots = max(1, min(slots, sub.Slots))
	}
	left, bounded := s.tokensLeft()
	shares := len(spawning)
	if slices.ContainsFunc(spawning, func(c journal.Call) bool { return c.Spawn.Background }) {
		shares++ // the parent goes on, and spends too
	}
	for _, call := range spawning {
		if call.Spawn.Lanes = min(slots, len(spawning)); s.hasTasks() {
			call.Spawn.Lanes = slots // those of other replies may be at work beside it
		}
		if call.Spawn.Slots = slots / call.Spawn.Lanes; bounded {
			call.Spawn.Budget = max(1, left/shares)
		}
		if cost := s.costLeft(); cost != "" {
			call.Spawn.CostBudget = money.Share(cost, shares)
		}
	}
}

func (r *toolRun) spawn(ctx context.Context, arguments json.RawMessage) ending {
	var in spawnArguments
	err := json.Unmarshal(arguments, &in)
	task := agents.Text(in.Task)
	if err = cmp.Or(err, task.Validate(), limits.CheckMessage(task, r.host.Limits)); err != nil || r.Call.Spawn == nil {
		return r.refuse(fmt.Sprintf("its task cannot be used: %v.", err))
	}
	sub := &signals.Subagent{
		Parent: r.scope.ID, Call: r.Call.ID, Path: append(slices.Clip(r.scope.Path()), in.Agent),
		Slots: r.Call.Spawn.Slots, Budget: r.Call.Spawn.Budget, CostBudget: r.Call.Spawn.CostBudget, Scheduled: r.scope.Scheduled, Traceparent: r.host.Telemetry.Launching(r.traced(nil).Turn, r.Call.ID),
	}
	if in.CopyConversation {
		sub.Context = r.Call.Spawn.Context
	}
	if sub.Task, err = r.store.PutBody(ctx, journal.Inline(task).JSON); err != nil {
		return r.unprepared("its task could not be stored", err)
	}
	// The child finds its settings in its parent's start.
	start := signals.Start{Agent: r.scope.Agent, Title: in.Agent, Archive: r.scope.Archive, Subagent: sub}
	return ending{workflow: &turn.Workflow{
		ID: signals.SessionWorkflowID(journal.SubagentID(r.scope.ID, r.Call.ID)), Type: signals.SessionWorkflow, Input: journal.Inline(start).JSON,
	}}
}

// SubagentEnded makes the result of a call to a subagent.
func (h *Host) SubagentEnded(ctx context.Context, call turn.ToolCall, concluded turn.Conclusion) (*turn.Collected, error) {
	m, err := h.bystander(ctx, call.Scope)
	if err != nil {
		return nil, err
	}
	r := &toolRun{member: m, ToolCall: call}
	said, err := concluded.Text.Load(r.store.Loader(ctx))
	if err != nil {
		return nil, err
	}
	var end ending
	switch outcome := concluded.Outcome; {
	case outcome.Kind == journal.Completed && outcome.StopReason == "":
		end = r.succeed(agents.ToolSpec{}, journal.TextOutput(said.Text))
	case outcome.Kind == journal.Completed:
		end = endWith(agents.OutcomeRan, fmt.Sprintf("The subagent stopped early (%s). It last said: %s", outcome.StopReason, said.Text))
	case outcome.Failure != nil:
		// The message may hold what the agent's ToolErrors hides.
		end = endWith(agents.OutcomeRan, fmt.Sprintf("The subagent failed (%s), perhaps after doing part of its task.", outcome.Failure.Code))
	default:
		end = uncertain("the subagent was stopped while it was working.")
	}
	return Collected(r.keep(ctx, end), concluded.Account), nil
}

// Collected returns a subagent's result with what it has spent and left in doubt.
func Collected(result *journal.Result, account journal.Account) *turn.Collected {
	result.Usage, result.Models = account.Usage, account.Models
	return &turn.Collected{Result: *result, Doubts: account.Doubts}
}
