package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// An imported history is stored before its session is accepted, and perhaps for
// a start that is refused. So its pages are bodies, which no other write can
// contradict, and a manifest gives their hashes by the index of their first items.
type manifest map[int]string

const importedPageBytes = 256 * limits.KiB

// PutImported stores entries, in their JSON, as the imported chapter, and returns the hash of its manifest.
func (s *Store) PutImported(ctx context.Context, entries []json.RawMessage) (string, error) {
	pages := manifest{}
	var page []journal.Item
	next, size := journal.ChapterStart(journal.ImportedChapter), 0
	add := func(fact journal.Fact) (err error) {
		item := journal.Item{Position: next, Fact: fact}
		if page, next = append(page, item), item.Next(); item.EndsPage() {
			pages[page[0].Index], err = s.PutBody(ctx, journal.Inline(page).JSON)
			page, size = nil, 0
		}
		return err
	}
	for _, entry := range entries {
		err := add(journal.Fact{Imported: &entry})
		if size += len(entry); err == nil && size >= importedPageBytes {
			err = add(journal.Fact{Break: true})
		}
		if err != nil {
			return "", err
		}
	}
	if err := add(journal.Fact{ImportEnd: true}); err != nil {
		return "", err
	}
	return s.PutBody(ctx, journal.Inline(pages).JSON)
}

// ErrUnsound reports a hash that is not that of a whole imported history.
var ErrUnsound = errors.New("the archive has no imported history with that hash")

// CheckImported reads an imported chapter through, since it must always load once a session has it.
func (s *Store) CheckImported(ctx context.Context, hash string) error {
	load := s.Loader(ctx)
	var readErr error
	watched := func(hash string) ([]byte, error) {
		data, err := load(hash)
		if !errors.Is(err, ErrMissing) {
			readErr = err
		}
		return data, err
	}
	pages, err := journal.Body[manifest]{Hash: hash}.Load(watched)
	var view journal.View
	for next := journal.ChapterStart(journal.ImportedChapter); err == nil && next.Turn == journal.ImportedChapter; {
		var page []journal.Item
		if page, err = (journal.Body[[]journal.Item]{Hash: pages[next.Index]}).Load(watched); len(page) == 0 {
			err = ErrUnsound
		}
		for i := 0; err == nil && i < len(page); i++ {
			item := &page[i]
			if item.Position != next || item.EndsPage() != (i == len(page)-1) || !item.IsImport() {
				err = ErrUnsound
			} else {
				_, err = view.Project(&journal.Session{}, item, nil)
			}
			next = item.Next()
		}
	}
	if readErr == nil && err != nil {
		return ErrUnsound
	}
	return readErr
}

func (s *Store) importedPage(ctx context.Context, start journal.Position) ([]byte, error) {
	session, err := s.Start(ctx)
	if err != nil {
		return nil, err
	} else if session == nil {
		return nil, fmt.Errorf("the session's start is %w", ErrMissing)
	}
	pages, err := journal.Body[manifest]{Hash: session.Imported}.Load(s.Loader(ctx))
	if err != nil {
		return nil, err
	}
	return s.Loader(ctx)(pages[start.Index])
}
