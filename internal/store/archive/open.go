package archive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/crypt"
)

const idName = "archive-id"

// ErrNoArchive reports a folder or bucket that is missing or has no identity. It comes with [ErrUnavailable].
var ErrNoArchive = errors.New("it is missing or empty")

// OpenFolder returns a bucket in a folder that exists.
func OpenFolder(dir string) (*blob.Bucket, error) {
	bucket, err := fileblob.OpenBucket(dir, &fileblob.Options{DirFileMode: 0o700, NoTempDir: true, Metadata: fileblob.MetadataDontWrite})
	if errors.Is(err, fs.ErrNotExist) {
		err = noArchiveIn(dir)
	}
	return bucket, unavailable(err)
}

// Open returns the archive in a bucket, and never creates one. The keys may be nil.
func Open(ctx context.Context, bucket *blob.Bucket, keys *crypt.Ring) (*Archive, error) {
	a, err := find(ctx, bucket)
	if err == nil {
		a.keys, a.bodies, a.pages = keys, NewCache[[]byte](cacheBytes), NewCache[[]journal.Item](cacheBytes)
		err = a.unlock(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the archive: %w", err)
	}
	return a, nil
}

// OpenOrCreate is [Open], but creates an archive that is missing unless mayCreate gives a reason not to.
func OpenOrCreate(ctx context.Context, bucket *blob.Bucket, keys *crypt.Ring, mayCreate func(context.Context) error) (*Archive, error) {
	if bucket == nil {
		return nil, errors.New("no archive: set the Archive option to the bucket that all workers and clients share")
	}
	a, err := Open(ctx, bucket, keys)
	if !errors.Is(err, ErrNoArchive) {
		return a, err
	}
	refusal := mayCreate(ctx)
	if refusal == nil {
		if _, err := Create(ctx, bucket); err != nil {
			return nil, err
		}
	}
	// Even after a refusal: another process may just have made both the archive and its first session.
	if a, err = Open(ctx, bucket, keys); refusal != nil && errors.Is(err, ErrNoArchive) {
		return nil, fmt.Errorf("%w; %w", err, refusal)
	}
	return a, err
}

// Create gives a bucket an identity, unless it has one, and returns it. That needs no key.
func Create(ctx context.Context, bucket *blob.Bucket) (string, error) {
	id, path, err := identify(ctx, bucket)
	if errors.Is(err, ErrNoArchive) {
		if draft := []byte(rand.Text()); path == "" {
			err = writeOnce(ctx, bucket, idName, draft)
		} else if bucket.As(new(fs.FileInfo)) { // the bucket's own folder is still there
			err = createFolder(ctx, path, draft)
		}
		if err == nil {
			id, _, err = identify(ctx, bucket) // another process may have been first
		}
	}
	if err != nil {
		return "", fmt.Errorf("creating the archive: %w", unavailable(err))
	}
	return id, nil
}

// find returns an archive without keys or caches.
func find(ctx context.Context, bucket *blob.Bucket) (*Archive, error) {
	id, path, err := identify(ctx, bucket)
	switch {
	case err != nil:
		return nil, unavailable(err)
	case path != "":
		return &Archive{id: id, objects: folderAt(path, id)}, nil
	}
	return &Archive{id: id, objects: &remote{bucket: bucket, id: id}}, nil
}

// identify reads a bucket's identity. If the bucket is a folder, it also returns the identity's path, even of one that is missing.
func identify(ctx context.Context, bucket *blob.Bucket) (id, path string, _ error) {
	r, err := bucket.NewReader(ctx, idName, &blob.ReaderOptions{BeforeRead: func(as func(any) bool) error {
		if file := (*os.File)(nil); as(&file) {
			path = file.Name()
		}
		return nil
	}})
	if missing, ok := errors.AsType[*fs.PathError](err); ok && isAbsent(err) && strings.HasSuffix(missing.Path, idName) {
		return "", missing.Path, noArchiveIn(filepath.Dir(missing.Path))
	} else if isAbsent(err) {
		return "", "", ErrNoArchive
	} else if err != nil {
		return "", "", err
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(r)
	return string(data), path, err
}

func noArchiveIn(dir string) error { return fmt.Errorf("%s: %w", dir, ErrNoArchive) }

// CheckIdentity reports an archive that stands in the place of the one wanted.
func CheckIdentity(found, want string) error {
	if found != want {
		return unavailable(fmt.Errorf("archive %s is in the place of archive %s", found, want))
	}
	return nil
}
