package local

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/perdure-run/agents/internal/host/datadir"
)

// claim takes the folder's lock, which the system releases if the process dies.
func (r *Runtime) claim() error {
	lock := flock.New(r.dir.File("lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("locking the data folder: %w", err)
	}
	r.record, _ = r.dir.Runtime() // a damaged record only costs the ports of last time
	if !locked {
		holder := "a runtime that is starting"
		if first := r.record; first.PID != 0 {
			holder = fmt.Sprintf("%s (process %d, Temporal at %s, since %s)", first.Program, first.PID, r.Address(), first.Since.Format(time.DateTime))
		}
		return fmt.Errorf("the data folder %s is %w by %s; connect to that one, stop it, or use another folder", r.dir, datadir.ErrInUse, holder)
	}
	r.closers = append(r.closers, func() { _ = lock.Close() })
	r.record.PID = 0
	return r.dir.SetRuntime(r.record)
}

// announce lets other programs find the runtime.
func (r *Runtime) announce() error {
	r.record.PID, r.record.Program, r.record.Since = os.Getpid(), filepath.Base(os.Args[0]), time.Now()
	r.closers = append(r.closers, func() {
		r.record.PID = 0
		_ = r.dir.SetRuntime(r.record) // a stale record gives the same advice, a moment later
	})
	return r.dir.SetRuntime(r.record)
}
