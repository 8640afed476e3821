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
	"reflect"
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
	// When is the time of a fact that yields entries.
	When time.Time `json:"when,omitzero" since:"2"`
	// CostBefore is, on the first item of a chapter, the cost of those before it.
	CostBefore *agents.Cost `json:"cost_before,omitempty" since:"2"`
	// Dropped holds, beside a Close, the messages that Temporal had accepted and the session never took.
	Dropped []Input `json:"dropped,omitempty" since:"2"`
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
	// Screened, Sources and Compacted prepare that call.
	Screened  *Screened  `json:"screened,omitempty"`
	Sources   *Sources   `json:"sources,omitempty"`
	Compacted *Compacted `json:"compacted,omitempty"`
	// Vetted says that hooks have seen the imported history. It holds the entries that the model reads otherwise, by number, and null for one that it does not read.
	Vetted *Body[Vetted] `json:"vetted,omitempty" since:"2"`
	// Repaired replaces the model's context by one that its provider takes.
	Repaired *Restart `json:"repaired,omitempty" since:"2"`
	// Reread: the next attempt at that call reads every input before this item too.
	Reread bool `json:"reread,omitempty" since:"2"`
	// Spent is a request to a model whose usage no reply has.
	Spent *Spent `json:"spent,omitempty" since:"2"`
	// Speaking: that call has written text.
	Speaking bool   `json:"speaking,omitempty"`
	Reply    *Reply `json:"reply,omitempty"`
	// Entry is a history entry that has no fact of its own, in its public JSON.
	Entry *Body[json.RawMessage] `json:"entry,omitempty"`
	// Hooks replaces the hooks' states.
	Hooks *Body[HookStates] `json:"hooks,omitempty"`
	// Swapped answers a subagent that would change them.
	Swapped *Swapped `json:"swapped,omitempty" since:"2"`

	Wait    *Opening `json:"ask,omitempty"`
	Update  *Update  `json:"update,omitempty"`
	Resolve *Resolve `json:"resolve,omitempty"`
	Refusal *Refusal `json:"refusal,omitempty"`

	// Kept repeats the doubts that the chapter before left open.
	Kept *Opening `json:"kept,omitempty" since:"2"`
	// Arrival is an event from outside. Unclaimed repeats those that no wait in the chapters before has taken.
	Arrival   *Arrival   `json:"arrival,omitempty" since:"2"`
	Unclaimed *[]Arrival `json:"unclaimed,omitempty" since:"2"`

	// Judged replaces the verdict on a call that has waited. Stale is the id of one that its worker sent back for that.
	Judged *Call  `json:"judged,omitempty" since:"2"`
	Stale  string `json:"stale,omitempty" since:"2"`
	// Run is the id of a tool call that was handed to a worker.
	Run    string  `json:"run,omitempty"`
	Again  *Again  `json:"again,omitempty" since:"2"`
	Launch *Launch `json:"launch,omitempty"`
	// Spawned is the id of a subagent's session that now exists.
	Spawned string   `json:"spawned,omitempty"`
	Relayed *Relayed `json:"relayed,omitempty"`
	// Detached is the receipt of a call that goes on as a task. Its Result follows.
	Detached *Result `json:"detached,omitempty" since:"2"`
	// Ran is a result that hooks have yet to see. The call's Result follows.
	Ran    *Result `json:"ran,omitempty"`
	Result *Result `json:"result,omitempty"`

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
	return it.Position == other.Position && it.kind() == other.kind()
}

// kind returns the index of the field that is set, or -1.
func (f *Fact) kind() int {
	fields := reflect.ValueOf(f).Elem()
	for i := range fields.NumField() {
		if !fields.Field(i).IsZero() {
			return i
		}
	}
	return -1
}

type plainItem Item

// storedItem has a fact that is aside under a name of its own, which format 1 reads as unknown.
type storedItem struct {
	plainItem
	Aside *Fact `json:"wait,omitempty"`
}

// UnmarshalJSON keeps an item of an unknown kind as it was written.
func (it *Item) UnmarshalJSON(data []byte) error {
	var stored storedItem
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if *it = Item(stored.plainItem); stored.Aside != nil && stored.Aside.Aside() {
		it.Fact = *stored.Aside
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
	stored := storedItem{plainItem: plainItem(it)}
	if it.Aside() {
		stored.Fact, stored.Aside = Fact{}, &it.Fact
	}
	return json.Marshal(stored)
}

// Input is a user's message.
type Input struct {
	Message Body[agents.Message] `json:"message"`
	// Opens says that the message began its turn.
	Opens bool   `json:"opens,omitempty"`
	Key   string `json:"key,omitempty"`
	By    string `json:"by,omitempty" since:"2"`
	// Resumes is set, with no message, when the turn carries on after one that failed or spent its budget. It is the turn that had the message.
	Resumes int `json:"resumes,omitempty" since:"2"`
	// Raise is what it then adds to the session's budget in money.
	Raise agents.Decimal `json:"raise,omitempty" since:"2"`
}

// Reply is the end of a model call.
type Reply struct {
	Said    Body[Said]   `json:"said,omitzero"`
	HasText bool         `json:"has_text,omitempty"`
	Calls   []Call       `json:"calls,omitempty"`
	Usage   agents.Usage `json:"usage,omitzero"`
	// Private says that the reasoning may tell of a private tool's calls.
	Private bool `json:"private,omitempty" since:"2"`
	// From says which model that usage is of.
	From *Source `json:"from,omitempty" since:"2"`
	// Blank: the model ended its work with nothing but white space.
	Blank bool `json:"blank,omitempty" since:"2"`
	// Incomplete: the reply was cut short. Truncated: by the output token cap.
	Incomplete bool `json:"incomplete,omitempty"`
	Truncated  bool `json:"truncated,omitempty"`
	// Last says that the agent allows no further iteration.
	Last bool `json:"last,omitempty"`
	// Stop says why the turn completes early. Said is then a hook's reason, if there is one, and no entry.
	Stop agents.StopReason `json:"stop,omitempty"`
	// Typed says that there is an output type, and Invalid why a final answer does not fit it.
	Typed   bool   `json:"typed,omitempty"`
	Invalid string `json:"invalid,omitempty"`
	// Failure fails the turn.
	Failure *agents.Failure `json:"failure,omitempty"`
}

// Screened says that hooks have seen the inputs through a position.
type Screened struct {
	Through Position `json:"through"`
	// Changed holds those that the model is to read otherwise.
	Changed []Rewrite `json:"changed,omitempty"`
}

// A Rewrite is what the model reads in place of an input. With no Message, it reads nothing.
type Rewrite struct {
	At      Position             `json:"at"`
	Message Body[agents.Message] `json:"message,omitzero"`
}

// Vetted is the body of that fact.
type Vetted map[int]json.RawMessage

// Said is the body of a reply.
type Said struct {
	Text      string                `json:"text,omitempty"`
	Reasoning string                `json:"reasoning,omitempty"`
	State     *agents.ProviderState `json:"state,omitempty"`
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
