package mcptools

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// ToolOptions are what you know of one of a server's tools.
type ToolOptions struct {
	// ReadOnly and Idempotent are your own word, and count as they do in
	// [agents.ToolOptions]. If either is set, neither of the server's hints counts.
	ReadOnly   *bool
	Idempotent *bool
	// Private, RetryFor and BusinessKey are as in [agents.ToolOptions].
	Private     bool
	RetryFor    time.Duration
	BusinessKey []string
	// Reconcile names a read-only tool of the same server, which may be a
	// disabled one, that settles this tool's doubts. It is called with the call's
	// [CallKeyMeta] and those of its arguments that it takes, and must answer
	// with a JSON object that has a boolean "happened". If that is true, the
	// whole answer becomes the call's result.
	Reconcile string
}

// configure applies the settings. One that cannot be applied costs all the
// tools, since it is not known which of them it was meant to guard.
func (s *Server) configure(tools []*tool) error {
	var configured []*tool
	names := slices.Sorted(maps.Keys(s.opts.Tools))
	refuse := func(name string, err error) error {
		return unusable(agents.SourceInvalidCatalog, "the settings for the tool %.200q: %v", name, err)
	}
	for _, name := range names {
		t := named(tools, name)
		if t == nil {
			return refuse(name, errors.New("the server has no such tool, or none that can be used"))
		} else if slices.Contains(configured, t) {
			return refuse(name, errors.New("they are given twice, in different spellings"))
		}
		t.apply(s.opts.Tools[name])
		if err := t.spec.Validate(); err != nil {
			return refuse(name, errors.Unwrap(err))
		}
		configured = append(configured, t)
	}
	// Only now is it known which tools are read-only.
	for i, name := range names {
		if finder := s.opts.Tools[name].Reconcile; finder != "" {
			if err := configured[i].reconcileWith(tools, finder); err != nil {
				return refuse(name, err)
			}
		}
	}
	return nil
}

func (t *tool) apply(opts ToolOptions) {
	t.spec.Private, t.spec.RetryFor, t.spec.BusinessKey = opts.Private, opts.RetryFor, opts.BusinessKey
	if opts.ReadOnly != nil {
		t.readOnly = *opts.ReadOnly
	}
	readOnly, idempotent := *cmp.Or(opts.ReadOnly, new(false)), *cmp.Or(opts.Idempotent, new(false))
	// Hints that count for nothing stay, for approvers to see.
	if readOnly || idempotent || (!t.spec.Unverified && cmp.Or(opts.ReadOnly, opts.Idempotent) != nil) {
		hints := &t.spec.Annotations
		hints.ReadOnly, hints.Idempotent, hints.Destructive = readOnly, idempotent, hints.Destructive && !readOnly
		t.spec.Unverified = false
	}
}
