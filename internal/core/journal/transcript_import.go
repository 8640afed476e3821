package journal

import (
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// importing is what a transcript knows while it reads the imported chapter,
// where a reply is a run of entries: reasoning, then text, then calls.
type importing struct {
	reply agents.ModelMessage
	// part is how far the reply has come; 0 means that none is open.
	part int
	// callIDs gives the latest reply's calls ids of their own, as those imported may repeat.
	callIDs map[string]string
}

const (
	reasoningPart = iota + 1
	textPart
	callsPart
)

// IsForeign reports whether an imported entry came from outside, where no hook has seen it.
func IsForeign(at Position, screenedFrom int) bool {
	return screenedFrom == 0 || at.Index < screenedFrom
}

func (t *Transcript) addVetted(item *Item) error {
	data, changed := t.Vetted[item.Index]
	if !changed {
		data = *item.Imported
	} else if string(data) == "null" {
		return nil
	}
	entry, err := agents.UnmarshalEntry(data)
	t.addImported(item.Position, entry)
	return err
}

func (t *Transcript) addImported(at Position, entry agents.Entry) {
	im := &t.importing
	switch e := entry.(type) {
	case *agents.ReasoningEntry:
		t.continueReply(reasoningPart)
		im.reply.Reasoning = e.Text
	case *agents.MessageEntry:
		if e.Role != agents.RoleAssistant {
			t.endReply()
			t.Unread = append(t.Unread, Unanswered{Message: agents.Message{Content: e.Content}, At: at, Unscreened: e.Role == agents.RoleUser && (t.Vetted == nil || !IsForeign(at, t.ScreenedFrom))})
		} else if t.continueReply(textPart); strings.TrimSpace(e.Text) != "" {
			im.reply.Content = agents.Text(e.Text).Content
		}
	case *agents.ContextMessage:
		t.endReply()
		t.addImportedContext(e)
	case *agents.ToolCallEntry:
		t.continueReply(callsPart)
		im.callIDs[e.ToolCallID] = CallID(ImportedChapter, at.Index, 1)
		t.addCall(&im.reply, agents.ModelToolCall{ID: im.callIDs[e.ToolCallID], ToolID: e.Name, Arguments: e.Arguments})
	case *agents.ToolResultEntry:
		t.endReply()
		cut, _ := CutForModel(e.ToolOutput, t.ShownBytes)
		t.setResult(im.callIDs[e.ToolCallID], cut, e.IsError, e.EditedArguments)
	}
}

// addImportedContext gives an input back the context that is listed after it, and read before it.
func (t *Transcript) addImportedContext(e *agents.ContextMessage) {
	n := len(t.Unread)
	if e.Kind != agents.ContextInput || n == 0 || !isAllText(e.Content) {
		t.addUnread(e.Content)
		return
	}
	input := t.Unread[n-1]
	input.Context = append(slices.Clip(input.Context), agents.Context{Source: e.Source, Text: e.Text})
	t.Unread = append(t.Unread[:n-1:n-1], input)
}

func (t *Transcript) continueReply(part int) {
	if im := &t.importing; im.part == 0 || (part <= im.part && part != callsPart) {
		t.endReply()
		t.flush()
		im.callIDs = map[string]string{}
	}
	t.importing.part, t.importing.reply.Role = part, agents.RoleAssistant
}

func (t *Transcript) endReply() {
	t.addSaid(t.importing.reply)
	t.importing.reply, t.importing.part = agents.ModelMessage{}, 0
}

// endImport leaves the messages that no reply follows fresh, for hooks to see.
func (t *Transcript) endImport() {
	t.endReply()
	t.flush()
	t.importing = importing{}
	for i, left := len(t.Settled)-1, t.ImportedTurns; i > 0 && left > 0; i-- {
		if t.Settled[i].Role == agents.RoleUser && t.Settled[i-1].Role != agents.RoleUser {
			if left--; left == 0 {
				t.Settled = slices.Clone(t.Settled[i:])
			}
		}
	}
	if len(t.Settled) > 0 && t.Settled[0].Role != agents.RoleUser {
		// Providers want a user to speak first.
		t.Settled = slices.Insert(t.Settled, 0, agents.ModelMessage{Role: agents.RoleUser, Content: agents.Text("[The conversation begins.]").Content})
	}
}
