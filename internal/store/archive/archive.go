// Package archive stores what histories point to: large bodies, sealed pages
// of the journal, and the names that must be found after Temporal's retention. It also holds agents' memories,
// the accounts of their mandates, and the ledger.
//
// Every object is written once. In a session, a second writer would write the same bytes.
package archive

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/crypt"
)

const cacheBytes = 16 * limits.MiB

// ErrMissing reports an object that is not in the archive.
var ErrMissing = errors.New("not in the archive")

// ErrUnavailable marks a fault that may pass: the store did not answer, refused, or is not where it was.
var ErrUnavailable = errors.New("the archive is unavailable")

// An Archive is a bucket with an identity.
type Archive struct {
	objects       objects
	id            string
	keys          *crypt.Ring
	secret        []byte
	keyUnrecorded atomic.Bool
	writesOnce    atomic.Bool
	bodies        *Cache[[]byte]
	pages         *Cache[[]journal.Item]
	// accounts keep this process's own reservations from racing each other in the store.
	accounts [64]sync.Mutex
	// watches holds when a write last failed, by the root of its session.
	watches sync.Map
}

// objects are those of one archive. Every method fails unless the archive's
// identity is there, so that a missing archive is never taken for an empty one.
type objects interface {
	read(ctx context.Context, name string) (data []byte, found bool, err error)
	exists(ctx context.Context, name string) (bool, error)
	// list takes a prefix that ends in a slash.
	list(ctx context.Context, prefix string) ([]string, error)
	// write leaves an object that is there as it is. It returns once the object
	// would survive a power cut, since a history is about to point to it.
	write(ctx context.Context, name string, data []byte) error
	// remove takes an object that is absent as removed.
	remove(ctx context.Context, name string) error
}

// ID returns the archive's identity.
func (a *Archive) ID() string { return a.id }

// Expect reports whether this is the archive with the given identity.
func (a *Archive) Expect(id string) error {
	if id != a.id {
		return fmt.Errorf("wrong archive: the session is kept in archive %s, and this process has archive %s; give every worker and client the same one", id, a.id)
	}
	return nil
}

// Check reports whether the archive answers, and is still the same one.
func (a *Archive) Check(ctx context.Context) error {
	_, err := a.exists(ctx, "readiness") // an absent object has the identity read
	return err
}

func (a *Archive) read(ctx context.Context, name string) ([]byte, error) {
	data, found, err := a.objects.read(ctx, name)
	if err != nil {
		return nil, unavailable(err)
	} else if !found {
		return nil, fmt.Errorf("%s: %w", name, ErrMissing)
	}
	if data, err = a.keys.Open(name, data); errors.Is(err, crypt.ErrDamaged) {
		return nil, damaged(name, err)
	} else if err != nil {
		return nil, fmt.Errorf("archive object %s: %w", name, err)
	}
	return data, nil
}

func (a *Archive) exists(ctx context.Context, name string) (bool, error) {
	found, err := a.objects.exists(ctx, name)
	return found && err == nil, unavailable(err)
}

func (a *Archive) list(ctx context.Context, prefix string) ([]string, error) {
	names, err := a.objects.list(ctx, prefix)
	if err != nil {
		return nil, unavailable(err)
	}
	return names, nil
}

func (a *Archive) write(ctx context.Context, name string, data []byte) error {
	if err := a.UseKey(ctx); err != nil {
		return err
	}
	return a.store(ctx, name, data)
}

func (a *Archive) store(ctx context.Context, name string, data []byte) error {
	return unavailable(a.objects.write(ctx, name, a.keys.Seal(name, data)))
}

func (a *Archive) remove(ctx context.Context, name string) error {
	return unavailable(a.objects.remove(ctx, name))
}
