package cluster

import (
	"context"
	"errors"
	"log/slog"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/internal/host/target"
)

// checkSessions reads a session as a client would. Only that shows an archive
// that works but is not the one that the namespace's sessions are in.
func (v *visit) checkSessions(ctx context.Context) Finding {
	if v.newKey {
		return found(Skipped, "reading one would put the new key to use")
	}
	runtime, err := connect.Open(ctx, &connect.Options{DataDir: v.dataDir, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return found(Failed, "cannot connect: %v", err).mend("Correct the setting that it names.")
	}
	defer runtime.Close()
	const sameSettings = "Use the settings that the workers have, above all " + target.ArchiveVariable + "."
	for info, err := range runtime.Client().ListSessions(ctx, nil) {
		if err != nil {
			return found(Failed, "%v", err).mend(sameSettings)
		}
		switch _, err := runtime.Client().Session(info.ID).Info(ctx); {
		case err == nil:
			return found(OK, "read session %q", info.ID)
		case !errors.Is(err, agents.ErrSessionNotFound): // the list lags behind an erasure
			return found(Failed, "cannot read session %q: %v", info.ID, err).mend(sameSettings)
		}
	}
	return found(OK, "none yet")
}
