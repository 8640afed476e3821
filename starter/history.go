package starter

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/importer"
)

// Export returns all entries, with those of subagents, for [SessionOptions.History].
func (s *Session) Export(ctx context.Context) (entries []agents.Entry, _ error) {
	for entry, err := range s.Entries(ctx, &EntriesOptions{Subagents: true}) {
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// ReadHistory reads entries as `perdure export` writes them, or a list of messages in the form of OpenAI or Anthropic.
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
// copy of its own, with user messages as hooks left them, and none of the allows that were given for the session.
// It takes over the doubts that were never settled, and its model is told how the others were.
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
		number = journal.TurnNumber(turnID)
	}
	switch latest, err := f.LatestTurn(ctx); {
	case err != nil:
		return nil, s.unread("", err)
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
	options, err := s.optionsOf(ctx, session)
	if err != nil {
		return nil, err
	}
	history, err := s.screenedEntries(ctx, f, number)
	if err != nil {
		return nil, err
	}
	account, err := s.client.hub.Account(ctx, s.id)
	for i := 0; err == nil && i < len(account.Doubts); i++ {
		arguments := &account.Doubts[i].Arguments
		arguments.JSON, err = arguments.Load(s.client.archive.Session(s.id).Loader(ctx))
	}
	if err != nil {
		return nil, s.unread("", err)
	}
	options.ID, options.IdempotencyKey, options.Title, options.History = o.ID, o.IdempotencyKey, cmp.Or(o.Title, session.Title), history.Entries()
	options.doubts, options.forkOf, options.screenedFrom = account.Doubts, s.id, cmp.Or(session.ScreenedFrom, history.Imported()+1)
	return s.client.StartSession(ctx, session.Agent, options)
}

// Options returns those that the session was started with, but for its id, key and history.
func (s *Session) Options(ctx context.Context) (*SessionOptions, error) {
	f, session, err := s.find(ctx)
	if err != nil {
		return nil, s.unread("", err)
	}
	f.Release()
	return s.optionsOf(ctx, session)
}

func (s *Session) optionsOf(ctx context.Context, session *journal.Session) (*SessionOptions, error) {
	settings, err := session.Settings.Load(s.client.archive.Session(s.id).Loader(ctx))
	options := &SessionOptions{
		Title: session.Title, Instructions: settings.Instructions, Model: settings.Model, ReasoningEffort: settings.ReasoningEffort,
		PermissionMode: settings.PermissionMode, Inputs: settings.Inputs, Owner: session.Owner, SignedIn: session.SignedIn,
	}
	if len(settings.OutputSchema) > 0 {
		options.OutputType = &agents.OutputType{Schema: settings.OutputSchema}
	}
	return options, s.unread("", err)
}

// screenedEntries returns the entries through a turn, with each user message as
// hooks left it. Hooks do not see those again, so the fork's model would read what was sent.
func (s *Session) screenedEntries(ctx context.Context, f *read.Follower, lastTurn int) (*journal.ScreenedHistory, error) {
	history := &journal.ScreenedHistory{Through: lastTurn}
	reader := f.Read(journal.ImportedChapter, journal.Cursor{})
	for reader.NoDeltas = true; reader.Position().Turn <= lastTurn || history.AwaitsFindings(); {
		events, more, err := reader.Next(ctx)
		if err == nil && !more {
			break
		} else if err == nil {
			err = history.Add(reader.Item(), events, s.client.archive.Session(s.id).Loader(ctx))
		}
		if err != nil {
			return nil, s.lost("", err)
		}
	}
	return history, nil
}
