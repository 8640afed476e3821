// Package journal defines what a session records, and derives from it all that
// is read: events, entries, records and the model's transcript.
//
// A journal is a sequence of items. Chapter n runs from the end of turn n-1
// through the end of turn n; the last chapter ends with the session. Items are
// facts, and one may yield several events or none. Cursors count those events,
// so what an existing kind of item yields can never change.
//
// The package is pure, so that workflows and readers can share it.
package journal

import (
	"bytes"
	"cmp"
	"encoding/json"
	"time"

	"github.com/perdure-run/agents"
)

// ImportedChapter holds the history that a session was started with, if it has
// one. It is in the archive from the start, and no workflow writes it.
const ImportedChapter = 0

// A Position is the place of an item. Turns and indexes count from 1.
type Position struct {
	Turn  int `json:"turn"`
	Index int `json:"index"`
}

// Before reports whether p comes before q.
func (p Position) Before(q Position) bool {
	return cmp.Or(cmp.Compare(p.Turn, q.Turn), cmp.Compare(p.Index, q.Index)) < 0
}

// ChapterStart returns the position of a chapter's first item.
func ChapterStart(turn int) Position { return Position{Turn: turn, Index: 1} }

// An Item is one fact in the journal.
type Item struct {
	Position
	// Delivery numbers the forwarded request that the item is the effect of.
	Delivery int `json:"delivery,omitempty"`
	Fact
	// Unknown holds the whole item when a later release wrote its kind.
	Unknown json.RawMessage `json:"-"`
}

// A Fact has exactly one field set.
type Fact struct {
	// Waiting: the session is between turns.
	Waiting bool   `json:"waiting,omitempty"`
	Input   *Input `json:"input,omitempty"`
	// Step: a model call began, and has read every input before this item.
	Step bool `json:"step,omitempty"`
	// Speaking: that call has written text.
	Speaking bool   `json:"speaking,omitempty"`
	Reply    *Reply `json:"reply,omitempty"`
	// Entry is a history entry that has no fact of its own, in its public JSON.
	Entry   *Body[json.RawMessage] `json:"entry,omitempty"`
	Ask     *Ask                   `json:"ask,omitempty"`
	Resolve *Resolve               `json:"resolve,omitempty"`
	// Run is the id of a tool call that was handed to a worker.
	Run    string   `json:"run,omitempty"`
	Result *Result  `json:"result,omitempty"`
	Notice *Notice  `json:"notice,omitempty"`
	End    *Outcome `json:"end,omitempty"`
	// Close: the session ended.
	Close *agents.Termination `json:"close,omitempty"`
	// Imported is an entry of the imported chapter, in its public JSON. ImportEnd ends that chapter.
	Imported  *json.RawMessage `json:"imported,omitempty"`
	ImportEnd bool             `json:"import_end,omitempty"`
	// Break ends a page in the middle of a chapter.
	Break bool `json:"break,omitempty"`
}

// Next returns the position of the item that follows.
func (it *Item) Next() Position {
	if it.End != nil || it.ImportEnd {
		return ChapterStart(it.Turn + 1)
	}
	return Position{Turn: it.Turn, Index: it.Index + 1}
}

// EndsPage reports whether the item is the last of a page.
func (it *Item) EndsPage() bool { return it.Break || it.End != nil || it.Close != nil || it.ImportEnd }

// IsImport reports whether the item is one that the imported chapter can have.
func (it *Item) IsImport() bool {
	return it.Fact == Fact{Break: true} || it.Fact == Fact{ImportEnd: true} || (it.Imported != nil && it.Fact == Fact{Imported: it.Imported})
}

// IsLike reports whether two items have the same place and kind.
func (it Item) IsLike(other Item) bool {
	return it.Position == other.Position && it.kinds() == other.kinds()
}

func (f *Fact) kinds() [14]bool {
	return [...]bool{
		f.Waiting, f.Input != nil, f.Step, f.Speaking, f.Reply != nil, f.Entry != nil, f.Ask != nil,
		f.Resolve != nil, f.Run != "", f.Result != nil, f.Notice != nil, f.End != nil, f.Close != nil, f.Break,
	}
}

type plainItem Item

// UnmarshalJSON keeps an item of an unknown kind as it was written.
func (it *Item) UnmarshalJSON(data []byte) error {
	if err := json.Unmarshal(data, (*plainItem)(it)); err != nil {
		return err
	}
	if it.Fact == (Fact{}) {
		it.Unknown = bytes.Clone(data)
	}
	return nil
}

// MarshalJSON gives back an item of an unknown kind as it was written.
func (it Item) MarshalJSON() ([]byte, error) {
	if it.Unknown != nil {
		return it.Unknown, nil
	}
	return json.Marshal(plainItem(it))
}

// Input is a user's message.
type Input struct {
	Message Body[agents.Message] `json:"message"`
	// Opens says that the message began its turn.
	Opens bool   `json:"opens,omitempty"`
	Key   string `json:"key,omitempty"`
}

// Reply is the end of a model call.
type Reply struct {
	Said    Body[Said]   `json:"said,omitzero"`
	HasText bool         `json:"has_text,omitempty"`
	Calls   []Call       `json:"calls,omitempty"`
	Usage   agents.Usage `json:"usage,omitzero"`
	// Incomplete: the reply was cut short. Truncated: by the output token cap.
	Incomplete bool `json:"incomplete,omitempty"`
	Truncated  bool `json:"truncated,omitempty"`
	// Last says that the agent allows no further iteration.
	Last bool `json:"last,omitempty"`
	// Failure fails the turn.
	Failure *agents.Failure `json:"failure,omitempty"`
}

// Said is the body of a reply.
type Said struct {
	Text      string                `json:"text,omitempty"`
	Reasoning string                `json:"reasoning,omitempty"`
	State     *agents.ProviderState `json:"state,omitempty"`
}

// Call is a tool call with the worker's verdict on it. Workflows know nothing
// of the agent, so changing an agent never breaks replay.
type Call struct {
	ID        string                `json:"id"`
	Tool      string                `json:"tool"`
	Arguments Body[json.RawMessage] `json:"arguments"`
	// Refusal is the result of a call that must not run.
	Refusal Body[agents.ToolOutput] `json:"refusal,omitzero"`
	// Question is set when the call needs an approval, which may stay open for Patience.
	Question Body[Question] `json:"question,omitzero"`
	Patience time.Duration  `json:"patience,omitempty"`
	// Repeatable says that the tool may be entered again.
	Repeatable bool          `json:"repeatable,omitempty"`
	Timeout    time.Duration `json:"timeout,omitempty"`
}

// Grant identifies the call's tool and arguments, for an allow that lasts the session.
func (c *Call) Grant() string { return c.Tool + " " + c.Arguments.Digest() }

// Question is what a callback shows beside the call's arguments.
type Question struct {
	Kind  agents.CallbackKind `json:"kind"`
	Title string              `json:"title"`
	Tool  agents.ToolSpec     `json:"tool"`
}

// Ask opens a callback for every call of the latest reply that has a question.
type Ask struct {
	At time.Time `json:"at"`
}

// Resolve settles the callback of a call.
type Resolve struct {
	Call       string            `json:"call"`
	Resolution agents.Resolution `json:"resolution"`
	Answer     *agents.Answer    `json:"answer,omitempty"`
	// Key is the answer's idempotency key.
	Key string `json:"key,omitempty"`
	// Grant is set by an allow that lasts the session.
	Grant string `json:"grant,omitempty"`
}

// Result is the one result of a call.
type Result struct {
	Call   string                  `json:"call"`
	Output Body[agents.ToolOutput] `json:"output"`
	// Shown replaces Output for the model, when that is too large to show.
	Shown   Body[agents.ToolOutput] `json:"shown,omitzero"`
	IsError bool                    `json:"is_error,omitempty"`
	Outcome agents.Outcome          `json:"outcome"`
	// Failure fails the turn.
	Failure *agents.Failure `json:"failure,omitempty"`
}

// ErrorResult returns a result that the runtime words itself.
func ErrorResult(call string, outcome agents.Outcome, text string) *Result {
	return &Result{Call: call, Output: Inline(TextOutput(text)), IsError: true, Outcome: outcome}
}

// NotRun returns the result of a call that never began.
func NotRun(call, why string) *Result {
	return ErrorResult(call, agents.OutcomeNotRun, NotRunText(why))
}

// NotRunText tells the model that a call never began.
func NotRunText(why string) string { return "The tool was not run: " + why }

// Uncertain returns the result of a call that may have had its effect.
func Uncertain(call, why string) *Result {
	return ErrorResult(call, agents.OutcomeUnknown, UncertainText(why))
}

// UncertainText tells the model that a call may have had its effect.
func UncertainText(why string) string {
	return "The outcome is unknown: " + why + " The effect of this call is uncertain; check before repeating it."
}

// TextOutput returns a tool output of one text block.
func TextOutput(text string) agents.ToolOutput {
	return agents.ToolOutput{Content: []agents.Block{agents.TextBlock(text)}}
}

// Notice is a message for the developer.
type Notice struct {
	Level   agents.Level      `json:"level"`
	Source  string            `json:"source"`
	Message string            `json:"message"`
	Details map[string]string `json:"details,omitempty"`
}

// The kinds of Outcome.
const (
	Completed   = "completed"
	Interrupted = "interrupted"
	Failed      = "failed"
)

// Outcome is how a turn ended.
type Outcome struct {
	Kind       string            `json:"type"`
	StopReason agents.StopReason `json:"stop_reason,omitempty"`
	Cause      agents.Cause      `json:"cause,omitempty"`
	Failure    *agents.Failure   `json:"error,omitempty"`
	// raw is the outcome as it was read, which a later release may have written.
	raw json.RawMessage
}

type plainOutcome Outcome

// UnmarshalJSON keeps an outcome of an unknown kind as it was written.
func (o *Outcome) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*plainOutcome)(o))
	if o.Kind != Completed && o.Kind != Interrupted && o.Kind != Failed && o.Kind != "" {
		o.raw = bytes.Clone(data)
		return nil
	}
	return err
}

// MarshalJSON gives back an outcome of an unknown kind as it was written.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o.raw != nil {
		return o.raw, nil
	}
	return json.Marshal(plainOutcome(o))
}
