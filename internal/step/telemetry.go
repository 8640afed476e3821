package step

import (
	"context"
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/host/telemetry"
)

func (h *Host) TurnEnded(ended session.EndedTurn) {
	agent, _, _ := h.agentOf(ended.Scope) // the turn of an agent that is gone is reported too
	h.Telemetry.TurnEnded(ended, agent.Model)
}

// askTraced asks the agent's own model, or a fallback, which counts from 1.
func (s *modelStep) askTraced(ctx context.Context, fallback int, model agents.Model, request *agents.ModelRequest, live bool) (*agents.ModelReply, error) {
	call := telemetry.ModelCall{
		Turn: telemetry.Turn{Scope: s.scope, Number: s.Turn}, Model: model, Request: request, Attempt: s.Attempt, Fallback: fallback, Compaction: s.purpose == agents.PurposeCompaction,
	}
	return s.host.Telemetry.Chat(ctx, call, func(ctx context.Context) (*agents.ModelReply, error) { return s.ask(ctx, model, request, live) })
}

func (r *toolRun) traced(arguments json.RawMessage) telemetry.ToolCall {
	return telemetry.ToolCall{
		Turn: telemetry.Turn{Scope: r.Scope, Number: r.Turn}, ID: r.Call.ID, Tool: r.Call.Tool, Arguments: arguments, Attempt: r.Tried + 1,
	}
}

func (r *toolRun) enterTraced(ctx context.Context, tool *tool, arguments json.RawMessage) (end ending) {
	r.host.Telemetry.Tool(ctx, r.traced(arguments), func(ctx context.Context) telemetry.ToolEnd {
		end = r.enter(ctx, tool, arguments)
		return telemetry.ToolEnd{Output: end.output, Outcome: end.outcome, IsError: end.isError}
	})
	return end
}

// ReportCollected tells of a call that ran as a workflow. It leaves out arguments and results that are in the archive.
func (h *Host) ReportCollected(call turn.ToolCall, began, ended time.Time, result *journal.Result) {
	r := &toolRun{ToolCall: call}
	output, _ := result.Output.Load(func(string) ([]byte, error) { return nil, nil })
	h.Telemetry.Collected(r.traced(r.Call.Arguments.JSON), began, ended, telemetry.ToolEnd{Output: output, Outcome: result.Outcome, IsError: result.IsError})
}
