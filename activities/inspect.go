package activities

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
)

const (
	// inspectTimeout is short, since a workflow takes no task while it answers a query.
	inspectTimeout = 3 * time.Second
	recentTurns    = 3
	// These keep an answer under Temporal's limit, even if all its text needs escapes.
	shownLines = 60
	shownLine  = 4 * limits.KiB
	shownBody  = 128 * limits.KiB
)

// An Inspector answers an operator's queries as a client would. So it knows
// what the workflow cannot: sealed turns, large bodies, and its own termination.
type Inspector struct{ *host }

// A Subject is the workflow that is queried. Turn is zero for a session's.
type Subject struct {
	Namespace, TaskQueue, WorkflowID, RunID string
	SessionID                               string
	Turn                                    int
}

func inspect[T any](i Inspector, of Subject, read func(context.Context, *starter.Session) (T, error)) (answer T, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), inspectTimeout)
	defer cancel()
	c, err := i.clientIn(ctx, of.Namespace, of.TaskQueue)
	if err != nil {
		return answer, err
	}
	return read(ctx, c.Session(of.SessionID))
}

// IfTerminated returns the record of a workflow that was ended from outside, and that by itself would answer as it last stood.
func (i Inspector) IfTerminated(of Subject) (*signals.Record, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	// This comes first, so that any other workflow answers with the archive away.
	run, _ := i.Client.DescribeWorkflowExecution(ctx, of.WorkflowID, of.RunID) // failing that, its own answer will do
	if run.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_TERMINATED {
		return nil, nil
	}
	return inspect(i, of, func(ctx context.Context, session *starter.Session) (_ *signals.Record, err error) {
		latest := session.Turn(journal.TurnID(of.Turn))
		if of.Turn == 0 {
			if latest, err = session.LatestTurn(ctx); errors.Is(err, agents.ErrTurnNotFound) {
				return &signals.Record{}, nil
			} else if err != nil {
				return nil, err
			}
		}
		record, err := latest.Result(ctx, &starter.ResultOptions{Timeout: new(time.Duration(0))})
		if err != nil {
			return nil, err
		}
		answer := &signals.Record{}
		if answer.Record, err = json.Marshal(record); len(answer.Record) > limits.MiB {
			return &signals.Record{Partial: true}, nil
		}
		return answer, err
	})
}

// Conversation returns one turn, or for nil the latest few.
func (i Inspector) Conversation(of Subject, only *int) (signals.Conversation, error) {
	return inspect(i, of, func(ctx context.Context, session *starter.Session) (answer signals.Conversation, _ error) {
		last := of.Turn
		if only != nil {
			last = *only
		} else if latest, err := session.LatestTurn(ctx); err == nil && last == 0 {
			last = journal.TurnNumber(latest.ID())
		} else if err != nil && !errors.Is(err, agents.ErrTurnNotFound) {
			return answer, err
		}
		first := last
		if only == nil {
			first = max(0, last-recentTurns+1)
			// What the session began with leads up to its first turn.
			if first == 1 {
				first = 0
			}
		}
		if answer.Lines = []signals.Line{}; first > 0 {
			answer.Earlier = fmt.Sprintf("Give this query the number of a turn, such as %d.", first-1)
		}
		for number := first; number <= last; number++ {
			for entry, err := range entriesOf(ctx, session, number) {
				if err != nil {
					return answer, err
				}
				if answer.Lines = append(answer.Lines, lineOf(entry)); len(answer.Lines) > shownLines {
					answer.Lines, answer.Earlier = answer.Lines[1:], "Give this query the number of a turn. For all of a long one, use: perdure export"
				}
			}
		}
		return answer, nil
	})
}

func entriesOf(ctx context.Context, session *starter.Session, number int) iter.Seq2[agents.Entry, error] {
	if number != 0 {
		return session.Turn(journal.TurnID(number)).Entries(ctx, nil)
	}
	return func(yield func(agents.Entry, error) bool) {
		for entry, err := range session.Entries(ctx, nil) {
			if (err == nil && entry.Info().TurnID != "") || !yield(entry, err) {
				return
			}
		}
	}
}

func lineOf(entry agents.Entry) signals.Line {
	line := signals.Line{TurnID: entry.Info().TurnID, At: entry.Info().At.Truncate(time.Second)}
	switch e := entry.(type) {
	case *agents.MessageEntry:
		line.What, line.Text = string(e.Role), e.Text
	case *agents.ContextMessage:
		line.What, line.Text = string(e.Role), e.Text
	case *agents.ReasoningEntry:
		line.What, line.Text = "reasoning", e.Text
	case *agents.ToolCallEntry:
		line.What, line.CallID, line.Tool, line.Text = "tool_call", e.ToolCallID, e.Name, turn.Legible(e.Arguments)
	case *agents.ToolResultEntry:
		line.What, line.CallID, line.Tool, line.Outcome, line.Text = "tool_result", e.ToolCallID, e.Name, e.Outcome, textOf(e)
	case *agents.CheckpointEntry:
		line.What, line.Text = "checkpoint", e.Summary
	default:
		line.What = "other"
	}
	line.Text = limits.Clip(line.Text, shownLine)
	return line
}

func textOf(result *agents.ToolResultEntry) string {
	return strings.TrimSpace(agents.JoinText(result.Content) + "\n" + turn.Legible(result.StructuredContent))
}

// Call returns a tool call, by its own id or that of a callback about it.
func (i Inspector) Call(of Subject, id string) (signals.Call, error) {
	call, err := inspect(i, of, func(ctx context.Context, session *starter.Session) (call signals.Call, _ error) {
		if !journal.KindOf(id).TakesAnswer() {
			return findCall(ctx, session, id)
		}
		state, err := session.Callback(ctx, id)
		if state == nil {
			return call, cmp.Or(err, fmt.Errorf("the session has no callback %.80q", id))
		}
		call = signals.Call{Tool: state.Callback.Tool.ID, Arguments: state.Callback.Input, Outcome: state.Outcome}
		if state.Resolution == "" && len(call.Arguments) <= shownBody {
			call.Answers = turn.SampleAnswers(id, state.Callback.Revision, state.Callback.Sources)
		}
		return call, nil
	})
	if call.Result = limits.Clip(call.Result, shownBody); len(call.Arguments) > shownBody {
		call.Arguments = journal.Inline(limits.Clip(string(call.Arguments), shownBody)).JSON
	}
	return call, err
}

func findCall(ctx context.Context, session *starter.Session, id string) (call signals.Call, _ error) {
	number := 0 // an imported call's id has no turn
	if strings.HasPrefix(id, "call-") {
		number = journal.CallbackTurn(id)
	}
	for entry, err := range entriesOf(ctx, session, number) {
		if err != nil {
			return call, err
		} else if e, ok := entry.(*agents.ToolCallEntry); ok && e.ToolCallID == id {
			call.Tool, call.Arguments = e.Name, e.Arguments
		} else if e, ok := entry.(*agents.ToolResultEntry); ok && e.ToolCallID == id {
			if call.Outcome, call.IsError, call.Result = e.Outcome, e.IsError, textOf(e); len(e.EditedArguments) > 0 {
				call.Arguments = e.EditedArguments
			}
			break
		}
	}
	if call.Tool == "" {
		return call, fmt.Errorf(`the session has no call %.80q; give an id in quotes, such as "call-1-1-1"`, id)
	}
	return call, nil
}
