package gateway

import (
	"reflect"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/agui"
	"github.com/perdure-run/agents/gateway/internal/openapi"
)

// describe writes the OpenAPI document of the routes.
func describe(routes []route) ([]byte, error) {
	d := openapi.New("Perdure", "1", "Sessions of durable agents: their turns, events and callbacks. "+
		"A later release may add fields, and variants with a new `type`.", reflect.TypeFor[problem]())
	openapi.Union[agents.Record](d,
		&agents.Running{}, &agents.Blocked{}, &agents.Completed{}, &agents.Interrupted{}, &agents.Failed{}, &agents.UnknownOutcome{})
	openapi.Union[agents.Entry](d,
		&agents.MessageEntry{}, &agents.ContextMessage{}, &agents.ReasoningEntry{}, &agents.ToolCallEntry{},
		&agents.ToolResultEntry{}, &agents.CheckpointEntry{}, &agents.SnapshotEntry{}, &agents.SubagentEntry{Entry: &agents.MessageEntry{}})
	openapi.Union[agents.Event](d,
		&agents.TurnStarted{}, &agents.TurnUpdated{}, &agents.TurnEnded{}, &agents.EntryAdded{}, &agents.EntryCompleted{},
		&agents.TextDelta{}, &agents.CallbackOpened{}, &agents.CallbackUpdated{}, &agents.CallbackResolved{},
		&agents.WaitStarted{}, &agents.WaitEnded{}, &agents.SessionUpdated{}, &agents.Notice{}, &agents.UnknownEvent{})
	openapi.Foreign[agui.Input](d, "A RunAgentInput of AG-UI "+agui.Version+".")
	openapi.Foreign[agui.Event](d, "An event of AG-UI "+agui.Version+".")
	for _, r := range routes {
		method, path, _ := strings.Cut(strings.TrimSuffix(r.pattern, "{$}"), " ")
		d.Add(method, path, openapi.Operation{
			ID: r.id, Summary: r.summary, Description: "For " + r.access.who + ".", Public: r.access.public,
			Parameters: r.takes, Body: r.body, Replies: r.replies,
		})
	}
	return d.JSON()
}

func (c *call) sendOpenAPI() error {
	c.w.Header().Set("Content-Type", jsonType)
	_ = c.send(c.openAPI) // a failure means that the caller has gone
	return nil
}
