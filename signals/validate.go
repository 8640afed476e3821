package signals

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", agents.ErrInvalidArgument, fmt.Sprintf(format, args...))
}

// ValidateSessionID reports an id that no session can have.
func ValidateSessionID(id string) error {
	switch {
	case id == "" || len(id) > limits.SessionIDBytes:
		return invalid("a session id has 1 to %d bytes, not %d", limits.SessionIDBytes, len(id))
	case strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(id) != id:
		// Temporal's SDK sends workflow ids in a header, which can hold nothing else.
		return invalid("a session id is printable ASCII with no space at either end; %q is not", id)
	}
	return nil
}

// NormalizeKey trims an idempotency key and checks its length. No key stays none.
func NormalizeKey(key string) (string, error) {
	trimmed := strings.TrimSpace(key)
	if n := utf8.RuneCountInString(trimmed); key != "" && (n == 0 || n > limits.KeyChars || !utf8.ValidString(key)) {
		return "", invalid("an idempotency key has 1 to %d characters of UTF-8 once trimmed; this one has %d", limits.KeyChars, n)
	}
	return trimmed, nil
}

// Validate reports what a session would refuse whatever its agent.
func (s Start) Validate() error {
	if len(s.Title) > limits.TitleBytes {
		return invalid("the title has %d bytes; the limit is %d", len(s.Title), limits.TitleBytes)
	}
	if s.PermissionMode.Decision() == "" {
		return invalid("permission mode %q is not auto, ask or deny", limits.Clip(string(s.PermissionMode), 40))
	}
	settings, err := json.Marshal(s.Settings)
	switch {
	case err != nil:
		return invalid("a session input is not JSON: %v", err)
	case len(settings) > limits.SettingsBytes:
		return invalid("the session's instructions and inputs have %d bytes; the limit is %d", len(settings), limits.SettingsBytes)
	case limits.TooDeep(settings):
		return invalid("a session input nests deeper than the limit of %d levels", limits.JSONDepth)
	}
	return nil
}

// Normalize puts the message in its one spelling, with Text moved into
// Content, or reports why a session would refuse it.
func (m *Message) Normalize() (err error) {
	if m.Key, err = NormalizeKey(m.Key); err != nil {
		return err
	}
	switch m.Mode = Mode(strings.ToLower(string(m.Mode))); m.Mode {
	case "":
		m.Mode = ModeSend
	case ModeSend, ModeStart, ModeSteer:
	default:
		return invalid("mode %q is not send, start or steer", m.Mode)
	}
	if m.TurnID != "" && m.Mode != ModeSteer {
		return invalid(`turn_id needs the mode "steer"`)
	}
	if err := validateIDs(m.TurnID, m.RequestID); err != nil {
		return err
	}
	if m.Stored != "" {
		if m.Text != "" || len(m.Content)+len(m.Context) > 0 {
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
	return agents.Message{Content: m.Content, Context: m.Context}.Validate()
}

// Normalize puts the answer in its one spelling, or reports why a session would refuse it.
func (a *Answer) Normalize() (err error) {
	if a.Key, err = NormalizeKey(a.Key); err != nil {
		return err
	}
	a.Decision = agents.Decision(strings.ToLower(string(a.Decision)))
	a.Scope = agents.Scope(strings.ToLower(string(a.Scope)))
	switch {
	case a.CallbackID == "" || len(a.CallbackID) > maxIDBytes:
		return invalid("an answer needs a callback_id")
	case a.Decision != agents.DecisionAllow && a.Decision != agents.DecisionDeny:
		return invalid("an approval is answered with the decision allow or deny, not %q", a.Decision)
	case a.Scope != "" && a.Scope != agents.ScopeOnce && (a.Scope != agents.ScopeSession || a.Decision != agents.DecisionAllow):
		return invalid("scope %q does not fit: an allow is for once or for the session, a denial for once", a.Scope)
	case len(a.Reason) > limits.ReasonBytes:
		return invalid("the reason has %d bytes; the limit is %d", len(a.Reason), limits.ReasonBytes)
	}
	return nil
}

// Normalize reports why a session would refuse the interrupt.
func (i *Interrupt) Normalize() error { return validateIDs(i.TurnID, i.RequestID) }

const maxIDBytes = 128

func validateIDs(turnID, requestID string) error {
	if turnID != "" && TurnNumber(turnID) == 0 {
		return invalid("%q is not a turn id such as %q", turnID, TurnID(1))
	}
	if len(requestID) > maxIDBytes {
		return invalid("a request_id has at most %d bytes", maxIDBytes)
	}
	return nil
}
