package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"gocloud.dev/blob"
)

// Inspect returns a bucket's identity, or [ErrNoArchive], and the ids of the keys
// that it has been opened with. It writes nothing, and unlike [Open] needs no key.
func Inspect(ctx context.Context, bucket *blob.Bucket) (id string, keyIDs []string, err error) {
	a, err := find(ctx, bucket)
	if err != nil {
		return "", nil, err
	}
	keyIDs, err = a.keyIDs(ctx)
	return a.id, keyIDs, err
}

// What [Probe] reports of a store that sessions can use all the same.
var (
	ErrOverwrites  = errors.New("a write-once object was overwritten")
	ErrUndeletable = errors.New("an object could not be deleted")
)

// Probe does to an object of its own all that the runtime does to a session's.
func Probe(ctx context.Context, bucket *blob.Bucket) error {
	a, err := find(ctx, bucket)
	if err != nil {
		return err
	}
	return a.probe(ctx)
}

func (a *Archive) probe(ctx context.Context) (err error) {
	name := "probe-" + rand.Text()
	// Without the right to list, S3 calls an absent object forbidden, and no new session could start.
	if _, _, err := a.objects.read(ctx, name); err != nil {
		return fmt.Errorf("cannot read: %w", err)
	}
	if err := a.objects.write(ctx, name, []byte("first")); err != nil {
		return fmt.Errorf("cannot write: %w", err)
	}
	defer func() {
		if deleteErr := a.objects.remove(ctx, name); err == nil && deleteErr != nil {
			err = fmt.Errorf("%w: %w", ErrUndeletable, deleteErr)
		}
	}()
	_ = a.objects.write(ctx, name, []byte("second")) // what counts is which of the two is read back
	switch text, _, err := a.objects.read(ctx, name); {
	case err != nil:
		return fmt.Errorf("cannot read what was written: %w", err)
	case string(text) != "first":
		return ErrOverwrites
	}
	return nil
}
