package archive

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/crypt"
)

// Under keysPrefix lies one object for each key that has encrypted anything,
// named by its id. All hold the same secret, which keys the hashes in names and
// so outlives a rotation.
const keysPrefix = "keys/"

func (a *Archive) keyIDs(ctx context.Context) (ids []string, err error) {
	names, err := a.list(ctx, keysPrefix)
	for _, name := range names {
		// A write to a folder that is under way, or was cut short, shows under a longer name.
		if !strings.Contains(name, ".") {
			ids = append(ids, strings.TrimPrefix(name, keysPrefix))
		}
	}
	return ids, err
}

// unlock refuses a process that lacks one of the archive's keys, before it can
// take work that it could not read, or write in the clear.
func (a *Archive) unlock(ctx context.Context) error {
	ids, err := a.keyIDs(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if !slices.Contains(a.keys.IDs(), id) {
			return &crypt.MissingKeyError{ID: id}
		}
	}
	if a.keys == nil {
		return nil
	}
	if len(ids) > 0 {
		if a.secret, err = a.read(ctx, keysPrefix+ids[0]); err != nil {
			return err
		}
	} else {
		a.secret = a.keys.Derive(a.id) // so that processes that start together agree
	}
	a.keyUnrecorded.Store(!slices.Contains(ids, a.keys.IDs()[0]))
	return nil
}

// UseKey must come before the process encrypts anything, here or for Temporal. It
// waits until then so that a stray key in a command that only reads shuts nobody out.
func (a *Archive) UseKey(ctx context.Context) error {
	if !a.keyUnrecorded.Load() {
		return nil
	}
	if err := a.store(ctx, keysPrefix+a.keys.IDs()[0], a.secret); err != nil {
		return fmt.Errorf("recording the key in the archive: %w", err)
	}
	a.keyUnrecorded.Store(false)
	return nil
}

// digest returns the name of something that a user or model wrote. With
// encryption it is keyed, so that nobody can test a guess against it.
func (a *Archive) digest(hash string) string {
	if a.secret == nil {
		return hash
	}
	mac := hmac.New(sha256.New, a.secret)
	mac.Write([]byte(hash))
	return hex.EncodeToString(mac.Sum(nil))
}

// Tags returns what stands for a name where nothing is encrypted: the tag to
// write, and then the one from before the archive had a key.
func (a *Archive) Tags(name string) [2]string {
	hash := hashOf(a.id + "\x00" + name)
	return [2]string{a.digest(hash)[:32], hash[:32]}
}

// readByHash also finds what was stored before the archive had a key.
func (s *Store) readByHash(ctx context.Context, kind, hash string) ([]byte, error) {
	data, err := s.archive.read(ctx, kind+s.archive.digest(hash))
	if errors.Is(err, ErrMissing) && s.archive.secret != nil {
		if data, plainErr := s.archive.read(ctx, kind+hash); !errors.Is(plainErr, ErrMissing) {
			return data, plainErr
		}
	}
	return data, err
}

func hashOf(text string) string { return journal.Hash([]byte(text)) }

func damaged(name string, err error) error {
	return fmt.Errorf("archive object %s is damaged; restore it from a backup: %w", name, err)
}
