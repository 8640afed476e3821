package agents

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-run/agents/internal/names"
)

// DefaultName is the name of an agent that sets none.
const DefaultName = "agent"

// An Agent is a model with instructions and tools. It is a plain value: a copy
// with another Model leaves the original as it was.
type Agent struct {
	// Name is what clients start the agent by. Empty means [DefaultName].
	Name        string
	Description string
	// Model is required.
	Model        Model
	Instructions string
	Tools        []Tool

	// ReasoningEffort is passed to the provider as it is. Empty sends none.
	ReasoningEffort string
	// Temperature is between 0 and 2. Nil sends none.
	Temperature *float64
	// MaxOutputTokens caps each reply. Zero leaves it to the provider.
	MaxOutputTokens int
	// MaxIterations caps the model calls of a turn. Zero means no cap. A
	// message that joins the turn is given a model call even past the cap.
	MaxIterations int
	// ContextTurns is how many turns the model is shown, the current one
	// included. Zero means all of them. The history keeps every turn.
	ContextTurns int
	// ModelTimeout bounds one model call. Zero means 30 minutes.
	ModelTimeout time.Duration

	// PermissionMode applies to every tool call. Empty means [PermissionAuto].
	PermissionMode PermissionMode
	// Permissions decides call by call. It needs [PermissionAuto].
	Permissions *PermissionPolicy
	// ApprovalTimeout is how long an approval stays open. Zero means for ever.
	ApprovalTimeout time.Duration
	// ToolErrors says what becomes of a tool's error or panic, a [ToolError]
	// aside. Empty means [HideToolErrors].
	ToolErrors ToolErrorMode

	// IdleLimit ends a session that had no turn, or only waited for answers,
	// for this long. Zero means never.
	IdleLimit time.Duration
	// LifetimeLimit ends a session this long after its start. Zero means never.
	LifetimeLimit time.Duration
}

// ToolErrorMode says what becomes of an error that a tool did not mean for the model.
type ToolErrorMode string

// The tool error modes.
const (
	HideToolErrors  ToolErrorMode = "hide"  // the model is told only that the call failed
	ShowToolErrors  ToolErrorMode = "show"  // the model reads the error's text
	RaiseToolErrors ToolErrorMode = "raise" // the turn fails with [CodeToolRaised]
)

// Validate reports every mistake in the agent's configuration, as an
// [ErrInvalidArgument]. A worker calls it before it hosts the agent.
func (a *Agent) Validate() error {
	name := cmp.Or(a.Name, DefaultName)
	mistakes := []error{names.CheckAgent(name)}
	require := func(ok bool, format string, args ...any) {
		if !ok {
			mistakes = append(mistakes, fmt.Errorf(format, args...))
		}
	}
	require(a.Model != nil, "it needs a model")
	if t := a.Temperature; t != nil {
		require(*t >= 0 && *t <= 2, "temperature %v is not between 0 and 2", *t)
	}
	require(min(a.MaxIterations, a.MaxOutputTokens, a.ContextTurns) >= 0, "MaxIterations, MaxOutputTokens and ContextTurns cannot be negative")
	require(min(a.ModelTimeout, a.ApprovalTimeout, a.IdleLimit, a.LifetimeLimit) >= 0, "a timeout or limit cannot be negative")
	switch a.ToolErrors {
	case "", HideToolErrors, ShowToolErrors, RaiseToolErrors:
	default:
		require(false, "tool error mode %q is not hide, show or raise", a.ToolErrors)
	}

	require(a.PermissionMode.Decision() != "", "permission mode %q is not auto, ask or deny", a.PermissionMode)
	if a.Permissions != nil {
		require(a.PermissionMode != PermissionAsk && a.PermissionMode != PermissionDeny,
			"permission mode %q cannot be combined with a policy: make it the policy's default", a.PermissionMode)
		mistakes = append(mistakes, a.Permissions.validate())
	}

	seen := map[string]bool{}
	for i, tool := range a.Tools {
		if tool == nil {
			require(false, "tool %d is nil", i+1)
			continue
		}
		id := tool.Spec().ID
		require(!seen[id], "two tools have the id %q", id)
		seen[id] = true
		mistakes = append(mistakes, validateTool(tool))
	}

	if err := errors.Join(mistakes...); err != nil {
		return fmt.Errorf("%w: agent %q: %w", ErrInvalidArgument, name, err)
	}
	return nil
}
