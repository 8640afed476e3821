package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/signals"
)

// OpenSession holds a start to its agent, and stores it.
func (h *Host) OpenSession(ctx context.Context, in session.Opening) (session.Opened, error) {
	in.Session.Subagent = in.Start.Subagent
	if err := h.checkStart(in); err != nil {
		return session.Opened{Refusal: err.Error()}, nil //nolint:nilerr // a retry would not mend it
	}
	store := h.Archive.Session(in.Session.ID)
	switch earlier, err := store.Start(ctx); {
	case errors.Is(err, archive.ErrErased):
		return session.Opened{Refusal: "a session with this id has been erased"}, nil
	case err != nil:
		return session.Opened{}, err
	case earlier != nil && earlier.FirstRunID != in.Session.FirstRunID:
		return session.Opened{Refusal: "a session with this id has existed before"}, nil
	case earlier != nil:
		doubts, err := journal.Body[[]journal.Wait]{Hash: in.Start.Doubts}.Load(store.Loader(ctx))
		return session.Opened{Session: *earlier, Doubts: doubts}, err
	}
	doubts, err := journal.Body[[]journal.Wait]{Hash: in.Start.Doubts}.Load(store.Loader(ctx))
	if errors.Is(err, archive.ErrUnavailable) || ctx.Err() != nil {
		return session.Opened{}, cmp.Or(err, ctx.Err())
	} else if err != nil {
		return session.Opened{Refusal: "the archive has no doubts with that hash"}, nil //nolint:nilerr // a retry would not mend it
	}

	if in.Start.Imported != "" {
		if err := store.CheckImported(ctx, in.Start.Imported); errors.Is(err, archive.ErrUnsound) {
			return session.Opened{Refusal: err.Error()}, nil
		} else if err != nil {
			return session.Opened{}, err
		}
	}

	opened := in.Session
	if opened.Subagent != nil {
		if refusal, err := h.adopt(ctx, &in.Start, opened.Scope); refusal != "" || err != nil {
			return session.Opened{Refusal: refusal}, err
		}
	} else {
		root := h.agents[opened.Agent]
		opened.IdleLimit, opened.LifetimeLimit = root.IdleLimit, root.LifetimeLimit
	}
	opened.Archive, opened.Imported, opened.ScreenedFrom = h.Archive.ID(), in.Start.Imported, in.Start.ScreenedFrom
	opened.Title, opened.ForkOf, opened.Fingerprint = in.Start.Title, in.Start.ForkOf, in.Start.Fingerprint
	if opened.Owner, opened.SignedIn = in.Start.Owner, in.Start.SignedIn; opened.Owner != "" {
		opened.OwnerTag = h.Archive.Tags(opened.Owner)[0]
	}
	// Every activity's input repeats the settings, so only short ones stay inline.
	if opened.Settings, err = archive.Keep(ctx, store, in.Start.Settings, limits.KiB/4); err != nil {
		return session.Opened{}, err
	}
	return session.Opened{Session: opened, Doubts: doubts}, store.PutStart(ctx, &opened)
}

func (h *Host) checkStart(in session.Opening) (err error) {
	scope := in.Session.Scope
	if err := valid.NewSessionID(scope.ID); err != nil {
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
	if err := cmp.Or(m.checkThreshold(), m.checkPrices()); err != nil || scope.Subagent != nil {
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
	for _, agent := range Tree(&m.agent) {
		for _, tool := range agent.Tools {
			need("tool "+tool.Spec().ID, tool.Spec().Inputs)
		}
		for _, hook := range slices.Concat(agent.Guardrails, agent.Hooks) {
			need("hook "+hook.Name, hook.Inputs)
		}
	}
	return err
}

// adopt gives a subagent's start what it has from its parent opened.
func (h *Host) adopt(ctx context.Context, start *signals.Start, scope journal.Scope) (refusal string, _ error) {
	sub := start.Subagent
	parent, err := h.Archive.Session(sub.Parent).Start(ctx)
	if err != nil {
		return "", err
	}
	if parent == nil || scope.ID != journal.SubagentID(sub.Parent, sub.Call) || len(sub.Path) != len(parent.Path())+1 {
		return "a subagent is started only by its parent's turn", nil
	}
	m, err := h.member(ctx, parent.Scope)
	if err != nil {
		return "", err
	}
	start.Owner, start.SignedIn = parent.Owner, parent.SignedIn
	start.Settings = signals.Settings{PermissionMode: m.settings.PermissionMode, Inputs: m.settings.Inputs}
	if own := subagentOf(&m.agent, scope.Member()); own != nil && own.Model == nil {
		if start.Model = m.settings.Model; own.ReasoningEffort == "" {
			start.ReasoningEffort = m.settings.ReasoningEffort
		}
	}
	return "", nil
}
