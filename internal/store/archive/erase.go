package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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

// mostSweeps is how often Clear deletes before it takes what is still listed as undeletable.
const mostSweeps = 4

// Clear deletes all but the tombstone, and fails unless the store then lists nothing else.
func (s *Store) Clear(ctx context.Context) error {
	s.archive.bodies.Forget(s.root)
	s.archive.pages.Forget(s.root)
	return s.archive.clear(ctx, s.root, s.root+tombstone)
}

func (a *Archive) clear(ctx context.Context, prefix, spared string) error {
	for sweep := 0; ; sweep++ {
		names, err := a.list(ctx, prefix)
		names = slices.DeleteFunc(names, func(name string) bool { return name == spared })
		switch {
		// One list alone can miss a file that is given its name meanwhile.
		case err != nil, len(names) == 0 && sweep > 0:
			return err
		case sweep == mostSweeps:
			return unavailable(fmt.Errorf("%d objects, such as %s, are still there after they were deleted", len(names), names[0]))
		}
		deletes, ctx := errgroup.WithContext(ctx)
		deletes.SetLimit(16)
		for _, name := range names {
			deletes.Go(func() error { return a.remove(ctx, name) })
		}
		if err := deletes.Wait(); err != nil {
			return err
		}
	}
}

// tombstoneOver returns the name of the tombstone that forbids an object, if it is a session's.
func tombstoneOver(name string) (string, bool) {
	rest, inSession := strings.CutPrefix(name, sessionsPrefix)
	session, object, _ := strings.Cut(rest, "/")
	return sessionsPrefix + session + "/" + tombstone, inSession && object != tombstone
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
	erased, failure := errors.Is(err, ErrErased), err
	if erased {
		failure = s.Clear(ctx)
	}
	if failure = cmp.Or(written, failure); failure != nil {
		s.watch()
	}
	if erased {
		return ErrErased
	}
	return failure
}

// watchLasts is well beyond the time for which a store works on a request whose sender has gone.
const watchLasts = time.Hour

// watch goes on looking for a tombstone, ever less often. A write that was given
// up on may yet land, even after an eraser has listed and the writer has looked.
func (s *Store) watch() {
	began := time.Now()
	s.archive.watches.Store(s.root, began)
	var look func()
	look = func() {
		if latest, _ := s.archive.watches.Load(s.root); latest != began {
			return // a later failure has its own watch
		}
		if ctx := context.Background(); errors.Is(s.CheckErased(ctx), ErrErased) {
			_ = s.Clear(ctx) // the next look tries again
		}
		if age := time.Since(began); age < watchLasts {
			time.AfterFunc(age, look)
		} else {
			s.archive.watches.CompareAndDelete(s.root, began)
		}
	}
	time.AfterFunc(time.Second, look)
}
