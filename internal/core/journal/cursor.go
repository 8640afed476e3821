package journal

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A Cursor is what an agents.Cursor means.
type Cursor struct {
	Position
	// Within counts the events of the item that were read; 0 means all of them.
	Within int
	// Attempt and Offset say how much of the open reply's live text was read.
	Attempt, Offset int
}

// Lower case and no dashes, so that a cursor is safe in URLs, flags and headers.
var cursorEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

const cursorVersion = 1

func (c *Cursor) fields() []*int {
	return []*int{&c.Turn, &c.Index, &c.Within, &c.Attempt, &c.Offset}
}

// Encode returns the cursor's text, which ends in a checksum that ties it to the session.
func (c Cursor) Encode(sessionID string) agents.Cursor {
	data := []byte{cursorVersion}
	for _, field := range c.fields() {
		data = binary.AppendUvarint(data, uint64(*field))
	}
	sum := sha256.Sum256(append([]byte(sessionID+"\x00"), data...))
	return agents.Cursor(cursorEncoding.EncodeToString(append(data, sum[:6]...)))
}

// ParseCursor is the inverse of Encode. The empty text gives the zero Cursor,
// which is before every item.
func ParseCursor(sessionID string, text agents.Cursor) (Cursor, error) {
	var c Cursor
	if text == "" {
		return c, nil
	}
	data, _ := cursorEncoding.DecodeString(string(text))
	rest := data[min(1, len(data)):]
	for _, field := range c.fields() {
		value, n := binary.Uvarint(rest)
		*field, rest = int(min(value, math.MaxInt32)), rest[max(n, 0):]
	}
	// Whatever went wrong above, the text will not be the one that c encodes to.
	if c.Encode(sessionID) != text || c.Index == 0 {
		return Cursor{}, fmt.Errorf("%w: %q is not the id of an event or the cursor of a record of session %q",
			agents.ErrInvalidCursor, limits.Clip(string(text), 80), sessionID)
	}
	return c, nil
}
