package notify

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/perdure-run/agents/internal/core/limits"
)

// sectionBytes stays under Slack's 3,000 characters, past which it refuses the whole message.
const sectionBytes = 2900

// cut ends a fact that is not shown whole.
const cut = " (cut short)"

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

// markup is for our own words alone.
func markup(text string) slackBlock {
	return slackBlock{Type: "section", Text: slackText{Type: "mrkdwn", Text: text, Verbatim: true}}
}

// A fact's value may come from a model or a user.
type fact struct{ label, value string }

// plain shows facts, one a line, in text that Slack does not parse.
func plain(facts ...fact) slackBlock {
	var lines []string
	for _, f := range facts {
		if f.value == "" {
			continue
		}
		room := sectionBytes / len(facts)
		line := f.label + ": " + inert(limits.Clip(f.value, room+1))
		if len(line) > room {
			line = limits.Clip(line, room-len(cut)) + cut
		}
		lines = append(lines, line)
	}
	return slackBlock{Type: "section", Text: slackText{Type: "plain_text", Text: strings.Join(lines, "\n"), Emoji: new(false)}}
}

// active matches what could forge a line, hide or reorder text, or open one of Slack's mentions, links or entities.
var active = regexp.MustCompile(`[\p{Cc}\p{Cf}\p{Zl}\p{Zp}<>]|&(?:lt|gt|amp);`)

// inert uses JSON's escapes, so that arguments still mean what they did.
func inert(text string) string {
	text = active.ReplaceAllStringFunc(text, func(match string) string {
		runes := []rune(match)
		var escaped strings.Builder
		for _, unit := range utf16.Encode(runes[:1]) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
		return escaped.String() + string(runes[1:])
	})
	return strings.ReplaceAll(text, "://", `:\/\/`)
}
