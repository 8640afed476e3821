package agents

import (
	"encoding/json"
	"time"
)

// An OutsideEvent is news for a session from another system, such as that a document has arrived.
// It ends one wait of [BuiltinWaitForEvent], and is kept until there is one. It starts no turn.
type OutsideEvent struct {
	Name string `json:"name"`
	// Subject says what it is about, such as an order's number. A wait that names a subject takes only the events that have it.
	Subject string `json:"subject,omitempty"`
	// Payload is any JSON. The model reads it marked as outside data.
	Payload json.RawMessage `json:"payload,omitempty"`
	// By is who sent it. The runtime takes it on trust; the gateway sets it to a verified identity.
	By string `json:"by,omitempty"`
	// ID and At are set by the runtime, when the session takes the event.
	ID string    `json:"id,omitempty"`
	At time.Time `json:"at,omitzero"`
}
