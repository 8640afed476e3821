package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/cluster"
	"github.com/perdure-run/agents/cmd/perdure/internal/describe"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/internal/step"
)

type checkFlags struct {
	tool, arguments, subagent string
	offline                   bool
}

func (a *app) checkCommand() *cobra.Command {
	f := &checkFlags{}
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Check agent files, and explain which rule decides a call",
		Long: `Load agent files as a worker would, list the tools of their MCP servers, and hold
the permission rules to those. With --call, say what the permissions make of one
call. No tool is run, and no model is asked.`,
		Example: `  perdure check refunds.yaml
  perdure check refunds.yaml --call shop.refund --arguments '{"euros": 250}'`,
		Args: func(_ *cobra.Command, files []string) error {
			switch {
			case len(files) == 0:
				return errors.New("missing FILE")
			case f.tool == "" && f.arguments+f.subagent != "":
				return errors.New("--arguments and --subagent need --call")
			case f.tool != "" && len(files) > 1:
				return errors.New("--call takes one FILE")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, files []string) error { return a.check(cmd.Context(), files, f) },
	}
	cmd.Flags().Var(nonBlank{&f.tool}, "call", "explain a call of the tool with this `id`")
	cmd.Flags().Var(nonBlank{&f.arguments}, "arguments", "the call's arguments, as a `JSON` object; - reads it from standard input")
	cmd.Flags().Var(nonBlank{&f.subagent}, "subagent", "the `name` of the subagent that calls, or several joined by /")
	cmd.Flags().BoolVar(&f.offline, "offline", false, "neither start nor contact MCP servers, which leaves their tools and arguments unchecked")
	return cmd
}

func (a *app) check(ctx context.Context, files []string, f *checkFlags) error {
	arguments, err := a.editedArguments(ctx, f.arguments)
	if err != nil {
		return err
	}
	loaded, err := (&hostFlags{files: files}).load()
	if err != nil {
		return err
	}
	var mistakes []error
	for i, agent := range loaded {
		var listed catalogues
		var found []error
		if !f.offline {
			listed, found = listSources(ctx, agent)
			found = append(found, listed.misfits(agent)...)
		}
		for _, s := range agent.Schedules {
			if err := schedule.Check(s, time.Now()); err != nil {
				found = append(found, errors.New(limits.Reason(err)))
			}
		}
		for _, mistake := range found {
			mistakes = append(mistakes, fmt.Errorf("%s: %s", files[i], mistake.Error()))
		}
		if f.tool != "" {
			mistakes = append(mistakes, a.explainCall(agent, listed, f, arguments))
		} else if len(found) == 0 {
			a.reportValid(files[i], agent, f.offline)
		}
	}
	return errors.Join(mistakes...)
}

func (a *app) reportValid(file string, agent *agents.Agent, offline bool) {
	switch {
	case a.json:
		writeJSON(a.out, map[string]string{"type": "valid", "file": file, "agent": nameOf(agent)})
	case offline:
		a.out.linef("%s: agent %s is valid, as far as can be told without its MCP servers", file, nameOf(agent))
	default:
		a.out.linef("%s: agent %s is valid", file, nameOf(agent))
	}
}

// catalogues holds the tools of each source that could be listed.
type catalogues [][]agents.ToolSpec

func listSources(ctx context.Context, root *agents.Agent) (listed catalogues, failures []error) {
	for _, agent := range step.Tree(root) {
		for _, source := range agent.ToolSources {
			tools, err := cluster.ListOnce(ctx, source)
			if err != nil {
				failures = append(failures, fmt.Errorf("the tools of %s cannot be listed, so no rule was held to them (--offline leaves that out): %w", source.Name(), err))
			}
			var specs []agents.ToolSpec
			for _, tool := range tools {
				specs = append(specs, tool.Spec())
			}
			listed = append(listed, specs)
		}
	}
	return listed, failures
}

func (c catalogues) misfits(root *agents.Agent) (found []error) {
	for _, mandate := range root.Mandates {
		var misfit error
		for _, specs := range c {
			for _, spec := range specs {
				misfit = cmp.Or(misfit, mandate.Misfit(spec, specs))
			}
		}
		if misfit != nil {
			found = append(found, fmt.Errorf("the mandate %q: %w", mandate.Title(), misfit))
		}
	}
	for _, agent := range step.Tree(root) {
		for _, specs := range c {
			for i := 0; agent.Permissions != nil && i < len(specs); i++ {
				if misfit := agent.Permissions.Misfit(specs[i], specs); misfit != nil && !slices.ContainsFunc(found, func(e error) bool { return e.Error() == misfit.Error() }) {
					found = append(found, misfit)
				}
			}
		}
	}
	return found
}

// sample returns the call as a worker would judge it, or why the model would be turned down before any rule is read.
func (c catalogues) sample(toolID string, arguments json.RawMessage) (step.Question, error) {
	call := step.Question{Tool: agents.ToolSpec{ID: toolID}, Arguments: arguments, Least: agents.DecisionAllow}
	var ids []string
	for _, specs := range c {
		for _, spec := range specs {
			if ids = append(ids, spec.ID); spec.ID != toolID {
				continue
			}
			if err := schema.Check(spec.InputSchema, arguments); err != nil {
				return call, fmt.Errorf("the call would not run, as its arguments do not fit the tool's schema: %w", err)
			}
			call.Tool, call.Listed = spec, specs
			return call, nil
		}
	}
	if namespace, _, _ := strings.Cut(toolID, "."); len(ids) > 0 && !slices.Contains([]string{"agents", "client", "skills"}, namespace) {
		return call, fmt.Errorf("the agent has no tool %q; the nearest is %q", toolID, names.Nearest(toolID, ids))
	}
	return call, nil
}

func (a *app) explainCall(agent *agents.Agent, listed catalogues, f *checkFlags, arguments json.RawMessage) error {
	line, missing := step.LineageOf(agent, strings.FieldsFunc(f.subagent, func(r rune) bool { return r == '/' }))
	if line == nil {
		return fmt.Errorf("the agent has no subagent %q there", missing)
	}
	call, err := listed.sample(f.tool, json.RawMessage(cmp.Or(string(arguments), "{}")))
	if err != nil {
		return err
	}
	verdict := line.Decide(call)
	if verdict.Decision != agents.DecisionAsk {
		verdict.Terms = nil
	}
	if a.json {
		writeJSON(a.out, struct {
			Type     string                 `json:"type"`
			Tool     string                 `json:"tool"`
			Decision agents.Decision        `json:"decision"`
			Reason   string                 `json:"reason"`
			Terms    []agents.ApprovalTerms `json:"terms,omitempty"`
		}{"ruling", f.tool, verdict.Decision, verdict.Reason, verdict.Terms})
		return nil
	}
	a.out.linef("Decision:  %s", verdict.Decision)
	a.out.linef("Why:       %s", verdict.Reason)
	for _, terms := range verdict.Terms {
		a.out.linef("Needs:     %s", describe.Terms(terms))
	}
	return nil
}
