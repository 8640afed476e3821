package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/target"
)

const notSetUp = "Run `perdure setup`. If there are sessions already, point " + target.ArchiveVariable + " at their archive instead."

func (v *visit) checkArchive(ctx context.Context) Finding {
	// Opening a folder would make it.
	if _, err := os.Stat(v.target.Folder); v.target.Folder != "" && errors.Is(err, fs.ErrNotExist) {
		return found(Failed, "%s does not exist", v.target.Folder).mend(notSetUp)
	}
	return v.examineArchive(ctx, func(*blob.Bucket) Finding {
		return found(Failed, "%s has no identity yet", v.target.ArchiveName()).mend(notSetUp)
	})
}

func (v *visit) setUpArchive(ctx context.Context) Finding {
	return v.examineArchive(ctx, func(bucket *blob.Bucket) Finding {
		id, err := archive.Identify(ctx, bucket)
		if err != nil {
			return v.unusableArchive(err)
		}
		return found(Changed, "gave %s the identity %s", v.target.ArchiveName(), id)
	})
}

// examineArchive leaves a bucket that works, but is not yet an archive, to ifNew.
func (v *visit) examineArchive(ctx context.Context, ifNew func(*blob.Bucket) Finding) Finding {
	bucket, err := v.target.OpenArchive(ctx)
	if err != nil {
		return found(Failed, "%v", err).mend("Correct %s.", target.ArchiveVariable)
	}
	defer func() { _ = bucket.Close() }()
	probed := probe(ctx, bucket)
	if probed != nil && !errors.Is(probed, errOverwrites) && !errors.Is(probed, errUndeletable) {
		return v.unusableArchive(probed)
	}
	id, keyIDs, err := archive.Inspect(ctx, bucket)
	v.archiveKeys = keyIDs
	switch {
	case errors.Is(err, archive.ErrMissing):
		return ifNew(bucket)
	case err != nil:
		return v.unusableArchive(err)
	case errors.Is(probed, errOverwrites):
		return found(Warning, "%s: %v", v.target.ArchiveName(), probed).mend("Use a store that honours If-None-Match, or two writers that race can replace each other's objects.")
	case probed != nil:
		return found(Warning, "%s: %v", v.target.ArchiveName(), probed).mend("Allow deleting, if sessions are ever to be erased.")
	}
	return found(OK, "%s, with the identity %s, can be read and written", v.target.ArchiveName(), id)
}

func (v *visit) unusableArchive(err error) Finding {
	f := found(Failed, "%s: %v", v.target.ArchiveName(), err)
	switch {
	case v.target.Folder != "":
		return f.mend("Check that this user can write to the folder, and that its disk has room.")
	case archive.IsBucketAbsent(err):
		return f.mend("Create the bucket, or correct its name or region in %s.", target.ArchiveVariable)
	}
	return f.mend("Check the endpoint and region in %s, and that the store's credentials (such as AWS_ACCESS_KEY_ID) may list, read, write and delete.", target.ArchiveVariable)
}

var (
	errOverwrites  = errors.New("a write-once object was overwritten")
	errUndeletable = errors.New("an object could not be deleted")
)

// probe does to an object of its own all that the runtime does to a session's.
func probe(ctx context.Context, bucket *blob.Bucket) (err error) {
	name := "probe-" + rand.Text()
	write := func(text string) error {
		return bucket.WriteAll(ctx, name, []byte(text), &blob.WriterOptions{ContentType: "text/plain", IfNotExist: true})
	}
	// Without the right to list, S3 calls an absent object forbidden, and no new session could start.
	if _, err := bucket.ReadAll(ctx, name); err != nil && !archive.IsAbsent(err) {
		return fmt.Errorf("cannot read: %w", err)
	}
	if err := write("first"); err != nil {
		return fmt.Errorf("cannot write: %w", err)
	}
	defer func() {
		if deleteErr := bucket.Delete(ctx, name); err == nil && deleteErr != nil {
			err = fmt.Errorf("%w: %w", errUndeletable, deleteErr)
		}
	}()
	_ = write("second") // what counts is which of the two is read back
	switch text, err := bucket.ReadAll(ctx, name); {
	case err != nil:
		return fmt.Errorf("cannot read what was written: %w", err)
	case string(text) != "first":
		return errOverwrites
	}
	return nil
}
