// Package archive stores what histories point to: large bodies, sealed pages
// of the journal, and the names that must be found after Temporal's retention.
//
// Every object is written once. A second writer would write the same bytes.
package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"github.com/perdure-run/agents/internal/cache"
	"github.com/perdure-run/agents/internal/crypt"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

const (
	idName     = "archive-id"
	cacheBytes = 16 * limits.MiB
)

// ErrMissing reports an object that is not in the archive.
var ErrMissing = errors.New("not in the archive")

// ErrUnavailable marks a fault that may pass: the store did not answer, refused, or is not where it was.
var ErrUnavailable = errors.New("the archive is unavailable")

// An Archive is a bucket with an identity.
type Archive struct {
	bucket        *blob.Bucket
	id            string
	keys          *crypt.Ring
	secret        []byte
	keyUnrecorded atomic.Bool
	bodies        *cache.Cache[[]byte]
	pages         *cache.Cache[[]journal.Item]
}

// OpenFolder returns a bucket in a folder, which is made if need be.
func OpenFolder(dir string) (*blob.Bucket, error) {
	// Temporary files stay beside their targets, where renaming them is atomic.
	return fileblob.OpenBucket(dir, &fileblob.Options{CreateDir: true, DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
}

// Open returns the archive in a bucket. The keys may be nil.
func Open(ctx context.Context, bucket *blob.Bucket, keys *crypt.Ring) (*Archive, error) {
	if bucket == nil {
		return nil, errors.New("no archive: set the Archive option to the bucket that all workers and clients share")
	}
	id, err := Identify(ctx, bucket)
	if err != nil {
		return nil, err
	}
	a := &Archive{bucket: bucket, id: id, keys: keys, bodies: cache.New[[]byte](cacheBytes), pages: cache.New[[]journal.Item](cacheBytes)}
	if err := a.unlock(ctx); err != nil {
		return nil, fmt.Errorf("opening the archive: %w", err)
	}
	return a, nil
}

// Identify returns a bucket's identity, giving it one if it is new. That needs no key.
func Identify(ctx context.Context, bucket *blob.Bucket) (string, error) {
	a := &Archive{bucket: bucket}
	id, err := a.read(ctx, idName)
	if errors.Is(err, ErrMissing) {
		if err = a.write(ctx, idName, []byte(rand.Text())); err == nil {
			id, err = a.read(ctx, idName) // another process may have been first
		}
	}
	if err != nil {
		return "", fmt.Errorf("opening the archive: %w", err)
	}
	return string(id), nil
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

func (a *Archive) read(ctx context.Context, name string) ([]byte, error) {
	data, err := a.bucket.ReadAll(ctx, name)
	if IsAbsent(err) {
		return nil, fmt.Errorf("%s: %w", name, ErrMissing)
	} else if err != nil {
		return nil, err
	}
	if data, err = a.keys.Open(name, data); errors.Is(err, crypt.ErrDamaged) {
		return nil, damaged(name, err)
	} else if err != nil {
		return nil, fmt.Errorf("archive object %s: %w", name, err)
	}
	return data, nil
}

func (a *Archive) exists(ctx context.Context, name string) (bool, error) {
	_, err := a.bucket.Attributes(ctx, name)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

func (a *Archive) list(ctx context.Context, prefix string) (names []string, err error) {
	for objects := a.bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if errors.Is(err, io.EOF) {
			return names, nil
		} else if err != nil {
			return nil, err
		}
		names = append(names, object.Key)
	}
}

func (a *Archive) write(ctx context.Context, name string, data []byte) error {
	if err := a.UseKey(ctx); err != nil {
		return err
	}
	return a.store(ctx, name, data)
}

// store returns once the object would survive a power cut, since a history is about to point to it.
func (a *Archive) store(ctx context.Context, name string, data []byte) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	var file *os.File
	w, err := a.bucket.NewWriter(ctx, name, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		IfNotExist:  true,
		BeforeWrite: func(as func(any) bool) error {
			as(&file)
			return nil
		},
	})
	if err != nil {
		return err
	}
	if _, err = w.Write(a.keys.Seal(name, data)); err == nil && file != nil {
		err = file.Sync()
	}
	if err != nil {
		abort()
		return errors.Join(err, w.Close())
	}
	if err := w.Close(); err != nil && !isPresent(err) {
		return err
	}
	if file != nil {
		syncFolder(filepath.Dir(file.Name()))
	}
	return nil
}

// syncFolder makes a rename durable, on the systems that allow it.
func syncFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
