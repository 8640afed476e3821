package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
	"github.com/perdure-run/agents/signals"
)

// Opening is the input of [OpenSession]: a start, and what the workflow knows of its session.
type Opening struct {
	Start   signals.Start   `json:"start"`
	Session journal.Session `json:"session"`
}

// Opened is the result of [OpenSession]: the session, or why there is none.
type Opened struct {
	Session journal.Session `json:"session,omitzero"`
	Refusal string          `json:"refusal,omitempty"`
}

func (a *hosted) openSession(ctx context.Context, in Opening) (Opened, error) {
	ctx, stop := keepAlive(ctx)
	defer stop()
	if err := a.checkStart(in); err != nil {
		return Opened{Refusal: err.Error()}, nil //nolint:nilerr // an error would be retried
	}
	store := a.Archive.Session(in.Session.ID)
	switch earlier, err := store.Start(ctx); {
	case errors.Is(err, archive.ErrErased):
		return Opened{Refusal: "a session with this id has been erased"}, nil
	case err != nil:
		return Opened{}, err
	case earlier != nil && earlier.FirstRunID != in.Session.FirstRunID:
		return Opened{Refusal: "a session with this id has existed before"}, nil
	case earlier != nil:
		return Opened{Session: *earlier}, nil
	}

	if in.Start.Imported != "" {
		if err := store.CheckImported(ctx, in.Start.Imported); errors.Is(err, archive.ErrUnsound) {
			return Opened{Refusal: err.Error()}, nil
		} else if err != nil {
			return Opened{}, err
		}
	}

	session := in.Session
	session.Imported = in.Start.Imported
	session.Archive, session.Title, session.Fingerprint = a.Archive.ID(), in.Start.Title, in.Start.Fingerprint
	session.IdleLimit, session.LifetimeLimit = a.agent.IdleLimit, a.agent.LifetimeLimit
	// Every activity's input repeats the settings, so only short ones stay inline.
	var err error
	if session.Settings, err = archive.Keep(ctx, store, in.Start.Settings, limits.KiB/4); err != nil {
		return Opened{}, err
	}
	return Opened{Session: session}, store.PutStart(ctx, &session)
}

func (a *hosted) checkStart(in Opening) error {
	if err := signals.ValidateSessionID(in.Session.ID); err != nil {
		return fmt.Errorf("the workflow id must be %q: %w", signals.SessionWorkflowID("<session id>"), err)
	}
	if in.Start.Archive != "" {
		if err := a.Archive.Expect(in.Start.Archive); err != nil {
			return err
		}
	}
	if err := in.Start.Validate(); err != nil {
		return err
	}
	asked, own := in.Start.PermissionMode, a.agent.PermissionMode
	if asked != "" && stricter(asked.Decision(), own.Decision()) != asked.Decision() {
		return fmt.Errorf("permission mode %q is looser than the agent's %q; a session can only tighten it", asked, own)
	}
	for _, tool := range a.agent.Tools {
		for _, name := range tool.Spec().Inputs {
			if _, ok := in.Start.Inputs[name]; !ok {
				return fmt.Errorf("tool %s needs the session input %q", tool.Spec().ID, name)
			}
		}
	}
	return nil
}

// stricter returns the stricter decision, and a denial for what is no decision.
func stricter(a, b agents.Decision) agents.Decision {
	order := []agents.Decision{agents.DecisionDeny, agents.DecisionAsk, agents.DecisionAllow}
	return order[max(0, min(slices.Index(order, a), slices.Index(order, b)))]
}
