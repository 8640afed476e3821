package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// script stands in for a model that follows the instructions, with days of the given length.
func script(day time.Duration) agentstest.Script {
	return func(_ context.Context, request *agents.ModelRequest) agentstest.Reply {
		var c conversation
		for _, message := range request.Messages {
			if text := agents.JoinText(message.Content); message.Role == agents.RoleTool {
				c.results = append(c.results, text)
			} else if message.Role == agents.RoleUser {
				c.told = append(c.told, text)
			}
		}
		if d := (dispute{}); json.Unmarshal([]byte(c.told[0]), &d) == nil {
			return c.handle(d, day)
		}
		return c.dispatch()
	}
}

// A conversation is what the script has been told so far.
type conversation struct {
	told, results []string
	// next is the first call that has no result yet.
	next agentstest.Reply
}

// call returns the result that a call had. The first that has none is the reply, and the rest of the plan counts for nothing.
func (c *conversation) call(toolID, arguments string, values ...any) (result string) {
	if len(c.results) > 0 {
		result, c.results = c.results[0], c.results[1:]
	} else if len(c.next.ToolCalls) == 0 {
		c.next = agentstest.CallTool(toolID, fmt.Sprintf(arguments, values...))
	}
	return result
}

func (c *conversation) say(text string) agentstest.Reply {
	if len(c.next.ToolCalls) > 0 {
		return c.next
	}
	return agentstest.Say("(scripted) " + text)
}

func (c *conversation) dispatch() agentstest.Reply {
	var taken []json.RawMessage
	_ = json.Unmarshal([]byte(c.call("client.take_disputes", "{}")), &taken) // there are none until it has run
	for _, d := range taken {
		c.call(agents.SpawnTool, `{"agent": "handler", "background": true, "task": %q}`, d)
	}
	report := []string{fmt.Sprintf("New disputes: %d.", len(taken))}
	for _, text := range c.told {
		if _, outcome, ok := strings.Cut(text, "(scripted)"); ok {
			report = append(report, outcome)
		}
	}
	return c.say(strings.Join(report, ""))
}

func (c *conversation) handle(d dispute, day time.Duration) agentstest.Reply {
	record := "merchants/" + d.Merchant + ".md"
	write := func(kind string, days float64) (heard string) {
		c.call("client.write_to_merchant", `{"dispute": %q, "merchant": %q, "kind": %q}`, d.ID, d.Merchant, kind)
		return c.call("agents.wait_for_event", `{"names": ["evidence", "withdrawn"], "subject": %q, "timeout_seconds": %g}`, d.ID, days*day.Seconds())
	}
	earlier := strings.Count(c.call("agents.read_memory", `{"path": %q}`, record), "was refunded")
	heard := write("request", 3)
	if strings.HasPrefix(heard, "The wait timed out") {
		heard = write("reminder", 7)
	}
	outcome := "rejected"
	switch {
	case strings.Contains(heard, `"event":"withdrawn"`):
		outcome = "withdrawn"
	case strings.Contains(heard, `"proof":"delivered"`):
	case strings.Contains(heard, `"event":"evidence"`) && c.ask(d, earlier) != "Refund":
	case !strings.HasPrefix(c.refund(d), "The tool was not run"):
		outcome = "refunded"
	}
	line := d.ID + " was " + outcome + "."
	c.call("agents.edit_memory", `{"path": %q, "new_text": %q}`, record, line)
	return c.say(line)
}

func (c *conversation) ask(d dispute, earlier int) string {
	question := fmt.Sprintf("The evidence on %s is unclear. Earlier refunds against %s: %d. What now?", d.ID, d.Merchant, earlier)
	return c.call("agents.ask_user", `{"question": %q, "choices": ["Refund", "Reject"]}`, question)
}

// refund asks again if the answer was lost. The runtime holds that call until it knows that the first did not happen.
func (c *conversation) refund(d dispute) (result string) {
	for result = "The outcome is unknown"; strings.HasPrefix(result, "The outcome is unknown"); {
		if result = c.call("client.refund", `{"dispute": %q}`, d.ID); strings.Contains(strings.Join(c.told, " ")+result, "did happen") {
			return "Refunded."
		}
	}
	return result
}
