package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/hosting"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

func (h *host) openSession(ctx context.Context, in hosting.Opening) (hosting.Opened, error) {
	ctx, stop := h.keepAlive(ctx)
	defer stop()
	in.Session.Subagent = in.Start.Subagent
	if err := h.checkStart(in); err != nil {
		return hosting.Opened{Refusal: err.Error()}, nil
	}
	store := h.Archive.Session(in.Session.ID)
	switch earlier, err := store.Start(ctx); {
	case errors.Is(err, archive.ErrErased):
		return hosting.Opened{Refusal: "a session with this id has been erased"}, nil
	case err != nil:
		return hosting.Opened{}, err
	case earlier != nil && earlier.FirstRunID != in.Session.FirstRunID:
		return hosting.Opened{Refusal: "a session with this id has existed before"}, nil
	case earlier != nil:
		doubts, err := journal.Body[[]journal.Wait]{Hash: in.Start.Doubts}.Load(store.Loader(ctx))
		return hosting.Opened{Session: *earlier, Doubts: doubts}, err
	}
	doubts, err := journal.Body[[]journal.Wait]{Hash: in.Start.Doubts}.Load(store.Loader(ctx))
	if errors.Is(err, archive.ErrUnavailable) || ctx.Err() != nil {
		return hosting.Opened{}, cmp.Or(err, ctx.Err())
	} else if err != nil {
		return hosting.Opened{Refusal: "the archive has no doubts with that hash"}, nil
	}

	if in.Start.Imported != "" {
		if err := store.CheckImported(ctx, in.Start.Imported); errors.Is(err, archive.ErrUnsound) {
			return hosting.Opened{Refusal: err.Error()}, nil
		} else if err != nil {
			return hosting.Opened{}, err
		}
	}

	session := in.Session
	if session.Subagent != nil {
		if refusal, err := h.adopt(ctx, &in.Start, session.Scope); refusal != "" || err != nil {
			return hosting.Opened{Refusal: refusal}, err
		}
	} else {
		root := h.agents[session.Agent]
		session.IdleLimit, session.LifetimeLimit = root.IdleLimit, root.LifetimeLimit
	}
	session.Archive, session.Imported, session.ScreenedFrom = h.Archive.ID(), in.Start.Imported, in.Start.ScreenedFrom
	session.Title, session.Fingerprint = in.Start.Title, in.Start.Fingerprint
	if session.Owner = in.Start.Owner; session.Owner != "" {
		session.OwnerTag = h.Archive.Tags(session.Owner)[0]
	}
	// Every activity's input repeats the settings, so only short ones stay inline.
	if session.Settings, err = archive.Keep(ctx, store, in.Start.Settings, limits.KiB/4); err != nil {
		return hosting.Opened{}, err
	}
	return hosting.Opened{Session: session, Doubts: doubts}, store.PutStart(ctx, &session)
}

func (h *host) checkStart(in hosting.Opening) (err error) {
	scope := in.Session.Scope
	if err := valid.SessionID(scope.ID); err != nil {
		return fmt.Errorf("the workflow id must be %q: %w", signals.SessionWorkflowID("<session id>"), err)
	}
	if isChild := signals.RootOf(scope.ID) != scope.ID; isChild != (scope.Subagent != nil) {
		return errors.New("only a subagent's id ends in a tilde and 16 hexadecimal digits")
	}
	if in.Start.Archive != "" {
		if err := h.Archive.Expect(in.Start.Archive); err != nil {
			return err
		}
	}
	if err := valid.Start(in.Start); err != nil {
		return err
	}
	m := &member{host: h, scope: scope, settings: in.Start.Settings}
	if m.agent, m.line, err = h.agentOf(scope); err != nil {
		return err
	}
	if err := m.checkThreshold(); err != nil || scope.Subagent != nil {
		return err
	}
	asked, own := in.Start.PermissionMode, m.agent.PermissionMode
	if asked != "" && asked.Decision().Stricter(own.Decision()) != asked.Decision() {
		return fmt.Errorf("permission mode %q is looser than the agent's %q; a session can only tighten it", asked, own)
	}
	return m.checkInputs()
}

func (m *member) checkInputs() (err error) {
	need := func(who string, names []string) {
		if name := m.lacks(names); name != "" && err == nil {
			err = fmt.Errorf("%s needs the session input %q", who, name)
		}
	}
	for _, agent := range hosting.Tree(&m.agent) {
		for _, tool := range agent.Tools {
			need("tool "+tool.Spec().ID, tool.Spec().Inputs)
		}
		for _, hook := range slices.Concat(agent.Guardrails, agent.Hooks) {
			need("hook "+hook.Name, hook.Inputs)
		}
	}
	return err
}
