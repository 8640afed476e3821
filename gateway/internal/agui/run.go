package agui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

// A run is one request of a front end: it delivers what is new in the input,
// and follows the turn until that ends or needs the front end.
type run struct {
	*view
	session *starter.Session
	input   *Input
	host    guest.Host
	// settled holds the callbacks that need nothing more from the front end, though a record may list them a moment longer.
	settled map[string]bool
	// announced holds the callbacks of which the front end has been told that others must answer.
	announced map[string]bool
}

// Run emits a run's events. After an error, the caller is to emit a [Failure].
func Run(ctx context.Context, host guest.Host, session *starter.Session, input *Input, emit func(Event) error) error {
	r := &run{
		view: newView(session.ID(), input, emit), session: session, input: input, host: host,
		settled: map[string]bool{}, announced: map[string]bool{},
	}
	r.send(Event{
		Type: "RUN_STARTED", ThreadID: input.ThreadID, RunID: input.RunID, ProtocolVersion: Version,
		Metadata: map[string]string{"session_id": session.ID()},
	})
	last, err := r.serve(ctx)
	if err != nil {
		return err
	}
	if last.Type == "" {
		last.Type, last.ThreadID, last.RunID = "RUN_FINISHED", input.ThreadID, input.RunID
	}
	r.endText()
	r.send(last)
	return r.err
}

// serve returns the run's last event, with no type if the run did not fail.
func (r *run) serve(ctx context.Context) (last Event, err error) {
	// Messages go first, so that the model reads them together with what the answers set off.
	turns, err := r.deliver(ctx)
	if err != nil {
		return last, err
	}
	spoke := len(turns) > 0
	if !spoke {
		latest, err := r.session.LatestTurn(ctx)
		if errors.Is(err, agents.ErrTurnNotFound) {
			return Event{Outcome: &outcome{Type: "success"}}, nil
		} else if err != nil {
			return last, err
		}
		turns = append(turns, latest)
	}
	if err := r.resume(ctx); err != nil {
		return last, err
	}
	if err := r.answerTools(ctx, turns[len(turns)-1], spoke); err != nil {
		return last, err
	}
	for _, turn := range turns {
		if last, err = r.follow(ctx, turn); err != nil {
			break
		}
	}
	return last, err
}

// deliver sends the unanswered messages, each once, and returns the turns that took them.
func (r *run) deliver(ctx context.Context) (turns []*starter.Turn, _ error) {
	unanswered := r.input.unanswered()
	for i, m := range unanswered {
		converted, err := r.input.convert(m)
		if err != nil {
			return nil, err
		}
		turn, err := r.session.SendMessage(ctx, converted, &starter.SendOptions{IdempotencyKey: key(m.ID)})
		// It may have gone in an earlier run that got no reply, with the context and tools of that time.
		if errors.Is(err, agents.ErrIdempotencyConflict) {
			if i < len(unanswered)-1 {
				continue
			}
			turn, err = r.latestTurnWith(ctx, m)
		}
		switch {
		case err != nil:
			return nil, err
		case !slices.ContainsFunc(turns, func(t *starter.Turn) bool { return t.ID() == turn.ID() }):
			turns = append(turns, turn)
		}
	}
	return turns, nil
}

// latestTurnWith tells a message that is sent again from one that was edited.
func (r *run) latestTurnWith(ctx context.Context, m message) (*starter.Turn, error) {
	turn, err := r.session.LatestTurn(ctx)
	if err != nil {
		return nil, err
	}
	for entry, err := range turn.Entries(ctx, nil) {
		if said, ok := entry.(*agents.MessageEntry); err != nil || (ok && said.Role == agents.RoleUser && said.Text == m.text()) {
			return turn, err
		}
	}
	return nil, fmt.Errorf("%w: message %.80q was sent before with other content; give it a new id", agents.ErrIdempotencyConflict, m.ID)
}

func key(id string) string { return guest.Key("agui", id) }

// recheck is how soon a blocked run notices a change that opens no callback, such as an edit or an escalation.
const recheck = 5 * time.Second

func (r *run) follow(ctx context.Context, turn *starter.Turn) (Event, error) {
	wait := &starter.ResultOptions{OnEvent: r.show, UntilDormant: true}
	for {
		record, err := turn.Result(ctx, wait)
		if err != nil {
			return Event{}, err
		}
		timed := wait.Timeout != nil
		wait.After, wait.Timeout = record, nil
		switch record := record.(type) {
		case *agents.Running:
			// The front end is not kept for days. A run with no new message picks the turn up again.
			if record.Dormant && !timed {
				return Event{Outcome: &outcome{Type: "success"}}, nil
			}
		case *agents.Blocked:
			if asked, err := r.ask(ctx, record.Callbacks); asked != nil || err != nil {
				return Event{Outcome: asked}, err
			}
			wait.Timeout = new(recheck)
		case *agents.Completed:
			// A hook's reason for stopping the turn is in no entry.
			if record.StopReason == agents.StopSkipped || record.StopReason == agents.StopRejected {
				r.write(r.id(record.TurnID), record.Text)
			}
			return Event{Outcome: &outcome{Type: "success"}, Result: record.Output, Usage: usageOf(record)}.withoutNull(), nil
		case *agents.Failed:
			failure := Failure(string(record.Error.Code), cmp.Or(record.Error.Message, "the turn failed"))
			failure.Usage = usageOf(record)
			return failure, nil
		default:
			return Event{Outcome: &outcome{Type: "cancelled"}, Usage: usageOf(record)}, nil
		}
	}
}

// withoutNull drops a result of null, which the protocol does not allow.
func (e Event) withoutNull() Event {
	if string(e.Result) == "null" {
		e.Result = nil
	}
	return e
}
