package journal

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// An Order is a call of a built-in tool that the turn carries out itself, with no worker. It has one of Wait, Steer and Cancel.
type Order struct {
	Wait *Prompt `json:"wait,omitempty"`
	// The wait ends after For, or else at Until, which may be at most Limit away. With neither it has no time.
	For   *time.Duration `json:"for,omitempty"`
	Until time.Time      `json:"until,omitzero"`
	Limit time.Duration  `json:"limit,omitempty"`
	// Names are those of events or tasks, and Subject is an event's.
	Names   []string `json:"names,omitempty"`
	Subject string   `json:"subject,omitempty"`

	Steer  Body[agents.Message] `json:"steer,omitzero"`
	Cancel bool                 `json:"cancel,omitempty"`
}

// Tasks returns the calls to subagents that have had their receipt, and whose result is still to come.
func (v *View) Tasks() []OpenCall {
	return slices.DeleteFunc(slices.Clone(v.Open), func(c OpenCall) bool { return !c.Detached })
}

// AwaitsCalls reports whether the model must wait for a result before it is called again.
func (v *View) AwaitsCalls() bool {
	return slices.ContainsFunc(v.Open, func(c OpenCall) bool { return !c.Detached })
}

// taskContent returns what tells of a task's result.
func taskContent(callID string, output agents.ToolOutput) []agents.Block {
	return append(agents.Text("[The background task "+callID+" has ended. Its result follows.]").Content, ModelContent(output)...)
}
