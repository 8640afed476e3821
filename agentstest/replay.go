package agentstest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/step"
	"github.com/perdure-run/agents/starter"
)

// Replay runs each turn of a recording against an agent, in memory, and yields how that compares.
//
// No tool is run: each call gets the recorded result of one with the same tool and arguments, and a call
// that has none ends its turn's replay. Each turn starts from the recorded history, so one difference does not lead to more.
// The agent's models are called, its hooks run and its tool sources are listed. Its notifiers are told nothing.
func Replay(ctx context.Context, agent *agents.Agent, recording *Recording) iter.Seq2[*ReplayedTurn, error] {
	return func(yield func(*ReplayedTurn, error) bool) {
		for _, turn := range recording.turns {
			replayed, err := (&player{recordedTurn: turn, from: recording}).replay(ctx, agent)
			if err != nil {
				err = fmt.Errorf("replaying %s: %w", turn.id, err)
			}
			if !yield(replayed, err) || err != nil {
				return
			}
		}
	}
}

// A player replays one turn.
type player struct {
	*recordedTurn
	from *Recording
	kit  *Kit

	mu sync.Mutex
	// played holds the ids of the recorded calls that have been used.
	played     []string
	unsent     []recordedMessage
	unrecorded []agents.ToolCall
	err        error
}

// harmless returns a copy that tells nobody of anything, and that leaves waiting to the replay: the kit's clock would not wait.
func harmless(agent *agents.Agent) *agents.Agent {
	a := *agent
	a.Notifiers, a.Schedules, a.IdleLimit, a.LifetimeLimit, a.OutageLimit, a.Fallbacks = nil, nil, 0, 0, time.Second, nil
	if a.Model != nil {
		a.Model = agents.WithLimit(a.Model, agents.ModelLimit{})
	}
	a.ToolSources = nil
	for _, source := range agent.ToolSources {
		a.ToolSources = append(a.ToolSources, struct{ agents.ToolSource }{source}) // so that the kit does not close it
	}
	return &a
}

func (p *player) replay(ctx context.Context, agent *agents.Agent) (_ *ReplayedTurn, err error) {
	report := &ReplayedTurn{TurnID: p.id}
	var recorded *agents.Completed
	if len(p.ends) > 0 {
		recorded, _ = p.ends[len(p.ends)-1].(*agents.Completed)
	}
	if report.Skipped = recorded == nil || len(p.messages) == 0; report.Skipped {
		return report, nil
	} else if agent == nil {
		return nil, fmt.Errorf("%w: a replay needs an agent", agents.ErrInvalidArgument)
	}
	if p.kit, err = start(step.WithPlayback(ctx, p.play), harmless(agent), nil, io.Discard); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, p.kit.Close()) }()
	options := p.from.settings
	options.History, p.unsent = p.from.entries[:p.history], slices.Clone(p.messages)
	session, err := p.kit.Client().StartSession(ctx, cmp.Or(agent.Name, agents.DefaultName), &options)
	if err != nil {
		return nil, err
	}
	// What the recorded turn heard before its first reply is one message.
	for len(p.unsent) > 1 && p.unsent[1].after == 0 {
		p.unsent[1].Content, p.unsent[1].Context = slices.Concat(p.unsent[0].Content, p.unsent[1].Content), slices.Concat(p.unsent[0].Context, p.unsent[1].Context)
		p.unsent = p.unsent[1:]
	}
	for len(p.unsent) > 0 && len(p.unrecorded) == 0 {
		next := p.unsent[0].Message
		next.ClientTools, p.unsent = p.tools, p.unsent[1:]
		if err := p.run(ctx, session, next); err != nil {
			return nil, err
		}
	}
	replayed, err := Record(ctx, session)
	if err != nil {
		return nil, err
	}
	report.compare(p.recordedTurn, replayed.turns, p.unrecorded)
	return report, nil
}

// mostResumes bounds the wait for a model that is out of order, to about two minutes.
const mostResumes = 6

// run fails if the turn ends in anything that says nothing about the agent.
func (p *player) run(ctx context.Context, session *starter.Session, message agents.Message) error {
	wait := &starter.ResultOptions{OnEvent: func(event agents.Event) error {
		if completed, ok := event.(*agents.EntryCompleted); ok {
			if told, ok := completed.Entry.(*agents.ContextMessage); ok && told.Kind == agents.ContextSource && told.TurnID != "" {
				return fmt.Errorf("the tools of %s cannot be listed; `perdure doctor` with the agent's file says why", told.Source)
			}
		}
		return nil
	}}
	turn, err := session.StartTurn(ctx, message, nil)
	for resumes := 0; err == nil; resumes++ {
		var record agents.Record
		if record, err = turn.Result(ctx, wait); err != nil {
			break
		}
		p.mu.Lock()
		err, strayed := p.err, len(p.unrecorded) > 0
		p.mu.Unlock()
		switch failed, isFailed := record.(*agents.Failed); {
		case err != nil || strayed:
			return err
		case isFailed && failed.Error.Retryable && resumes < mostResumes:
		case isFailed && strings.HasPrefix(string(failed.Error.Code), "completion_"):
			return fmt.Errorf("the model failed with %s: %s", failed.Error.Code, failed.Error.Message)
		default:
			if blocked, ok := record.(*agents.Blocked); ok {
				return fmt.Errorf("it waits for an answer: %s", blocked.Callbacks[0].Title)
			}
			return nil
		}
		select {
		case <-time.After(2 * time.Second << resumes):
		case <-ctx.Done():
		}
		if turn, err = turn.Resume(ctx, nil); err != nil {
			return err
		}
	}
	return err
}

// play also hands over the messages that the recorded turn had heard by then.
func (p *player) play(ctx context.Context, sessionID, tool string, arguments json.RawMessage) *agents.ToolResultEntry {
	p.mu.Lock()
	defer p.mu.Unlock()
	made := agents.ToolCall{Name: tool, Arguments: arguments}
	i := slices.IndexFunc(p.calls, func(c recordedCall) bool {
		return c.result != nil && !slices.Contains(p.played, c.ID) && keyOf(c.ToolCall) == keyOf(made)
	})
	if i < 0 {
		p.unrecorded = append(p.unrecorded, made)
		return nil
	}
	p.played = append(p.played, p.calls[i].ID)
	for len(p.unsent) > 0 && p.unsent[0].after >= 0 && p.unsent[0].after <= len(p.played) && p.err == nil {
		_, p.err = p.kit.Client().Session(sessionID).SendMessage(ctx, p.unsent[0].Message, nil)
		p.unsent = p.unsent[1:]
	}
	return p.calls[i].result
}
