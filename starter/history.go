package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/ids"
	"github.com/perdure-run/agents/internal/importer"
	"github.com/perdure-run/agents/internal/journal"
)

// Export returns the session's entries, for [SessionOptions.History]. To write
// a long session out without holding it, use [Session.Entries].
func (s *Session) Export(ctx context.Context) ([]agents.Entry, error) { return collect(s.Entries(ctx)) }

func collect(all iter.Seq2[agents.Entry, error]) (entries []agents.Entry, err error) {
	for entry, err := range all {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// ReadHistory reads entries as `perdure export` writes them, one JSON object on each line.
func ReadHistory(r io.Reader) ([]agents.Entry, error) { return importer.Read(r) }

// ForkOptions are the optional parts of a fork. See [SessionOptions].
type ForkOptions struct {
	ID             string
	IdempotencyKey string
	// Title is the original's when empty.
	Title string
}

// Fork starts a session with this one's agent, owner, settings and history through the
// end of a turn, or of the last that ended if turnID is empty. The fork has a
// copy of its own, and none of the allows that were given for the session.
func (s *Session) Fork(ctx context.Context, turnID string, opts *ForkOptions) (*Session, error) {
	if err := s.onlyForRoot("fork"); err != nil {
		return nil, err
	}
	o := cmp.Or(opts, &ForkOptions{})
	f, err := s.read(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	head, _ := f.Head()
	number := head.Turn - 1
	if turnID != "" {
		number = ids.TurnNumber(turnID)
	}
	switch latest, err := f.LatestTurn(ctx); {
	case err != nil:
		return nil, err
	case turnID != "" && (number == 0 || number > latest):
		return nil, s.Turn(turnID).notFound()
	case number == 0:
		return nil, fmt.Errorf("%w: no turn of session %q has ended yet", agents.ErrTurnNotFound, s.id)
	case number == head.Turn:
		return nil, fmt.Errorf("%w: %s has not ended; fork at an earlier turn, or wait for it", agents.ErrInvalidArgument, turnID)
	}

	session, err := f.Found(ctx)
	if err != nil {
		return nil, err
	}
	settings, err := session.Settings.Load(s.client.archive.Session(s.id).Loader(ctx))
	if err != nil {
		return nil, err
	}
	history, err := collect(entries(func(yield func(agents.Event, error) bool) {
		isLast := func(item *journal.Item) bool { return item.End != nil && item.Turn == number }
		s.stream(ctx, f.Read(journal.ImportedChapter, journal.Cursor{}), EventsOptions{StoredOnly: true}, isLast, yield)
	}))
	if err != nil {
		return nil, err
	}
	var output *agents.OutputType
	if len(settings.OutputSchema) > 0 {
		output = &agents.OutputType{Schema: settings.OutputSchema}
	}
	return s.client.StartSession(ctx, session.Agent, &SessionOptions{
		ID: o.ID, IdempotencyKey: o.IdempotencyKey, Title: cmp.Or(o.Title, session.Title), History: history,
		Instructions: settings.Instructions, Model: settings.Model, ReasoningEffort: settings.ReasoningEffort,
		PermissionMode: settings.PermissionMode, Inputs: settings.Inputs, Owner: session.Owner, OutputType: output,
	})
}
