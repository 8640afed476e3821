package reviewer

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

const help = `I am a scripted stand-in for a model, and I can do two things: review an alert ("Review alert 4711.") ` +
	`and give the id of the case that I opened ("What is the case id?"). Set MISTRAL_API_KEY to talk to a real model.`

var (
	reviewAsked  = regexp.MustCompile(`(?is)\b(?:review|check|examine|investigate)\b.*?\b(\d+)\b`)
	alertNamed   = regexp.MustCompile(`(?i)\balert\W*(\d+)\b`)
	caseIDAsked  = regexp.MustCompile(`(?is)\bcase\b.*\b(id|number)\b|\b(id|number|which)\b.*\bcase\b`)
	refundAsked  = regexp.MustCompile(`(?i)\brefund\b`)
	caseID       = regexp.MustCompile(`\bCASE-\d+`)
	outcomeDoubt = regexp.MustCompile(`(?i)outcome\b.{0,20}\bunknown|unknown (outcome|whether)|\bmay (or may not )?have\b`)
)

// Script plays the reviewer's model. It knows no alert and keeps no state:
// each reply is worked out from the conversation that it is sent.
func Script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	mayRefund := slices.ContainsFunc(req.Tools, func(t agents.ModelTool) bool { return t.ID == refundID })
	reply := answer(req.Messages, mayRefund)
	reply.Usage = estimateUsage(req, reply)
	reply.Chunks, reply.Text = strings.SplitAfter(reply.Text, " "), ""
	return reply
}

// answer acts on the latest request that it understands among those not yet
// answered, so that a remark in the middle of a review does not derail it.
func answer(messages []agents.ModelMessage, mayRefund bool) agentstest.Reply {
	for i, m := range slices.Backward(messages) {
		if m.Role == agents.RoleAssistant && len(m.ToolCalls) == 0 {
			break
		}
		text := agents.JoinText(m.Content)
		if m.Role != agents.RoleUser || strings.HasPrefix(text, findingPrefix) {
			continue
		}
		named, asked := alertNamed.FindStringSubmatch(text), reviewAsked.FindStringSubmatch(text)
		switch {
		case asked == nil && caseIDAsked.MatchString(text):
			return agentstest.Say(latestCase(messages))
		case named != nil && mayRefund && refundAsked.MatchString(text):
			return refund(named[1], messages[i:])
		case named != nil:
			return review(named[1], messages[i:])
		case asked != nil:
			return review(asked[1], messages[i:])
		}
	}
	return agentstest.Say(help)
}

// readAlert returns the alert, or else the reply that asks for it or says why it cannot be had.
func readAlert(id string, since []agents.ModelMessage, so string) (a *alert, _ agentstest.Reply) {
	read := lastResult(since, getAlertID)
	if read == nil {
		return nil, call(getAlertID, alertArguments{AlertID: id})
	}
	text := agents.JoinText(read.Content)
	if read.IsError || json.Unmarshal([]byte(text), &a) != nil || a == nil {
		return nil, agentstest.Say(fmt.Sprintf("I could not read alert %s, so %s. %s", id, so, text))
	}
	return a, agentstest.Reply{}
}

// review takes the next step, given the messages since the review was asked for.
func review(id string, since []agents.ModelMessage) agentstest.Reply {
	a, instead := readAlert(id, since, "no case was opened")
	if a == nil {
		return instead
	}
	payment := message.NewPrinter(language.English).Sprintf("%d %s left account %s.", a.Amount, a.Currency, a.Account)
	findings := fmt.Sprintf("Alert %s: %s %s", id, payment, strings.Join(a.Facts, " "))
	if len(a.Flags) == 0 {
		return agentstest.Say(findings + " Nothing is flagged, so no case was opened.")
	}
	flags := "Flags: " + strings.Join(a.Flags, "; ") + "."
	opened := lastResult(since, openCaseID)
	if opened == nil {
		return call(openCaseID, caseArguments{AlertID: id, Summary: payment + " " + flags, Evidence: slices.Concat(a.Facts, a.Flags)})
	}
	return agentstest.Say(findings + " " + flags + " " + verdict(opened))
}

func verdict(result *agents.ModelMessage) string {
	text := agents.JoinText(result.Content)
	switch id := caseID.FindString(text); {
	case id != "" && !result.IsError:
		return "The payment looks suspect, so I opened " + id + "."
	case outcomeDoubt.MatchString(text):
		return "The payment looks suspect, but I cannot tell whether a case was opened. " + text
	}
	return "The payment looks suspect, but no case was opened. " + text
}

func latestCase(messages []agents.ModelMessage) string {
	for _, m := range slices.Backward(messages) {
		if m.Role == agents.RoleTool && m.ToolID == openCaseID && !m.IsError {
			if id := caseID.FindString(agents.JoinText(m.Content)); id != "" {
				return id
			}
		}
	}
	return "As far as this conversation shows, no case was opened."
}

func lastResult(messages []agents.ModelMessage, toolID string) *agents.ModelMessage {
	for _, m := range slices.Backward(messages) {
		if m.Role == agents.RoleTool && m.ToolID == toolID {
			return &m
		}
	}
	return nil
}

func call[T alertArguments | caseArguments | refundArguments](toolID string, arguments T) agentstest.Reply {
	data, _ := json.Marshal(arguments) // strings always encode
	return agentstest.CallTool(toolID, string(data))
}

// estimateUsage counts a token for every four bytes, as no tokenizer is involved.
func estimateUsage(req *agents.ModelRequest, reply agentstest.Reply) agents.Usage {
	input, output := len(req.Instructions), len(reply.Text)
	for _, m := range req.Messages {
		input += len(agents.JoinText(m.Content))
	}
	for _, c := range reply.ToolCalls {
		output += len(c.Arguments)
	}
	return agents.Usage{Input: (input + 3) / 4, Output: (output + 3) / 4}
}
