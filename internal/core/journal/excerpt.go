package journal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// These keep a background short enough to list and to notify.
const (
	remarkBytes = 2 * limits.KiB
	mostRemarks = 20
)

// An Excerpt gathers from a turn's items what led to one of its calls, and what came after.
type Excerpt struct {
	Call string

	made         bool
	read, unread []heard
	said         Body[Said]
	arguments    Body[json.RawMessage]
	edits        []edit
}

// heard is a user's message, as the model reads it.
type heard struct {
	*Item
	message Body[agents.Message]
}

type edit struct {
	Act
	before Body[json.RawMessage]
}

// Add takes the next item.
func (e *Excerpt) Add(item *Item) {
	switch {
	case item.Input != nil && item.Input.Resumes == 0:
		if item.Input.Opens && !e.made {
			e.read, e.unread = nil, nil
		}
		e.unread = latest(append(e.unread, heard{item, item.Input.Message}))
	case item.Screened != nil:
		for _, rewrite := range item.Screened.Changed {
			for _, messages := range [][]heard{e.read, e.unread} {
				if i := slices.IndexFunc(messages, func(h heard) bool { return h.Position == rewrite.At }); i >= 0 {
					messages[i].message = rewrite.Message
				}
			}
		}
	case item.Update != nil:
		e.noteEdit(item.Update.Act)
	case item.Resolve != nil:
		e.noteEdit(item.Resolve.Act)
	case e.made:
	case item.Step, item.Reread:
		e.read, e.unread = latest(append(e.read, e.unread...)), nil
	case item.Reply != nil:
		if item.Reply.HasText {
			e.said = item.Reply.Said
		}
		if i := slices.IndexFunc(item.Reply.Calls, func(c Call) bool { return c.ID == e.Call }); i >= 0 {
			e.made, e.arguments = true, item.Reply.Calls[i].Arguments
		}
	}
}

// latest keeps the first message, which says what it is all about, and the last ones.
func latest(messages []heard) []heard {
	return slices.Delete(messages, min(1, len(messages)), max(min(1, len(messages)), len(messages)+1-mostRemarks))
}

func (e *Excerpt) noteEdit(act Act) {
	if act.Call == e.Call && act.Answer != nil {
		e.edits, e.arguments = append(e.edits, edit{act, e.arguments}), act.Edited
	}
}

// Background returns the excerpt's texts.
func (e *Excerpt) Background(load Loader) (b agents.Background, err error) {
	said, err := e.said.Load(load)
	b.LastWords = limits.Clip(strings.TrimSpace(said.Text), remarkBytes)
	if err == nil {
		b.Request, err = remarks(e.read, load)
	}
	if err == nil {
		b.Since, err = remarks(e.unread, load)
	}
	for _, edit := range e.edits {
		before, beforeErr := edit.before.Load(load)
		after, afterErr := edit.Edited.Load(load)
		b.Edits = append(b.Edits, agents.Edit{By: edit.Answer.By, At: edit.Answer.At, Reason: edit.Answer.Reason, Before: before, After: after})
		err = cmp.Or(err, beforeErr, afterErr)
	}
	return b, err
}

func remarks(messages []heard, load Loader) (all []agents.Remark, _ error) {
	for _, h := range messages {
		message, err := h.message.Load(load)
		if err != nil {
			return nil, err
		} else if len(message.Content) > 0 {
			all = append(all, agents.Remark{By: h.Input.By, At: h.When, Text: limits.Clip(cmp.Or(agents.JoinText(message.Content), "[An attachment.]"), remarkBytes)})
		}
	}
	return all, nil
}
