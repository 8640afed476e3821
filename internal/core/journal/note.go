package journal

import (
	"fmt"

	"github.com/perdure-run/agents"
)

// A Note is something for the agent's notifiers to be told.
type Note struct {
	// ID is unique in the session.
	ID   string                  `json:"id"`
	Kind agents.NotificationKind `json:"kind"`
	Act
	Wait       Wait              `json:"pending"`
	To         []string          `json:"to,omitempty"`
	Resolution agents.Resolution `json:"resolution,omitempty"`
	Outcome    agents.Outcome    `json:"outcome,omitempty" since:"2"`
	IsError    bool              `json:"is_error,omitempty" since:"2"`
}

// notesOf returns the notes of an item that the view has yet to apply.
func (v *View) notesOf(item *Item, isRoot bool) (notes []Note) {
	add := func(note Note) {
		if note.Kind != "" && note.Wait.Notify && note.Wait.IsOwn() && (isRoot || !note.Wait.Kind.Rules().Outlives) {
			note.ID = fmt.Sprintf("%d-%d-%d", item.Turn, item.Index, len(notes))
			notes = append(notes, note)
		}
	}
	switch u, r := item.Update, item.Resolve; {
	case item.Wait != nil:
		for _, wait := range item.Wait.Waits {
			add(Note{Kind: agents.NotifyOpened, Act: Act{At: wait.OpenedAt}, Wait: wait})
		}
	case u != nil && v.Wait(u.Callback) != nil:
		note := Note{Kind: notified[u.Change], Act: u.Act, Wait: *v.Wait(u.Callback), To: u.To}
		note.Wait.apply(u)
		add(note)
	case r != nil && v.Wait(r.Callback) != nil:
		add(Note{Kind: agents.NotifyResolved, Act: r.Act, Wait: *v.Wait(r.Callback), Resolution: r.Resolution})
	// A result of format 1 has no time, and brings no note.
	case item.Result != nil && !item.When.IsZero():
		if call := v.Call(item.Result.Call); call != nil && call.Allowed != nil {
			add(Note{Kind: agents.NotifyEnded, Act: Act{At: item.When}, Wait: *call.Allowed, Outcome: item.Result.Outcome, IsError: item.Result.IsError})
		}
	}
	return notes
}

var notified = map[agents.Change]agents.NotificationKind{
	agents.ChangeReminded:   agents.NotifyReminded,
	agents.ChangeEscalated:  agents.NotifyEscalated,
	agents.ChangeEdited:     agents.NotifyEdited,
	agents.ChangeReassigned: agents.NotifyReassigned,
}

// Notification returns what a notifier is given.
func (n *Note) Notification(scope Scope, load Loader) (notification agents.Notification, err error) {
	notification = agents.Notification{
		ID:   "ntf_" + Hash([]byte(scope.Archive + "\x00" + scope.ID + "\x00" + n.ID))[:32],
		Kind: n.Kind, At: n.At, To: n.To, Resolution: n.Resolution, Outcome: n.Outcome, IsError: n.IsError,
	}
	if n.Kind == agents.NotifyResolved && n.Wait.Kind == Approval && (n.Answer == nil || n.Answer.Decision == agents.DecisionDeny) {
		notification.Outcome = agents.OutcomeNotRun
	}
	if notification.Answer, err = n.LoadAnswer(load); err == nil {
		notification.Callback, err = n.Wait.Callback(scope.ID, load)
	}
	return notification, err
}
