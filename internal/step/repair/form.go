package repair

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// A form is how much of a message is shown. Each keeps less than the one before, and all keep a call with its result.
type form int

const (
	whole form = iota
	// plain has no attachment, reasoning or signature, and no control character or rare one.
	plain
	// clipped is only the start of that, in ASCII.
	clipped
	withheld
)

const clippedBytes = 2 << 10

func (f form) of(m agents.ModelMessage) agents.ModelMessage {
	if f == whole {
		return m
	}
	m.Reasoning, m.State, m.ToolCalls = "", nil, slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		if text := string(call.Arguments); f == withheld || f.spell(text) != text {
			m.ToolCalls[i].Arguments = json.RawMessage("{}")
		}
	}
	switch text := textOf(m.Content); {
	case text == "" && len(m.ToolCalls) > 0:
		m.Content = nil
	case f != withheld:
		m.Content = agents.Text(cmp.Or(f.spell(text), "(empty)")).Content
	case m.Role == agents.RoleTool && !m.IsError:
		m.Content = agents.Text("[The call succeeded, and must not be repeated. Its result cannot be shown.]").Content
	case m.Role == agents.RoleTool:
		m.Content = agents.Text("[The result cannot be shown. The call may have had its effect, and must not be repeated.]").Content
	case strings.Contains(text, journal.Happened):
		m.Content = agents.Text("[About an earlier call whose outcome was unknown: " + journal.Happened + " No more can be shown.]").Content
	default:
		m.Content = agents.Text("[This message cannot be shown.]").Content
	}
	return m
}

// changes reports whether the form shows a message otherwise than the next fuller one does.
func (f form) changes(m agents.ModelMessage) bool { return !reflect.DeepEqual(f.of(m), (f - 1).of(m)) }

// differs reports whether the form shows a message otherwise than it is.
func (f form) differs(m agents.ModelMessage) bool { return !reflect.DeepEqual(f.of(m), m) }

func (f form) spell(text string) string {
	highest := rune(0xFFFD - 1)
	if f >= clipped {
		highest = unicode.MaxASCII
	}
	var spelt strings.Builder
	for _, r := range text {
		switch {
		case f >= clipped && spelt.Len() >= clippedBytes:
			return spelt.String() + "\n[The rest cannot be shown.]"
		case r > highest || (unicode.IsControl(r) && r != '\n' && r != '\t'):
			fmt.Fprintf(&spelt, "[%U]", r)
		default:
			spelt.WriteRune(r)
		}
	}
	return spelt.String()
}

func textOf(content []agents.Block) string {
	var parts []string
	for _, block := range content {
		if strings.TrimSpace(block.Text) != "" {
			parts = append(parts, block.Text)
		} else if block.Type != agents.BlockText {
			parts = append(parts, fmt.Sprintf("[An attachment (%s) cannot be shown.]", block.Type))
		}
	}
	return strings.Join(parts, "\n")
}
