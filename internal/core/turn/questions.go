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
		parts = append(parts, fmt.Sprintf("```json\n%s\n```\n\nTo answer, send the signal `%s` with:\n\n```json\n%s\n```\n\n", shown(&p), signals.AnswerSignal, sampleAnswer(&p)))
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
		parts = append(parts, fmt.Sprintf("```json\n%s\n```\n\n", safe.JSON(string(text))))
	}
	return strings.Join(parts, "")
}

func shown(p *journal.Wait) string {
	question := struct {
		Title     string          `json:"title"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
		Deadline  time.Time       `json:"deadline,omitzero"`
		Owner     string          `json:"owner,omitempty"`
		Approvers []string        `json:"approvers,omitempty"`
		Quorum    int             `json:"quorum,omitempty"`
		AllowedBy []string        `json:"allowed_by,omitempty"`
	}{Title: p.Title, Owner: p.Owner, Arguments: p.Arguments.JSON, Deadline: p.Until.Truncate(time.Second), Approvers: p.Terms.Approvers, Quorum: p.Terms.Quorum}
	if p.Arguments.Hash != "" || len(p.Arguments.JSON) > shownArguments {
		question.Arguments = json.RawMessage(`"too long to show here; see: perdure approvals"`)
	}
	for _, allow := range p.Allows {
		question.AllowedBy = append(question.AllowedBy, allow.By)
	}
	text, _ := json.MarshalIndent(question, "", "  ") // it was all decoded from JSON
	return safe.JSON(string(text))
}

func sampleAnswer(p *journal.Wait) []byte {
	answer := signals.Answer{CallbackID: p.ID}
	switch p.Kind {
	case journal.Approval:
		answer.Decision, answer.Revision, answer.By = agents.DecisionAllow, p.Revision, "your name"
	case journal.Doubt:
		answer.Happened, answer.Result, answer.By = new(true), new(journal.TextOutput("what came of it")), "your name"
	case journal.ClientTool:
		answer.Result = new(journal.TextOutput("the result"))
	}
	for _, source := range p.Sources {
		answer.Connected = append(answer.Connected, source.ID)
	}
	return journal.Inline(answer).JSON
}
