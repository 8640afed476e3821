package signals

import (
	"encoding/json"

	"github.com/perdure-run/agents"
)

// The signals of a session's workflow. Its active turn passes them on to it.
// Cancelling the workflow ends the session.
const (
	MessageSignal   = "message"   // takes a [Message]
	AnswerSignal    = "answer"    // takes an [Answer]
	ExtendSignal    = "extend"    // takes an [Extension]
	ReassignSignal  = "reassign"  // takes a [Reassignment]
	ClaimSignal     = "claim"     // takes a [Claim]
	InterruptSignal = "interrupt" // takes an [Interrupt], or nothing
	ResumeSignal    = "resume"    // takes a [Resume], or nothing
	EventSignal     = "event"     // takes an [Event]
	WakeSignal      = "wake"      // takes a [Wake], or nothing
)

// Mode says what a [Message] does about an active turn.
type Mode string

// The modes.
const (
	ModeSend  Mode = "send"  // joins the active turn, or starts one
	ModeStart Mode = "start" // starts a turn, or is refused as busy
	ModeSteer Mode = "steer" // joins the active turn, or is refused
)

// Message is the payload of [MessageSignal]. It has one of Text, Content and Stored.
type Message struct {
	Text        string            `json:"text,omitempty"`
	Content     []agents.Block    `json:"content,omitempty"`
	Context     []agents.Context  `json:"context,omitempty"`
	ClientTools []agents.ToolSpec `json:"client_tools,omitempty"`
	// Stored is the hash of a message that the caller put in the archive.
	Stored string `json:"stored,omitempty"`
	// By is who sends it. The runtime takes it on trust.
	By string `json:"by,omitempty" since:"2"`
	// Mode is [ModeSend] when empty.
	Mode Mode `json:"mode,omitempty"`
	// TurnID restricts a steer to that turn.
	TurnID string `json:"turn_id,omitempty"`
	// Key is the idempotency key.
	Key string `json:"key,omitempty"`
	// RequestID asks for a receipt in the journal. Without one, a refusal is a notice.
	RequestID string `json:"request_id,omitempty"`
	// Traceparent is the sender's span, as in the W3C header. A turn that the message begins joins its trace.
	Traceparent string `json:"traceparent,omitempty"`
}

// Placeholder stands for the sender's name in the samples that the Temporal UI shows. A signal that still has it is refused.
const Placeholder = "<your name>"

// Answer is the payload of [AnswerSignal].
type Answer struct {
	CallbackID string `json:"callback_id"`
	agents.Answer
	// Stored is the hash of an [agents.Answer] in the archive, whose arguments or result are too large for a signal.
	Stored string `json:"stored,omitempty"`
	// Key is recorded with the answer, so that its sender can recognize it.
	Key string `json:"key,omitempty"`
	// Fingerprint is recorded with Key, and tells a repeat from another answer with that key.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Extension is the payload of [ExtendSignal].
type Extension struct {
	CallbackID string `json:"callback_id"`
	agents.Extension
	Key string `json:"key,omitempty"`
}

// Reassignment is the payload of [ReassignSignal].
type Reassignment struct {
	CallbackID string `json:"callback_id"`
	agents.Reassignment
	Key string `json:"key,omitempty"`
}

// Claim is the payload of [ClaimSignal].
type Claim struct {
	CallbackID string `json:"callback_id"`
	agents.Claim
	Key string `json:"key,omitempty"`
}

// Interrupt is the payload of [InterruptSignal].
type Interrupt struct {
	// TurnID restricts the interrupt to that turn.
	TurnID    string `json:"turn_id,omitempty"`
	RequestID string `json:"request_id,omitempty"`
}

// Resume is the payload of [ResumeSignal]. It starts a turn that carries on after the latest, which failed.
type Resume struct {
	// TurnID restricts it to that turn, and makes a repeat give the same new turn.
	TurnID    string `json:"turn_id,omitempty"`
	RequestID string `json:"request_id,omitempty"`
	// Raise adds that many US dollars to the session's budget.
	Raise agents.Decimal `json:"raise,omitempty"`
}

// Event is the payload of [EventSignal]. See [agents.OutsideEvent]. Only a root session takes one, also for its subagents.
type Event struct {
	Name    string          `json:"name"`
	Subject string          `json:"subject,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
	// By, Key and RequestID are as in a [Message].
	By        string `json:"by,omitempty"`
	Key       string `json:"key,omitempty"`
	RequestID string `json:"request_id,omitempty"`
}

// Wake is the payload of [WakeSignal]. It ends sleeps and waits for events before their time.
type Wake struct {
	// WaitID restricts it to one wait, so that a repeat cannot end the next.
	WaitID string `json:"wait_id,omitempty"`
	By     string `json:"by,omitempty"`
	Key    string `json:"key,omitempty"`
}
