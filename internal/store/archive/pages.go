package archive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/perdure-run/agents/internal/core/journal"
)

func pageName(start journal.Position) string {
	return fmt.Sprintf("page-%08d-%08d", start.Turn, start.Index)
}

// Seal writes whole pages, with the keys, grants and lines of the ledger that they hold. It returns
// the position after the last.
func (s *Store) Seal(ctx context.Context, scope *journal.Scope, items []journal.Item) (next journal.Position, err error) {
	first := 0
	for i := range items {
		switch item := &items[i]; {
		case item.Key() != "":
			err = put(ctx, s, keyKind+s.archive.digest(hashOf(item.Key())), item.KeyUse())
		case item.Resolve != nil && item.Resolve.Grant != "":
			err = put(ctx, s, grantKind+s.archive.digest(hashOf(item.Resolve.Grant)), item.Position)
		case item.EndsPage():
			if err = s.archive.closeBooks(ctx, scope, items[first:i+1]); err == nil {
				err = put(ctx, s, pageName(items[first].Position), items[first:i+1])
			}
			first, next = i+1, item.Next()
		}
		if err != nil {
			return journal.Position{}, s.unlessErased(ctx, err)
		}
	}
	return next, s.unlessErased(ctx, nil)
}

// Page returns the page that begins at a position. The caller must not change it.
func (s *Store) Page(ctx context.Context, start journal.Position) ([]journal.Item, error) {
	name := pageName(start)
	if page, ok := s.archive.pages.Get(s.prefix + name); ok {
		return page, nil
	}
	var data []byte
	var err error
	if start.Turn == journal.ImportedChapter {
		data, err = s.importedPage(ctx, start)
	} else {
		data, err = s.archive.read(ctx, s.prefix+name)
	}
	found, err := decode[[]journal.Item](s.prefix+name)(data, err)
	if err != nil {
		return nil, err
	}
	if found == nil || len(*found) == 0 {
		return nil, fmt.Errorf("%s: %w", s.prefix+name, ErrMissing)
	}
	page := slices.Clip(*found)
	s.archive.pages.Put(s.prefix+name, page, 3*len(data)) // decoded, a page is larger than its JSON
	return page, nil
}

// Walk visits the sealed items from one page's start up to another's.
func (s *Store) Walk(ctx context.Context, from, before journal.Position, visit func(*journal.Item) error) error {
	for from.Before(before) {
		page, err := s.Page(ctx, from)
		if err != nil {
			return err
		}
		for i := range page {
			if err := visit(&page[i]); err != nil {
				return err
			}
		}
		from = page[len(page)-1].Next()
	}
	return nil
}

// LastChapter returns the first chapter whose turn has no sealed end, with its sealed items.
func (s *Store) LastChapter(ctx context.Context) (turn int, items []journal.Item, err error) {
	const mostTurns = 1 << 30
	turn = max(1, sort.Search(mostTurns, func(n int) bool {
		begun := false
		if err == nil {
			begun, err = s.archive.exists(ctx, s.prefix+pageName(journal.ChapterStart(n+1)))
		}
		return !begun
	}))
	for next := journal.ChapterStart(turn); err == nil; {
		var page []journal.Item
		if page, err = s.Page(ctx, next); errors.Is(err, ErrMissing) {
			return turn, items, nil
		} else if err == nil {
			items, next = append(items, page...), page[len(page)-1].Next()
		}
		if next.Turn != turn {
			turn, items = next.Turn, nil
		}
	}
	return 0, nil, err
}
