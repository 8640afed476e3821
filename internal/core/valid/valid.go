// Package valid puts each request in its one spelling, or says why a session
// would refuse it. Clients and sessions make the same checks.
package valid

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", agents.ErrInvalidArgument, fmt.Sprintf(format, args...))
}

// SessionID reports an id that no session can have.
func SessionID(id string) error {
	switch {
	case signals.RootOf(id) == "" || len(signals.RootOf(id)) > limits.SessionIDBytes:
		return invalid("a session id has 1 to %d bytes, not %d", limits.SessionIDBytes, len(id))
	case strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(id) != id:
		// Temporal's SDK sends workflow ids in a header, which can hold nothing else.
		return invalid("a session id is printable ASCII with no space at either end; %q is not", id)
	}
	return nil
}

// NewSessionID also refuses what an earlier release took, and no URL can name.
func NewSessionID(id string) error {
	if id == "." || id == ".." {
		return invalid("a session id cannot be %q, which a URL would drop from its path", id)
	}
	return SessionID(id)
}

// Key trims an idempotency key and checks its length. No key stays none.
func Key(key string) (string, error) {
	trimmed := strings.TrimSpace(key)
	if n := utf8.RuneCountInString(trimmed); key != "" && (n == 0 || n > limits.KeyChars || !utf8.ValidString(key)) {
		return "", invalid("an idempotency key has 1 to %d characters of UTF-8 once trimmed; this one has %d", limits.KeyChars, n)
	}
	return trimmed, nil
}

// Start reports what a session would refuse whatever its agent.
func Start(s signals.Start) error {
	if err := SessionID(s.ForkOf); s.ForkOf != "" && err != nil {
		return err
	}
	if len(s.Title) > limits.TitleBytes {
		return invalid("the title has %d bytes; the limit is %d", len(s.Title), limits.TitleBytes)
	}
	if s.PermissionMode.Decision() == "" {
		return invalid("permission mode %q is not auto, ask or deny", limits.Clip(string(s.PermissionMode), 40))
	}
	if err := names.CheckPerson(s.Owner); err != nil && s.Owner != "" {
		return invalid("the owner: %v", err)
	}
	if len(s.OutputSchema) > 0 {
		if err := (&agents.OutputType{Schema: s.OutputSchema}).Validate(); err != nil {
			return invalid("%v", err)
		}
	}
	settings, err := json.Marshal(s.Settings)
	switch {
	case err != nil:
		return invalid("a session input is not JSON: %v", err)
	case len(settings) > limits.SettingsBytes:
		return invalid("the session's instructions and inputs have %d bytes; the limit is %d", len(settings), limits.SettingsBytes)
	}
	for _, input := range s.Inputs {
		if limits.TooDeep(input) {
			return invalid("a session input nests deeper than the limit of %d levels", limits.JSONDepth)
		}
	}
	return nil
}

// Message also moves Text into Content.
func Message(m *signals.Message) (err error) {
	if m.Key, err = Key(m.Key); err != nil {
		return err
	}
	switch m.Mode = signals.Mode(strings.ToLower(string(m.Mode))); m.Mode {
	case "":
		m.Mode = signals.ModeSend
	case signals.ModeSend, signals.ModeStart, signals.ModeSteer:
	default:
		return invalid("mode %q is not send, start or steer", m.Mode)
	}
	if m.TurnID != "" && m.Mode != signals.ModeSteer {
		return invalid(`turn_id needs the mode "steer"`)
	}
	if err := validateIDs(m.TurnID, m.RequestID); err != nil {
		return err
	}
	if m.By = strings.TrimSpace(m.By); m.By != "" && names.CheckPerson(m.By) != nil {
		return invalid("its sender: %v", names.CheckPerson(m.By))
	}
	if len(m.Traceparent) > maxIDBytes {
		return invalid("a traceparent has at most %d bytes", maxIDBytes)
	}
	if m.Stored != "" {
		if m.Text != "" || len(m.Content)+len(m.Context)+len(m.ClientTools) > 0 {
			return invalid("a stored message has no other content")
		}
		return nil
	}
	if m.Text != "" {
		m.Content, m.Text = append([]agents.Block{agents.TextBlock(m.Text)}, m.Content...), ""
	}
	if len(m.Context) > limits.ContextsPerInput {
		return invalid("the message has %d pieces of context; the limit is %d", len(m.Context), limits.ContextsPerInput)
	}
	return Content(m).Validate()
}

// Content returns what a valid payload holds, unless that is stored.
func Content(m *signals.Message) agents.Message {
	return agents.Message{Content: m.Content, Context: m.Context, ClientTools: m.ClientTools}
}

// KindOf returns the kind of callback that the answer's fields are for, or "" if they are for none or for several.
func KindOf(a *signals.Answer) agents.CallbackKind {
	approval := a.Decision != "" || a.Scope != "" || len(a.Arguments) > 0
	result := a.Result != nil || a.Error != "" || (a.Stored != "" && !approval)
	signIn := len(a.Connected)+len(a.Denied) > 0
	switch {
	case a.Text != "" && (approval || result || signIn || a.Happened != nil):
		return ""
	case a.Text != "":
		return agents.CallbackQuestion
	case a.Happened != nil && (approval || signIn || a.Error != "" || (result && !*a.Happened)):
		return ""
	case a.Happened != nil:
		return agents.CallbackDoubt
	case approval && !result && !signIn:
		return agents.CallbackApproval
	case result && !approval && !signIn && (a.Result == nil || a.Error == ""):
		return agents.CallbackClientTool
	case signIn && !approval && !result:
		return agents.CallbackSignIn
	}
	return ""
}

func Answer(a *signals.Answer) error {
	if err := normalizeAct(a.CallbackID, &a.Key, &a.By, a.Reason); err != nil {
		return err
	}
	a.Text = strings.TrimSpace(a.Text)
	a.Kind = agents.CallbackKind(strings.ToLower(string(a.Kind)))
	a.Decision = agents.Decision(strings.ToLower(string(a.Decision)))
	a.Scope = agents.Scope(strings.ToLower(string(a.Scope)))
	encoded, err := json.Marshal(a)
	switch kind, allow := KindOf(a), a.Decision == agents.DecisionAllow; {
	case err != nil:
		return invalid("the answer's arguments or result are not JSON")
	case len(a.Text) > limits.ReplyBytes:
		return invalid("the text has %d bytes; the limit is %s", len(a.Text), limits.Size(limits.ReplyBytes))
	case kind == "" && a.Kind == agents.CallbackQuestion:
		return invalid("a question is answered with some text, and nothing else")
	case len(encoded) > limits.AnswerBytes:
		return invalid("an answer in a signal has at most %s; a client puts a larger one in the archive", limits.Size(limits.AnswerBytes))
	case len(a.Fingerprint) > maxIDBytes:
		return invalid("the fingerprint has more than %d bytes", maxIDBytes)
	case kind == "" && (a.Happened != nil || a.Kind == agents.CallbackDoubt):
		return invalid("a doubt is answered with happened: true and perhaps a result, or with happened: false")
	case kind != "" && a.Kind != "" && a.Kind != kind:
		return invalid("the answer names the kind %.40q, and its fields are for the kind %s", a.Kind, kind)
	case kind == "":
		return invalid("an answer has either a decision (allow or deny), a result, an error, a text, or connected and denied sources")
	case a.Uncertain && (kind != agents.CallbackClientTool || a.Result != nil):
		return invalid("only a client tool's error can be uncertain")
	case kind != agents.CallbackApproval:
	case !allow && a.Decision != agents.DecisionDeny:
		return invalid("an approval is answered with the decision allow or deny, not %.40q", a.Decision)
	case a.Scope != "" && a.Scope != agents.ScopeOnce && (a.Scope != agents.ScopeSession || !allow):
		return invalid("scope %.40q does not fit: an allow is for once or for the session, a denial for once", a.Scope)
	case !allow && (len(a.Arguments) > 0 || a.Stored != ""):
		return invalid("only an allow can edit the arguments")
	}
	return nil
}

func Extension(e *signals.Extension) error {
	if e.Deadline = e.Deadline.UTC(); e.Deadline.IsZero() || e.Deadline.Year() > 9999 {
		return invalid(`an extension needs a deadline, such as "2030-01-31T17:00:00Z"`)
	}
	return normalizeAct(e.CallbackID, &e.Key, &e.By, e.Reason)
}

func Reassignment(r *signals.Reassignment) error {
	if len(r.Approvers) == 0 || len(r.Approvers) > limits.Approvers {
		return invalid("a reassignment names 1 to %d approvers", limits.Approvers)
	}
	r.Approvers = slices.Clone(r.Approvers)
	for i := range r.Approvers {
		r.Approvers[i] = strings.TrimSpace(r.Approvers[i])
		if err := names.CheckPerson(r.Approvers[i]); err != nil {
			return invalid("%v", err)
		} else if names.Among(r.Approvers[:i], r.Approvers[i]) {
			return invalid("approver %q is named twice", r.Approvers[i])
		}
	}
	return normalizeAct(r.CallbackID, &r.Key, &r.By, r.Reason)
}

func Claim(c *signals.Claim) error {
	switch c.Until = (time.Time{}); {
	case c.Claimant == "" || len(c.Claimant) > maxIDBytes:
		return invalid("a claim needs a claimant of at most %d bytes", maxIDBytes)
	case c.Seconds < 0 || c.Seconds > limits.LongestClaimSeconds:
		return invalid("a claim lasts from 1 to %d seconds", limits.LongestClaimSeconds)
	}
	return normalizeAct(c.CallbackID, &c.Key, new(string), "")
}

func normalizeAct(callbackID string, key, by *string, reason string) error {
	switch err := normalizeSender(key, by); {
	case err != nil:
		return err
	case callbackID == "" || len(callbackID) > maxIDBytes:
		return invalid("it needs a callback_id")
	case len(reason) > limits.ReasonBytes:
		return invalid("the reason has %d bytes; the limit is %d", len(reason), limits.ReasonBytes)
	}
	return nil
}

func normalizeSender(key, by *string) (err error) {
	if *key, err = Key(*key); err != nil {
		return err
	}
	*by = strings.TrimSpace(*by)
	switch err := names.CheckPerson(*by); {
	case *by == signals.Placeholder:
		return invalid("put your own name in place of %s", signals.Placeholder)
	case err != nil && *by != "":
		return invalid("%v", err)
	}
	return nil
}

func Interrupt(i *signals.Interrupt) error { return validateIDs(i.TurnID, i.RequestID) }

func Resume(r *signals.Resume) error {
	if err := r.Raise.Validate(); err != nil {
		return invalid("the raise: %v", err)
	}
	return validateIDs(r.TurnID, r.RequestID)
}

const maxIDBytes = 128

func validateIDs(turnID, requestID string) error {
	if turnID != "" && journal.TurnNumber(turnID) == 0 {
		return invalid("%q is not a turn id such as %q", turnID, journal.TurnID(1))
	}
	if len(requestID) > maxIDBytes {
		return invalid("a request_id has at most %d bytes", maxIDBytes)
	}
	return nil
}
