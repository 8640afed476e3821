package repair

import (
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// A plan says how to show a conversation.
type plan struct {
	// forms has one for each message. Those before from are not shown at all.
	forms []form
	from  int
	// flat retells the conversation in one message, which no rule of order or count can refuse.
	flat bool
}

func uniform(n int, f form) plan { return plan{forms: slices.Repeat([]form{f}, n)} }

func (p plan) set(from, to int, f form) {
	for i := from; i < to; i++ {
		p.forms[i] = f
	}
}

func said(role agents.Role, text string) agents.ModelMessage {
	return agents.ModelMessage{Role: role, Content: agents.Text(text).Content}
}

// apply returns the messages to show. They end so that a user may speak next if one does, and otherwise the model.
func (p plan) apply(messages []agents.ModelMessage, userNext bool) (shown []agents.ModelMessage) {
	from := p.from
	for !p.flat && from < len(messages) && messages[from].Role == agents.RoleTool {
		from++ // a result cannot be without its call
	}
	switch {
	case from == len(messages) && userNext:
		return nil
	case p.flat:
		if shown = append(shown, said(agents.RoleUser, p.retell(messages))); userNext {
			shown = append(shown, said(agents.RoleAssistant, "Understood."))
		}
		return shown
	case from > 0:
		shown = append(shown, said(agents.RoleUser, leftOut(messages[:from])+p.request(messages[:from])))
	}
	for i := from; i < len(messages); i++ {
		shown = append(shown, p.forms[i].of(messages[i]))
	}
	return shown
}

// request repeats the last thing that the user said among messages that are left out, as the model may still be at work on it.
func (p plan) request(messages []agents.ModelMessage) string {
	for i, message := range slices.Backward(messages) {
		if message.Role == agents.RoleUser && p.forms[i] != withheld {
			return "\n[The user last said:] " + agents.JoinText(clipped.of(message).Content)
		} else if message.Role == agents.RoleUser {
			break
		}
	}
	return ""
}

func (p plan) retell(messages []agents.ModelMessage) string {
	var text strings.Builder
	text.WriteString("[The conversation so far, as a transcript. You are its assistant. Go on from where it ends.]\n")
	for i := 0; i < len(messages); i++ {
		first := i
		for i < len(messages) && (i < p.from || p.forms[i] == withheld) {
			i++
		}
		if first < i {
			text.WriteString(leftOut(messages[first:i]))
			if first < p.from {
				text.WriteString(p.request(messages[:p.from]))
			}
			text.WriteString("\n")
		}
		if i == len(messages) {
			break
		}
		message := p.forms[i].of(messages[i])
		speaker := string(message.Role)
		if message.Role == agents.RoleTool {
			speaker = fmt.Sprintf("result of %s, error: %t", message.ToolID, message.IsError)
		}
		fmt.Fprintf(&text, "[%s] %s\n", speaker, textOf(message.Content))
		for _, call := range message.ToolCalls {
			fmt.Fprintf(&text, "[calls %s] %s\n", call.ToolID, call.Arguments)
		}
	}
	return text.String()
}

// leftOut keeps the model from taking work that it cannot see for work that is yet to be done.
func leftOut(messages []agents.ModelMessage) string {
	if slices.ContainsFunc(messages, func(m agents.ModelMessage) bool {
		return m.Role == agents.RoleTool || len(m.ToolCalls) > 0 || strings.Contains(textOf(m.Content), journal.Happened)
	}) {
		return "[Messages are left out here. Tools were called in them: do not repeat an action unless you know that it is still to be done.]"
	}
	return "[Messages are left out here.]"
}
