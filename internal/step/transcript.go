package step

import (
	"cmp"
	"context"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
)

// An origin says where a transcript begins.
type origin struct {
	// next is its first item, on or after the page that begins at page.
	page, next journal.Position
	// context is the hash of what it holds before that item, if anything.
	context       string
	importedTurns int
	// vetted stands for what hooks made of the imported history.
	vetted string
}

// A sealedTranscript is the transcript from an origin up to a page. Keeping
// it means that a model call decodes only what is new.
type sealedTranscript struct {
	*journal.Transcript
	origin
	before journal.Position
	bytes  int
}

// Transcripts holds those of the sessions that a worker has run lately.
type Transcripts = archive.Cache[sealedTranscript]

// NewTranscripts returns an empty cache.
func NewTranscripts() *Transcripts { return archive.NewCache[sealedTranscript](64 * limits.MiB) }

// since returns the turn whose message the step answers.
func (s *modelStep) since() int { return cmp.Or(s.Resumes, s.Turn) }

func (s *modelStep) origin() origin {
	from, importedTurns := journal.ChapterStart(1), 0
	if turns := s.agent.ContextTurns; turns > 0 {
		from.Turn, importedTurns = max(1, s.since()-turns+1), max(0, turns-s.since())
	}
	if restart := s.Memory.Restart; restart != nil && from.Turn <= restart.Next.Turn {
		return origin{page: restart.Page, next: restart.Next, context: restart.Context.Hash}
	}
	if s.scope.Imported != "" && (s.agent.ContextTurns == 0 || importedTurns > 0) {
		from.Turn = journal.ImportedChapter
	}
	begins := origin{page: from, next: from, importedTurns: importedTurns}
	if s.Memory.Vetted != nil && from.Turn == journal.ImportedChapter {
		begins.vetted = s.Memory.Vetted.Digest()
	}
	return begins
}

func (s *modelStep) readTranscript(ctx context.Context) (_ *journal.Transcript, err error) {
	from, load := s.origin(), s.store.Loader(ctx)
	sealed, ok := s.host.Transcripts.Get(s.scope.ID)
	counting := func(hash string) ([]byte, error) {
		data, err := load(hash)
		sealed.bytes += len(data)
		return data, err
	}
	if ok = ok && sealed.origin == from && !s.Tail.Start.Before(sealed.before); !ok {
		sealed = sealedTranscript{Transcript: &journal.Transcript{ImportedTurns: from.importedTurns, ShownBytes: s.host.Limits.ShownResultBytes}, origin: from, before: from.page}
		if sealed.Context, err = (journal.Body[journal.Context]{Hash: from.context}).Load(counting); err != nil {
			return nil, err
		}
		if sealed.ScreenedFrom = s.scope.ScreenedFrom; from.vetted != "" {
			if sealed.Vetted, err = s.Memory.Vetted.Load(counting); err != nil {
				return nil, err
			}
		}
	}
	if sealed.before.Before(s.Tail.Start) {
		sealed.Transcript = sealed.Clone()
		if err := s.store.Walk(ctx, sealed.before, s.Tail.Start, func(item *journal.Item) error {
			if item.Before(from.next) {
				return nil
			}
			sealed.bytes += journal.Size(item)
			return sealed.Add(item, counting)
		}); err != nil {
			return nil, err
		}
		sealed.before = s.Tail.Start
		s.host.Transcripts.Put(s.scope.ID, sealed, sealed.bytes)
	}

	whole := sealed.Clone()
	for _, item := range s.Tail.From(from.next) {
		if err := whole.Add(&item, load); err != nil {
			return nil, err
		}
	}
	return whole, nil
}
