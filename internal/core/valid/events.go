package valid

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

var eventName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.:/-]*$`)

// EventName reports a name that no event can have, and so none should be waited for.
func EventName(name string) error {
	if !eventName.MatchString(name) || len(name) > maxIDBytes {
		return invalid("an event's name has up to %d bytes of letters, digits and the marks _ . : / -; %.80q does not", maxIDBytes, name)
	}
	return nil
}

// Subject trims that of an event.
func Subject(subject string) (string, error) {
	subject = strings.TrimSpace(subject)
	if len(subject) > maxIDBytes || !utf8.ValidString(subject) || strings.ContainsFunc(subject, unicode.IsControl) {
		return "", invalid("an event's subject is one line of up to %d bytes; %.80q is not", maxIDBytes, subject)
	}
	return subject, nil
}

// Event checks one, and trims its texts.
func Event(e *signals.Event) (err error) {
	e.Name = strings.TrimSpace(e.Name)
	switch e.Subject, err = Subject(e.Subject); {
	case err != nil:
		return err
	case len(e.Payload) > limits.EventBytes:
		return invalid("the payload of the event %.80q has %d bytes; the limit is %s", e.Name, len(e.Payload), limits.Size(limits.EventBytes))
	case len(e.Payload) > 0 && (limits.TooDeep(e.Payload) || !json.Valid(e.Payload) || !utf8.Valid(e.Payload)):
		return invalid("the payload of the event %.80q is not JSON in UTF-8 of at most %d levels", e.Name, limits.JSONDepth)
	}
	return cmp.Or(EventName(e.Name), normalizeSender(&e.Key, &e.By), validateIDs("", e.RequestID))
}

// Wake checks one, and trims its texts.
func Wake(w *signals.Wake) error {
	if len(w.WaitID) > maxIDBytes {
		return invalid("a wait_id has at most %d bytes", maxIDBytes)
	}
	return normalizeSender(&w.Key, &w.By)
}
