package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

// tombstone is all that stays of an erased session. It holds nothing, and keeps the id from being used again.
const tombstone = "erased"

// ErrErased reports a session that has a tombstone.
var ErrErased = errors.New("it has been erased")

// CheckErased reports ErrErased.
func (s *Store) CheckErased(ctx context.Context) error {
	erased, err := s.archive.exists(ctx, s.root+tombstone)
	if erased {
		return ErrErased
	}
	return err
}

// IsEmpty reports whether nothing was ever stored for the session.
func (s *Store) IsEmpty(ctx context.Context) (bool, error) {
	names, err := s.archive.list(ctx, s.root)
	return err == nil && len(names) == 0, err
}

// Bury writes the tombstone. From then on, whatever is stored is taken away again.
func (s *Store) Bury(ctx context.Context) error {
	return s.archive.write(ctx, s.root+tombstone, nil)
}

// Clear deletes all but the tombstone.
func (s *Store) Clear(ctx context.Context) error {
	s.archive.bodies.Forget(s.root)
	s.archive.pages.Forget(s.root)
	names, err := s.archive.list(ctx, s.root)
	deletes, ctx := errgroup.WithContext(ctx)
	deletes.SetLimit(16)
	for _, name := range names {
		if name == s.root+tombstone {
			continue
		}
		deletes.Go(func() error { return s.archive.remove(ctx, name) })
	}
	return cmp.Or(deletes.Wait(), err)
}

// lookAfterFailure bounds the look for a tombstone in an archive that may be down.
const lookAfterFailure = time.Second

// unlessErased follows a write. A tool may end long after its session was
// erased; since an eraser buries before it lists, one of the two sees the other.
// A write that failed counts too: it may have landed, and the erasure may be what cancelled it.
func (s *Store) unlessErased(ctx context.Context, written error) error {
	ctx = context.WithoutCancel(ctx)
	look := ctx
	if written != nil {
		var cancel context.CancelFunc
		look, cancel = context.WithTimeout(ctx, lookAfterFailure)
		defer cancel()
	}
	err := s.CheckErased(look)
	if errors.Is(err, ErrErased) {
		if left := s.Clear(ctx); left != nil {
			// Only its text is kept: there is no point in waiting to write again.
			return fmt.Errorf("%w, but a late write may be left: %s", err, left.Error())
		}
		return err
	}
	return cmp.Or(written, err)
}
