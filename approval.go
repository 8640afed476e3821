package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents/internal/base/names"
)

// ApprovalTerms say how long an approval waits and who settles it. With the
// zero value it waits for ever, for one answer from anyone but the session's owner. Times count from
// its opening. An open approval keeps the terms that it opened with.
type ApprovalTerms struct {
	// Timeout is when the approval expires, which never runs the call. Zero means never.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Reminders and Escalations are told to the agent's notifiers if the
	// approval is still open. One past the Timeout needs an extension to happen.
	Reminders   []time.Duration `json:"reminders,omitempty"`
	Escalations []Escalation    `json:"escalations,omitempty"`
	// Approvers are the only ones who may answer. Empty means anyone.
	Approvers []string `json:"approvers,omitempty"`
	// Quorum is how many distinct approvers must allow the call. Zero means one. One denial decides.
	Quorum int `json:"quorum,omitempty"`
	// OwnerMayAnswer lets the session's owner allow and edit its calls and settle its
	// doubts, as a personal assistant needs. Without it an owner can only withdraw a request, by denying it.
	OwnerMayAnswer bool `json:"owner_may_answer,omitempty" since:"2"`
	// Editable names the arguments that an approver may change. Nil means all, and an empty list none.
	Editable []string `json:"editable,omitzero" since:"2"`
}

// restricts leaves out the terms that also hold for sign-ins and doubts, which need no rule to open.
func (t ApprovalTerms) restricts() bool {
	return len(t.Approvers)+len(t.Reminders)+len(t.Escalations)+t.Quorum > 0 || t.Editable != nil
}

// An Escalation calls on more people.
type Escalation struct {
	After time.Duration `json:"after"`
	// To are named in the notification, and join the Approvers if there are any.
	To []string `json:"to,omitempty"`
}

// The terms travel with each open approval, so they are kept short.
const (
	mostAlerts    = 32
	mostApprovers = 64
)

func (t ApprovalTerms) validate() error {
	everyone, times := slices.Clone(t.Approvers), slices.Clone(t.Reminders)
	for _, escalation := range t.Escalations {
		everyone, times = append(everyone, escalation.To...), append(times, escalation.After)
	}
	switch {
	case t.Timeout < 0 || (len(times) > 0 && slices.Min(times) <= 0):
		return errors.New("an approval's timeout, reminders and escalations must come after it opens")
	case len(times) > mostAlerts || len(everyone) > mostApprovers:
		return fmt.Errorf("an approval has at most %d reminders and escalations, and names at most %d people", mostAlerts, mostApprovers)
	case len(t.Editable) > mostApprovers || slices.ContainsFunc(t.Editable, func(name string) bool { return name == "" || len(name) > 128 }):
		return fmt.Errorf("an approval names at most %d editable arguments, each in 1 to 128 bytes", mostApprovers)
	case t.Quorum < 0 || (t.Quorum > 1 && t.Quorum > len(t.Approvers)):
		return fmt.Errorf("a quorum of %d needs that many named approvers, and there are %d", t.Quorum, len(t.Approvers))
	}
	for i, name := range everyone {
		if err := names.CheckPerson(name); err != nil {
			return err
		}
		if i < len(t.Approvers) && slices.ContainsFunc(everyone[:i], func(earlier string) bool { return names.SamePerson(earlier, name) }) {
			return fmt.Errorf("approver %q is named twice", name)
		}
	}
	return nil
}

// A Notifier tells people or systems about callbacks. Package notify has some.
type Notifier interface {
	// Notify makes one attempt at a delivery. After an error, a panic or a hang
	// it is called again, for up to a week. No turn waits for it.
	Notify(context.Context, Notification) error
}

// NotificationKind says what a [Notification] is about. Later releases may add kinds.
type NotificationKind string

// The notification kinds.
const (
	NotifyOpened     NotificationKind = "opened"
	NotifyReminded   NotificationKind = "reminded"
	NotifyEscalated  NotificationKind = "escalated"
	NotifyEdited     NotificationKind = "edited" // the allows given so far are void
	NotifyReassigned NotificationKind = "reassigned"
	NotifyResolved   NotificationKind = "resolved"
	NotifyEnded      NotificationKind = "ended" // the call that was allowed has its result
)

// A Notification arrives at least once, and after an outage perhaps out of order.
type Notification struct {
	// ID is the same for every attempt, and differs for all other notifications.
	ID       string           `json:"id"`
	Kind     NotificationKind `json:"type"`
	At       time.Time        `json:"at"`
	Callback Callback         `json:"callback"`
	// To is whom an escalation or a reassignment calls on.
	To []string `json:"to,omitempty"`
	// Resolution says how the callback closed, and Answer is what closed or edited it.
	Resolution Resolution `json:"resolution,omitempty"`
	Answer     *Answer    `json:"answer,omitempty"`
	// Outcome and IsError say how the call ended, once it has.
	Outcome Outcome `json:"outcome,omitempty"`
	IsError bool    `json:"is_error,omitempty"`
}
