package agents

// A Cursor is an opaque position in one session's events. It holds for the
// session's whole life, so it can be stored. The empty cursor is the start.
type Cursor string

// A Position is something to resume after: a [Cursor], a [Record] or an [Event].
type Position interface {
	Position() Cursor
}

// Position returns c.
func (c Cursor) Position() Cursor { return c }
