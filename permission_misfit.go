package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/base/names"
)

// Misfit reports a rule that cannot work as it is written, and that may have been meant to stop calls of a tool. It is for the
// tools that [Agent.Validate] cannot know, such as an MCP server's. Listed holds all that the tool's source offers. Such calls are asked about.
func (p *PermissionPolicy) Misfit(tool ToolSpec, listed []ToolSpec) error {
	for i, rule := range p.Rules {
		var err error
		if rule.names(tool.ID) {
			others := slices.DeleteFunc(slices.Clone(listed), func(t ToolSpec) bool { return t.ID == tool.ID || !rule.names(t.ID) })
			if err = rule.misfit(append([]ToolSpec{tool}, others...)); err == nil && len(rule.When) == 0 {
				break
			}
		}
		for _, glob := range rule.Tools {
			if rule.Decision != DecisionAllow || len(rule.conditions()) > 0 {
				err = cmp.Or(err, p.misses(glob, tool.ID, listed))
			}
		}
		if err != nil {
			return fmt.Errorf("permission rule %d: %w", i+1, err)
		}
	}
	return p.gap(tool)
}

// misses reports a glob that matches nothing of a source, and that may have been meant for one of its tools.
func (p *PermissionPolicy) misses(glob, toolID string, listed []ToolSpec) error {
	var ids []string
	for _, tool := range listed {
		ids = append(ids, tool.ID)
	}
	namespace, name, _ := strings.Cut(toolID, ".")
	wantedSpace, wantedName, _ := strings.Cut(glob, ".")
	if len(ids) == 0 || !globMatches(wantedSpace, namespace) || slices.ContainsFunc(slices.Concat(ids, p.ClientTools), func(id string) bool { return globMatches(glob, id) }) {
		return nil
	}
	isAlike := names.Distance(strings.ToLower(strings.Trim(wantedName, "*")), strings.ToLower(name)) <= 2
	hasOwnRule := slices.ContainsFunc(p.Rules, func(r PermissionRule) bool { return slices.Contains(r.Tools, toolID) })
	// One for any namespace may be meant for another source.
	if isAlike || (wantedSpace == namespace && (!hasOwnRule || (!isGlob(glob) && names.Nearest(glob, ids) == toolID))) {
		return fmt.Errorf("%q names no tool that %s offers%s", glob, namespace, nearest(glob, ids))
	}
	return nil
}
