package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/internal/store/archive"
)

// listTimeout is for a source that sets itself no limit.
const listTimeout = 2 * time.Minute

// A listing is what a tool source answered.
type listing struct {
	tools  []agents.Tool
	fault  *agents.SourceError
	signIn []agents.SignInSource
}

func (m *member) list(ctx context.Context, source agents.ToolSource, turn int) listing {
	ctx, cancel := context.WithTimeout(m.calling(ctx, m.call(turn, "", nil)), listTimeout)
	defer cancel()
	tools, err := guard(ctx, m.host, func() ([]agents.Tool, error) {
		tools, err := source.Tools(ctx)
		return tools, cmp.Or(err, checkCatalogue(source.Name(), tools))
	})
	if err == nil {
		return listing{tools: tools}
	}
	l := listing{fault: &agents.SourceError{Reason: agents.SourceRequestFailed, Message: err.Error()}}
	if known, ok := errors.AsType[*agents.SourceError](err); ok {
		l.fault = known
	} else if signIn, ok := errors.AsType[*agents.SignInError](err); ok {
		l.fault.Reason, l.signIn = agents.SourceCredentialUnavailable, signIn.Sources
	} else if ctx.Err() != nil {
		l.fault.Reason = agents.SourceTimeout
	}
	return l
}

// toolsFor returns the tools that could have an id, with the listing of the source that it names, if any.
func (m *member) toolsFor(ctx context.Context, toolID string, turn int) (tools toolbox, listed listing) {
	for _, source := range m.agent.ToolSources {
		if strings.HasPrefix(toolID, source.Name()+".") {
			listed = m.list(ctx, source, turn)
		}
	}
	tools = m.ownTools()
	tools.addListed(listed.tools)
	return tools, listed
}

func checkCatalogue(namespace string, tools []agents.Tool) error {
	seen := map[string]bool{}
	for _, t := range tools {
		spec := t.Spec()
		err := spec.Validate()
		if err == nil && (seen[spec.ID] || !strings.HasPrefix(spec.ID, namespace+".")) {
			err = fmt.Errorf("tool %q is listed twice, or is outside the source's namespace", spec.ID)
		}
		if seen[spec.ID] = true; err != nil {
			return &agents.SourceError{Reason: agents.SourceInvalidCatalog, Message: err.Error()}
		}
	}
	return nil
}

// gatherTools fills the step's toolbox. A sign-in, or news of a source, must be journalled first.
func (s *modelStep) gatherTools(ctx context.Context) (*turn.ModelResult, error) {
	listings := make([]listing, len(s.agent.ToolSources))
	var asking sync.WaitGroup
	for i, source := range s.agent.ToolSources {
		asking.Go(func() { listings[i] = s.list(ctx, source, s.Turn) })
	}
	asking.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	s.tools = s.ownTools()
	var signIn []agents.SignInSource
	for _, l := range listings {
		s.tools.addListed(l.tools)
		signIn = append(signIn, l.signIn...)
	}
	s.tools.offer(true, s.transcript.ClientTools...)
	signIn = slices.DeleteFunc(signIn, func(source agents.SignInSource) bool { return slices.Contains(s.Memory.Declined, source.ID) })
	if len(signIn) > 0 && !s.SignedIn {
		prompt, err := s.signInPrompt(ctx, signIn, agents.ToolSpec{})
		return &turn.ModelResult{End: turn.ModelWaits, SignIn: prompt}, err
	} else if !s.Briefed && s.brief(ctx, listings) {
		return prepared(), nil
	}
	return nil, nil
}

// brief tells the developer and the model of each source that went away or returned, and reports whether any did.
func (s *modelStep) brief(ctx context.Context, listings []listing) bool {
	var down []string
	for i, l := range listings {
		name := s.agent.ToolSources[i].Name()
		switch was := slices.Contains(s.Memory.Down, name); {
		case l.fault != nil && !was:
			s.host.runtime.Logger(ctx).Warn("A source of tools cannot be used.", "source", name, "session", s.Scope.ID, "reason", l.fault.Reason, "error", s.host.Loggable(l.fault))
			s.notice(agents.LevelWarning, name, fmt.Sprintf("The tools of %s cannot be used: %s", name, l.fault.Message), "reason", string(l.fault.Reason))
			s.briefs = append(s.briefs, agents.Context{Source: name, Text: fmt.Sprintf(
				"The tools of %q are unavailable for now (%s). Do not make up what they would have returned.", name, l.fault.Reason)})
		case l.fault == nil && was:
			s.briefs = append(s.briefs, agents.Context{Source: name, Text: fmt.Sprintf("The tools of %q are available again.", name)})
		}
		if l.fault != nil {
			down = append(down, name)
		}
	}
	if len(s.briefs) > 0 {
		s.record(journal.Fact{Sources: &journal.Sources{Down: down}})
	}
	return len(s.briefs) > 0
}

func (m *member) signInPrompt(ctx context.Context, wanted []agents.SignInSource, tool agents.ToolSpec) (_ *journal.Prompt, err error) {
	prompt := &journal.Prompt{Kind: journal.SignIn, Terms: agents.ApprovalTerms{Timeout: m.agent.Approvals.Timeout}, Notify: len(m.agent.Notifiers) > 0}
	var names []string
	for _, source := range wanted {
		source.ID = limits.Clip(source.ID, 128)
		source.Name, source.Mode = limits.Clip(cmp.Or(source.Name, source.ID), 128), cmp.Or(source.Mode, agents.SignInConnect)
		if len(names) < limits.SignInSources && !slices.ContainsFunc(prompt.Sources, func(s agents.SignInSource) bool { return s.ID == source.ID }) {
			prompt.Sources, names = append(prompt.Sources, source), append(names, source.Name)
		}
	}
	prompt.Title = limits.Clip("Sign in to "+strings.Join(names, ", "), titleBytes)
	prompt.Question, err = archive.Keep(ctx, m.store, journal.Question{Agent: m.scope.Member(), Tool: tool}, limits.KiB/4)
	return prompt, err
}
