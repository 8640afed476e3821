package archive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

const sessionsPrefix = "sessions/"

// The kinds of object that are named by a hash.
const (
	bodyKind  = "body-"
	keyKind   = "key-"
	grantKind = "grant-"
)

// A Store is one session's part of the archive.
type Store struct {
	archive *Archive
	// root is the prefix of the session's tree, which shares its bodies and its tombstone.
	root, prefix string
}

// Session returns the store of a session. Its prefix is a hash, so that any id
// is safe as a path, also where letter case is ignored.
func (a *Archive) Session(id string) *Store {
	rootID := signals.RootOf(id)
	root := sessionsPrefix + hashOf(rootID)[:32] + "/"
	if id == rootID {
		return &Store{archive: a, root: root, prefix: root}
	}
	return &Store{archive: a, root: root, prefix: root + id[len(rootID)+1:] + "/"}
}

// Keep returns value as a body: inline if its JSON has at most inline bytes, and stored otherwise.
func Keep[T any](ctx context.Context, s *Store, value T, inline int) (journal.Body[T], error) {
	data, err := json.Marshal(value)
	if err != nil || len(data) <= inline {
		return journal.Body[T]{JSON: data}, err
	}
	hash, err := s.PutBody(ctx, data)
	return journal.Body[T]{Hash: hash}, err
}

// PutBody stores data under its hash.
func (s *Store) PutBody(ctx context.Context, data []byte) (hash string, err error) {
	hash = journal.Hash(data)
	name := s.root + bodyKind + s.archive.digest(hash)
	err = s.archive.write(ctx, name, data)
	if err == nil && len(data) <= limits.InlineBytes {
		// The turn's next step reads its reply, and should not need the archive for that.
		s.archive.bodies.Put(name, data, len(data))
	}
	return hash, s.unlessErased(ctx, err)
}

var hashSyntax = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Loader returns a loader of the session's bodies.
func (s *Store) Loader(ctx context.Context) journal.Loader {
	return func(hash string) ([]byte, error) {
		return limits.Metered(ctx, func() ([]byte, error) { return s.body(ctx, hash) })
	}
}

func (s *Store) body(ctx context.Context, hash string) ([]byte, error) {
	if !hashSyntax.MatchString(hash) {
		return nil, fmt.Errorf("a body with a malformed hash is %w", ErrMissing)
	}
	name := s.root + bodyKind + s.archive.digest(hash)
	if data, ok := s.archive.bodies.Get(name); ok {
		return data, nil
	}
	data, err := s.readByHash(ctx, s.root+bodyKind, hash)
	if err != nil {
		return nil, err
	}
	if journal.Hash(data) != hash {
		return nil, damaged(name, errors.New("it does not match its hash"))
	}
	if len(data) < cacheBytes/4 {
		s.archive.bodies.Put(name, data, len(data))
	}
	return data, nil
}

// PutStart records that the session began. Its id is never free again.
func (s *Store) PutStart(ctx context.Context, session *journal.Session) error {
	return s.unlessErased(ctx, put(ctx, s, "start", session))
}

// Start returns the session's start, or nil if it has none. It reports ErrErased.
func (s *Store) Start(ctx context.Context) (*journal.Session, error) {
	if err := s.CheckErased(ctx); err != nil {
		return nil, err
	}
	return decode[journal.Session](s.prefix + "start")(s.archive.read(ctx, s.prefix+"start"))
}

// Key returns the use of an idempotency key, or nil if no sealed page has it.
func (s *Store) Key(ctx context.Context, key string) (*journal.KeyUse, error) {
	return decode[journal.KeyUse](s.prefix + keyKind)(s.readByHash(ctx, s.prefix+keyKind, hashOf(key)))
}

// Granted reports whether a sealed page has an allow that covers grant.
func (s *Store) Granted(ctx context.Context, grant string) (bool, error) {
	at, err := decode[journal.Position](s.prefix + grantKind)(s.readByHash(ctx, s.prefix+grantKind, hashOf(grant)))
	return at != nil, err
}

func put[T any](ctx context.Context, s *Store, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.archive.write(ctx, s.prefix+name, data)
}

// decode takes the result of a read, and gives nil for an object that is missing.
func decode[T any](name string) func([]byte, error) (*T, error) {
	return func(data []byte, err error) (*T, error) {
		if errors.Is(err, ErrMissing) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var value T
		if err := json.Unmarshal(data, &value); err != nil {
			return nil, damaged(name, err)
		}
		return &value, nil
	}
}
