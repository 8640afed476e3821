package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/core/limits"
)

// builtinTimeout is short, since a doubt about such a call is settled only once that has passed.
const builtinTimeout = time.Minute

// builtinTools returns those that the session may use. One that the turn carries out itself has no code.
func (m *member) builtinTools() (box toolbox) {
	for _, family := range m.agent.BuiltinTools {
		for _, spec := range family.Specs() {
			writes := !spec.Annotations.ReadOnly
			if (family == agents.BuiltinBackgroundTasks && !m.maySpawn()) || (family == agents.BuiltinMemory && writes && m.agent.MemoryPolicy.ReadOnly) {
				continue
			}
			spec.Timeout, spec.RetryFor = builtinTimeout, limits.OutageLimit
			if family == agents.BuiltinMemory && writes {
				spec.BusinessKey, spec.Reconcile = []string{"path"}, m.reconcileMemory
			} else if spec.ID == builtin.Schedule {
				spec.Reconcile = m.reconcileSchedule
			}
			box = append(box, tool{Tool: m.codeOf(spec.ID), spec: spec})
		}
	}
	return box
}

func (m *member) codeOf(toolID string) agents.Tool {
	switch toolID {
	case builtin.ListMemory:
		return builtinCode(m.listMemory)
	case builtin.ReadMemory:
		return builtinCode(m.readMemory)
	case builtin.SearchMemory:
		return builtinCode(m.searchMemory)
	case builtin.WriteMemory:
		return builtinCode(m.writeMemory)
	case builtin.EditMemory:
		return builtinCode(m.editMemory)
	case builtin.DeleteMemory:
		return builtinCode(m.deleteMemory)
	case builtin.Schedule:
		return builtinCode(m.schedule)
	case builtin.ListSchedules:
		return builtinCode(m.listSchedules)
	case builtin.Unschedule:
		return builtinCode(m.unschedule)
	}
	return nil
}

// refusals are the errors that say that nothing was done, and why.
var refusals = []error{agents.ErrInvalidArgument, agents.ErrFileNotFound, agents.ErrVersionConflict, agents.ErrScheduleNotFound, agents.ErrUnsupported}

// builtinCode takes any other error for an outage of the archive or of Temporal, through which the call is tried again.
func builtinCode[In any](run func(context.Context, In) (string, error)) agents.Tool {
	return agents.NewTool("", "", func(ctx context.Context, in In) (string, error) {
		text, err := run(ctx, in)
		if slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }) {
			return "", &agents.ToolError{Message: "Nothing was done: " + limits.Reason(err) + ".", NotRun: true}
		} else if err != nil {
			return "", fmt.Errorf("%w: %w", agents.ErrOutcomeUnknown, err)
		}
		return text, nil
	}, &agents.ToolOptions{InputSchema: json.RawMessage("{}")})
}

// barred says why the session can never make a call of a built-in tool, so that nobody is asked to allow it.
func (m *member) barred(toolID string) string {
	if toolID == builtin.Schedule && m.scope.Scheduled {
		return "a turn that a schedule began cannot make schedules."
	}
	return ""
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", agents.ErrInvalidArgument, fmt.Errorf(format, args...))
}
