package activities

import (
	"context"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
)

// A sealedTranscript is the transcript of the items in [from, before). Keeping
// it means that a model call decodes only what is new.
type sealedTranscript struct {
	*journal.Transcript
	from, before journal.Position
	bytes        int
}

func (s *step) transcript(ctx context.Context) ([]agents.ModelMessage, error) {
	from, importedTurns := journal.ChapterStart(1), 0
	if turns := s.agent.ContextTurns; turns > 0 {
		from.Turn, importedTurns = max(1, s.Turn-turns+1), turns-s.Turn
	}
	if s.Scope.Imported != "" && (s.agent.ContextTurns == 0 || importedTurns > 0) {
		from.Turn = journal.ImportedChapter
	}
	sealed, ok := s.transcripts.Get(s.Scope.ID)
	if !ok || sealed.from != from || sealed.ImportedTurns != max(0, importedTurns) || s.Tail.Start.Before(sealed.before) {
		sealed = sealedTranscript{Transcript: &journal.Transcript{ImportedTurns: max(0, importedTurns), ShownBytes: s.Limits.ShownResultBytes}, from: from, before: from}
	}

	load := s.store.Loader(ctx)
	if sealed.before.Before(s.Tail.Start) {
		sealed.Transcript = sealed.Clone()
		counting := func(hash string) ([]byte, error) {
			data, err := load(hash)
			sealed.bytes += len(data)
			return data, err
		}
		if err := s.store.Walk(ctx, sealed.before, s.Tail.Start, func(item *journal.Item) error {
			sealed.bytes += journal.Size(item)
			return sealed.Add(item, counting)
		}); err != nil {
			return nil, err
		}
		sealed.before = s.Tail.Start
		s.transcripts.Put(s.Scope.ID, sealed, sealed.bytes)
	}

	whole := sealed.Clone()
	for _, item := range s.Tail.From(from) {
		if err := whole.Add(&item, load); err != nil {
			return nil, err
		}
	}
	return whole.Messages(), nil
}
