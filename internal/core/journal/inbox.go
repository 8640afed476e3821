package journal

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
)

// InboxOrder sorts the callbacks of all sessions, oldest first. A callback keeps its place while others open and close.
func InboxOrder(a, b agents.Callback) int {
	// The shorter id is that of the earlier call: the ninth comes before the tenth.
	return cmp.Or(a.OpenedAt.Compare(b.OpenedAt), strings.Compare(a.SessionID, b.SessionID), cmp.Compare(len(a.ID), len(b.ID)), strings.Compare(a.ID, b.ID))
}

type inboxPlace struct {
	OpenedAt      time.Time
	SessionID, ID string
}

// InboxCursor returns the text of a callback's place in [InboxOrder].
func InboxCursor(c agents.Callback) string {
	return base64.RawURLEncoding.EncodeToString(mustEncode(inboxPlace{c.OpenedAt, c.SessionID, c.ID}))
}

// ParseInboxCursor returns as much of the callback as gives its place. No text is the place before all.
func ParseInboxCursor(text string) (agents.Callback, error) {
	var place inboxPlace
	if data, err := base64.RawURLEncoding.DecodeString(text); text != "" && (err != nil || json.Unmarshal(data, &place) != nil) {
		return agents.Callback{}, fmt.Errorf("%w: %.80q is not the next of a page of callbacks", agents.ErrInvalidCursor, text)
	}
	return agents.Callback{OpenedAt: place.OpenedAt, SessionID: place.SessionID, ID: place.ID}, nil
}
