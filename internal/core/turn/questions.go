package turn

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

// These keep the text, which travels in a signal, short.
const (
	shownQuestions = 8
	shownArguments = 2 * limits.KiB
)

// questions returns Markdown that shows open callbacks and how to answer them.
// What users, models and hooks wrote is only ever inside JSON in a code block,
// where no line can begin with a fence.
func questions(v *journal.View) string {
	open := v.Inbox()
	var parts []string
	for _, p := range open[:min(len(open), shownQuestions)] {
		parts = append(parts, question(&p))
	}
	if more := len(open) - shownQuestions; more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more, which the query `%s` lists.\n", more, signals.RecordQuery))
	}
	return strings.Join(parts, "")
}

// pauses returns Markdown that shows the outages which a turn waits out.
func pauses(v *journal.View) string {
	var parts []string
	for _, p := range v.Pauses()[:min(len(v.Pauses()), shownQuestions)] {
		text, _ := json.MarshalIndent(struct { // strings and times of this era always encode
			For   string    `json:"waits_for"`
			Why   string    `json:"why"`
			Since time.Time `json:"since"`
			Until time.Time `json:"gives_up_at,omitzero"`
		}{p.Key, p.Title, p.OpenedAt.Truncate(time.Second), p.Until.Truncate(time.Second)}, "", "  ")
		parts = append(parts, codeBlock(text))
	}
	return strings.Join(parts, "")
}

// sleeps returns Markdown that shows the sleeps and the waits for events, and how to end them.
func sleeps(v *journal.View) string {
	var parts []string
	for _, p := range v.Sleeps()[:min(len(v.Sleeps()), shownQuestions)] {
		text, _ := json.MarshalIndent(struct { // strings and times of this era always encode
			For   string    `json:"waits_for"`
			Since time.Time `json:"since"`
			Until time.Time `json:"until"`
		}{p.Title, p.OpenedAt.Truncate(time.Second), p.Until.Truncate(time.Second)}, "", "  ")
		parts = append(parts, codeBlock(text))
		if p.Kind == journal.Event {
			parts = append(parts, fmt.Sprintf("To send it, give the root session the signal `%s` with:\n\n", signals.EventSignal),
				codeBlock(journal.Inline(signals.Event{Name: p.Names[0], Subject: p.Key, Payload: json.RawMessage("{}"), By: signals.Placeholder}).JSON))
		}
		parts = append(parts, fmt.Sprintf("To end the wait now, put your name in and send the signal `%s` with:\n\n", signals.WakeSignal),
			codeBlock(journal.Inline(signals.Wake{WaitID: p.ID, By: signals.Placeholder}).JSON))
	}
	return strings.Join(parts, "")
}

func codeBlock(data []byte) string { return "```json\n" + Legible(data) + "\n```\n\n" }

func question(p *journal.Wait) string {
	shown := struct {
		Title     string          `json:"title"`
		Subagent  string          `json:"asked_by_subagent,omitempty"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
		Deadline  time.Time       `json:"deadline,omitzero"`
		Owner     string          `json:"owner,omitempty"`
		Approvers []string        `json:"approvers,omitempty"`
		Quorum    int             `json:"quorum,omitempty"`
		AllowedBy []string        `json:"allowed_by,omitempty"`
		// A turn signals its session whenever this text changes, so for replay it must change with each edit.
		Revision int `json:"revision,omitempty"`
	}{Revision: p.Revision, Title: p.Title, Owner: p.Owner, Arguments: p.Arguments.JSON, Deadline: p.Until.Truncate(time.Second), Approvers: p.Terms.Approvers, Quorum: p.Terms.Quorum}
	if !p.IsOwn() {
		// Its name is left out if that is in the archive, with a long description of the tool.
		asked, _ := p.Question.Load(func(string) ([]byte, error) { return nil, nil })
		shown.Subagent = strings.TrimSpace(asked.Agent + " for " + p.Via)
	}
	for _, allow := range p.Allows {
		shown.AllowedBy = append(shown.AllowedBy, allow.By)
	}
	advice := fmt.Sprintf("To answer, put your name in and send the signal `%s` with:\n\n", signals.AnswerSignal)
	for i, answer := range SampleAnswers(p.ID, p.Revision, p.Sources) {
		advice += strings.Repeat("or:\n\n", i) + codeBlock(journal.Inline(answer).JSON)
	}
	if p.Arguments.Hash != "" || len(p.Arguments.JSON) > shownArguments {
		// No answer is offered for what has not been read.
		shown.Arguments = nil
		advice = fmt.Sprintf("**Its arguments are too long to show here.** The query `%s` has them, and the answers to send. Give it:\n\n```json\n%q\n```\n\n", signals.CallQuery, p.ID)
	}
	text, _ := json.MarshalIndent(shown, "", "  ") // it was all decoded from JSON
	return codeBlock(text) + advice
}

// The first pair keeps an escaped backslash from being read as the start of an escape.
var unescaped = strings.NewReplacer(`\\`, `\\`, `\u0026`, "&", `\u003c`, "<", `\u003e`, ">")

// Legible returns JSON for a person. It spells out what is invisible, and not what Go escapes only for the sake of HTML.
func Legible(data []byte) string { return safe.JSON(unescaped.Replace(string(data))) }

// SampleAnswers returns the answers that fit a callback, for an operator to put their name in.
func SampleAnswers(callbackID string, revision int, sources []agents.SignInSource) (samples []signals.Answer) {
	answers := []agents.Answer{{}}
	switch journal.KindOf(callbackID) {
	case journal.Approval:
		answers = []agents.Answer{{Decision: agents.DecisionAllow, Revision: revision}, {Decision: agents.DecisionDeny}}
	case journal.Doubt:
		answers = []agents.Answer{{Happened: new(true)}, {Happened: new(false)}}
	case journal.Asked:
		answers[0].Text = "<the answer>"
	case journal.ClientTool:
		answers[0].Result = new(journal.TextOutput("<the result>"))
	}
	for _, source := range sources {
		answers[0].Connected = append(answers[0].Connected, source.ID)
	}
	for _, answer := range answers {
		answer.By = signals.Placeholder
		samples = append(samples, signals.Answer{CallbackID: callbackID, Answer: answer})
	}
	return samples
}
