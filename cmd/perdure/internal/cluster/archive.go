package cluster

import (
	"context"
	"errors"

	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
)

const (
	notSetUp = "Run `perdure setup`. If there are sessions already, point " + target.ArchiveVariable + " at their archive instead."
	putBack  = "Mount it again, move it back or restore it from a backup. Sessions wait until then."
	lost     = "Mount or restore their archive, or point " + target.ArchiveVariable + " at it. If it is lost for good, and they with it, run `perdure setup --new-archive`."
)

func (v *visit) checkArchive(ctx context.Context) Finding {
	return v.examineArchive(ctx, func() Finding {
		if v.temporal != nil && errors.Is(history.FirstStart(v.temporal)(ctx), history.ErrHasSessions) {
			return v.lostArchive()
		}
		return found(Failed, "%s is missing or empty", v.target.ArchiveName()).mend(notSetUp)
	})
}

func (v *visit) setUpArchive(ctx context.Context) Finding {
	return v.examineArchive(ctx, func() Finding {
		switch err := history.FirstStart(v.temporal)(ctx); {
		case err == nil || v.newArchive:
		case errors.Is(err, history.ErrHasSessions):
			return v.lostArchive()
		default:
			return unanswered("cannot tell whether the namespace has sessions, and so an archive", errors.Unwrap(err))
		}
		id, err := v.target.CreateArchive(ctx)
		if err != nil {
			return v.unusableArchive(err)
		}
		return found(Changed, "gave %s the identity %s", v.target.ArchiveName(), id)
	})
}

func (v *visit) lostArchive() Finding {
	return found(Failed, "%s is missing or empty, but the namespace has sessions", v.target.ArchiveName()).mend(lost)
}

// examineArchive leaves a cluster that has no archive to ifNone.
func (v *visit) examineArchive(ctx context.Context, ifNone func() Finding) Finding {
	var f Finding
	bucket, err := v.target.OpenArchive(ctx)
	if err == nil {
		defer func() { _ = bucket.Close() }()
		f, err = v.probe(ctx, bucket)
	}
	switch {
	case err == nil:
		return f
	case v.isLocal() && bucket == nil:
		return found(Failed, "%v", err).mend(putBack)
	case errors.Is(err, archive.ErrNoArchive):
		return ifNone()
	case bucket == nil:
		return found(Failed, "%v", err).mend("Correct %s.", target.ArchiveVariable)
	}
	return v.unusableArchive(err)
}

func (v *visit) probe(ctx context.Context, bucket *blob.Bucket) (Finding, error) {
	id, keyIDs, err := archive.Inspect(ctx, bucket)
	if err == nil {
		v.archiveKeys, err = keyIDs, archive.Probe(ctx, bucket)
	}
	switch {
	case errors.Is(err, archive.ErrOverwrites):
		return found(Warning, "%s: %v", v.target.ArchiveName(), err).mend("Use a store that honours If-None-Match, or two writers that race can replace each other's objects."), nil
	case errors.Is(err, archive.ErrUndeletable):
		return found(Warning, "%s: %v", v.target.ArchiveName(), err).mend("Allow deleting, if sessions are ever to be erased."), nil
	}
	return found(OK, "%s, with the identity %s, can be read and written", v.target.ArchiveName(), id), err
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
