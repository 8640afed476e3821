package local

import (
	"context"
	"fmt"

	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/archive"
)

func (r *Runtime) createArchive(ctx context.Context) (err error) {
	if r.record.Archive, err = (&target.Target{Folder: r.dir.Archive()}).CreateArchive(ctx); err != nil {
		return err
	}
	return r.dir.SetRuntime(r.record)
}

// findArchive insists on the archive that the folder has had, and records its identity if an earlier release did not.
func (r *Runtime) findArchive(ctx context.Context) error {
	bucket, err := (&target.Target{Folder: r.dir.Archive(), ArchiveID: r.record.Archive}).OpenArchive(ctx)
	if err == nil {
		defer func() { _ = bucket.Close() }()
		r.record.Archive, _, err = archive.Inspect(ctx, bucket)
	}
	if err != nil {
		return fmt.Errorf("%w; this data folder has run before, so mount its archive, move it back or restore it from a backup, or else use another data folder", err)
	}
	return nil
}
