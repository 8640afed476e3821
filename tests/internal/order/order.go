// Package order checks a session's events against the rules that every stream
// must keep. It knows only the public types.
package order

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// Check reads a session's events from its start, and reports the first that is out of place.
func Check(events []agents.Event) error {
	c := checker{ids: map[agents.Cursor]bool{}, turns: map[string]bool{}, entries: once{}, calls: once{}, callbacks: once{}, doubts: once{}, waits: once{}, holds: map[string]string{}}
	for i, event := range events {
		if err := c.next(event); err != nil {
			return fmt.Errorf("event %d (%s): %w", i+1, Name(event), err)
		}
		c.before = [2]agents.Event{c.before[1], event}
	}
	return nil
}

// Name returns an event's type, and its entry's if it has one, as in "EntryAdded MessageEntry".
func Name(event agents.Event) string {
	name := fmt.Sprintf("%T", event)
	switch e := event.(type) {
	case *agents.EntryAdded:
		name += fmt.Sprintf(" %T", e.Entry)
	case *agents.EntryCompleted:
		name += fmt.Sprintf(" %T", e.Entry)
	}
	return strings.ReplaceAll(name, "*agents.", "")
}

// once tracks things that open once and then close once. True means open.
type once map[string]bool

func (o once) open(id string) error {
	if _, seen := o[id]; seen {
		return fmt.Errorf("%s opens twice", id)
	}
	o[id] = true
	return nil
}

func (o once) close(id string) error {
	if !o[id] {
		return fmt.Errorf("%s is not open", id)
	}
	o[id] = false
	return nil
}

func (o once) allClosed() error {
	for id, open := range o {
		if open {
			return fmt.Errorf("%s is still open", id)
		}
	}
	return nil
}

type checker struct {
	tasks                     []string
	ids                       map[agents.Cursor]bool
	turns                     map[string]bool
	entries, calls, callbacks once
	doubts, waits             once
	// holds has the doubt of each open hold.
	holds          map[string]string
	active         string
	blocked, ended bool
	before         [2]agents.Event
}

func need(ok bool, complaint string) error {
	if ok {
		return nil
	}
	return errors.New(complaint)
}

func (c *checker) next(event agents.Event) error {
	info := event.Info()
	_, isDelta := event.(*agents.TextDelta)
	added, afterAdded := c.before[1].(*agents.EntryAdded)
	sharesID := isDelta && afterAdded && added.ID == info.ID
	if err := errors.Join(
		need(!c.ended, "it follows the session's end"),
		need(info.ID != "" && (!c.ids[info.ID] || sharesID), "its id is not its own"),
		need(c.active == "" || info.TurnID == c.active, "it lies in a turn and does not name it"),
	); err != nil {
		return err
	}
	c.ids[info.ID] = true

	switch e := event.(type) {
	case *agents.TurnStarted:
		completed, _ := c.before[1].(*agents.EntryCompleted)
		_, announced := c.before[0].(*agents.EntryAdded)
		err := errors.Join(
			need(c.active == "" && !c.turns[e.TurnID], "another turn is active, or this one began before"),
			need(e.Resumed != (announced && completed != nil && isUserMessage(completed.Entry)), "it must either follow a user's message or resume"))
		c.active, c.turns[e.TurnID] = e.TurnID, true
		return err
	case *agents.TurnUpdated:
		c.blocked = !c.blocked
		return errors.Join(
			need(c.blocked == (e.Status == agents.TurnBlocked), "the status did not change"),
			need(c.blocked == (c.callbacks.allClosed() != nil || c.isHeld()), "the status disagrees with the callbacks and holds"))
	case *agents.TurnEnded:
		err := errors.Join(c.entries.allClosed(), c.calls.allClosed(), c.callbacks.allClosed(), c.waits.allClosed(),
			need(c.active != "" && !c.blocked, "no turn is running"),
			need(e.State.Position() == e.ID, "its record is at another position"))
		c.active = ""
		return err
	case *agents.EntryAdded:
		return errors.Join(c.entries.open(e.Entry.Info().ID),
			need(c.active != "" || isUserMessage(e.Entry) || isFinding(e.Entry) || (len(c.turns) == 0 && e.TurnID == ""), "it lies outside a turn, and was not imported"))
	case *agents.EntryCompleted:
		err := c.entries.close(e.Entry.Info().ID)
		switch entry := e.Entry.(type) {
		case *agents.ToolCallEntry:
			err = errors.Join(err, c.calls.open(entry.ToolCallID))
		case *agents.ToolResultEntry:
			err = errors.Join(err, c.calls.close(entry.ToolCallID))
			// A task that has had its receipt may yet meet a stricter agent.
			if strings.Contains(agents.JoinText(entry.Content), "as the task "+entry.ToolCallID) {
				c.tasks = append(c.tasks, entry.ToolCallID)
			}
		}
		return err
	case *agents.TextDelta:
		return need(c.entries[e.EntryID], "its entry is not open")
	case *agents.WaitStarted:
		if e.Wait.Kind == agents.WaitHold {
			c.holds[e.Wait.ID] = e.Wait.Key
		}
		return errors.Join(c.waits.open(e.Wait.ID), need(c.active != "", "no turn is running"))
	case *agents.WaitEnded:
		delete(c.holds, e.WaitID)
		return c.waits.close(e.WaitID)
	case *agents.CallbackOpened:
		if e.Callback.Kind == agents.CallbackDoubt {
			return c.doubts.open(e.Callback.ID)
		}
		return errors.Join(c.callbacks.open(e.Callback.ID), need(c.calls[e.Callback.ToolCallID] || slices.Contains(c.tasks, e.Callback.ToolCallID) || !isOwnCall(e.Callback), "its call is not open"))
	case *agents.CallbackUpdated:
		return need(c.callbacks[e.Callback.ID] || (c.doubts[e.Callback.ID] && e.Change == agents.ChangeReassigned), "its callback is not open")
	case *agents.CallbackResolved:
		if c.doubts[e.CallbackID] {
			return c.doubts.close(e.CallbackID)
		}
		return c.callbacks.close(e.CallbackID)
	case *agents.SessionUpdated:
		c.ended = e.Status == agents.SessionTerminated
		return errors.Join(need(e.TurnID == "" && c.active == "", "it names a turn or lies in one"), need(!c.ended || c.doubts.allClosed() == nil, "a doubt is still open"))
	}
	return nil
}

func (c *checker) isHeld() bool {
	for _, doubt := range c.holds {
		if c.doubts[doubt] {
			return true
		}
	}
	return false
}

func isFinding(entry agents.Entry) bool {
	context, ok := entry.(*agents.ContextMessage)
	return ok && context.Kind == agents.ContextFinding
}

// isOwnCall is false for a tool source's sign-in, and for a subagent's callback, which may be about another session's call.
func isOwnCall(callback agents.Callback) bool {
	return callback.ToolCallID != "" && !strings.Contains(callback.ID, "~")
}

func isUserMessage(entry agents.Entry) bool {
	message, ok := entry.(*agents.MessageEntry)
	return ok && message.Role == agents.RoleUser
}
