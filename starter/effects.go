package starter

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// EffectsOptions narrow a list of effects. An empty field keeps all.
type EffectsOptions struct {
	Span
	Tool string
	// InDoubt keeps the calls of which nobody has said whether they happened.
	InDoubt bool
	// After is the Cursor of an effect, to go on after it.
	After agents.Cursor
}

// ListEffects yields every call of a tool that is not read-only, newest first. It reaches the sessions
// that are past Temporal's retention, and those that are erased. It needs no worker. An error is yielded last.
func (c *Client) ListEffects(ctx context.Context, opts *EffectsOptions) iter.Seq2[*agents.Effect, error] {
	o := *cmp.Or(opts, &EffectsOptions{})
	return func(yield func(*agents.Effect, error) bool) {
		after, err := parsePlace(string(o.After))
		if err != nil {
			yield(nil, err)
			return
		} else if o.After != "" && (o.Until.IsZero() || after.At.Before(o.Until)) {
			o.Until = after.At.Add(time.Nanosecond)
		}
		l, seen := c.ledger(o.Span), map[string]bool{}
		for lines, err := range l.days(ctx) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, line := range o.calls(lines, after) {
				// A call that ended on a later day than it was seen running has been listed.
				if seen[line.Key()] {
					continue
				}
				seen[line.Key()] = true
				effect, err := l.effect(ctx, line, lines)
				wanted := err != nil || ((!o.InDoubt || effect.Doubt.Open) && (o.Owner == "" || !effect.Erased))
				if wanted && (!yield(effect, err) || err != nil) {
					return
				}
			}
		}
	}
}

func placeOf(line journal.Line) place { return place{line.At.UTC(), line.Session, line.Call.ID} }

func newerFirst(a, b place) int { return cmp.Or(b.compare(a), cmp.Compare(b.ID, a.ID)) }

func (o *EffectsOptions) calls(lines map[string]journal.Line, after place) (calls []journal.Line) {
	for _, line := range lines {
		if call := line.Call; call != nil && cmp.Or(o.Tool, call.Tool) == call.Tool &&
			(!o.InDoubt || call.Outcome == agents.OutcomeUnknown) && (o.After == "" || newerFirst(after, placeOf(line)) < 0) {
			calls = append(calls, line)
		}
	}
	slices.SortFunc(calls, func(a, b journal.Line) int { return newerFirst(placeOf(a), placeOf(b)) })
	return calls
}

func (l *ledger) effect(ctx context.Context, line journal.Line, day map[string]journal.Line) (*agents.Effect, error) {
	call := line.Call
	effect := &agents.Effect{
		At: line.At.UTC(), Agent: line.Agent, SessionID: line.Session, TurnID: journal.TurnID(journal.CallbackTurn(call.ID)), ToolCallID: call.ID, Tool: call.Tool,
		Outcome: call.Outcome, IsError: call.IsError, AllowedBy: call.AllowedBy, ApprovedBy: call.ApprovedBy, Mandates: call.Mandates, Cursor: agents.Cursor(placeOf(line).cursor()),
	}
	owner, err := l.ownerOf(ctx, line.Session)
	if effect.Erased = owner == nil; err == nil && owner != nil {
		effect.Owner = *owner
		// It is missing while the session is being erased, and for a moment between the sealing of its line and of its page.
		if err = l.addContent(ctx, effect, line); errors.Is(err, archive.ErrMissing) {
			err = nil
		}
	}
	if effect.Erased && call.Outcome == "" {
		effect.Outcome = agents.OutcomeUnknown
	}
	if err == nil && call.Outcome == agents.OutcomeUnknown {
		err = l.addDoubt(ctx, effect, day[(&journal.Line{Session: line.Session, Finding: &journal.LedgerFinding{Call: call.ID}}).Key()].Finding)
	}
	return effect, err
}

func (l *ledger) addContent(ctx context.Context, effect *agents.Effect, line journal.Line) (err error) {
	store, content := l.archive.Session(line.Session), line.Effect
	if content == nil {
		page, err := store.Page(ctx, line.Page)
		i := slices.IndexFunc(page, func(item journal.Item) bool { return item.Position == line.Item && item.Result != nil })
		if i < 0 {
			return err
		}
		content = page[i].Result.Effect
	}
	for i, charge := range content.Charges {
		effect.Mandates[i].Amount, effect.Mandates[i].Currency = charge.Amount, charge.Currency
	}
	effect.Arguments, err = content.Arguments.Load(store.Loader(ctx))
	return err
}

// addDoubt asks the session about one that the ledger has no finding for, since that may have come between two turns.
func (l *ledger) addDoubt(ctx context.Context, effect *agents.Effect, finding *journal.LedgerFinding) error {
	effect.Doubt = &agents.EffectDoubt{ID: journal.WaitID(effect.SessionID, journal.Doubt, effect.ToolCallID, 0), Open: true}
	if finding == nil && !effect.Erased {
		state, err := l.Session(signals.RootOf(effect.SessionID)).Callback(ctx, effect.Doubt.ID)
		if state == nil || state.Answer == nil || state.Answer.Happened == nil {
			return err
		}
		finding = &journal.LedgerFinding{Happened: *state.Answer.Happened, By: state.Answer.By}
	}
	if finding != nil {
		effect.Doubt.Open, effect.Doubt.SettledBy, effect.Outcome, effect.IsError = false, finding.By, agents.OutcomeNotRun, !finding.Happened
		if finding.Happened {
			effect.Outcome = agents.OutcomeRan
		}
	}
	return nil
}
