package journal

import (
	"encoding/json"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

// A View is the fold of one chapter. It is all of a turn's durable state, and
// the one source of its records, in workflows and in readers alike.
type View struct {
	// At is the position of the last item applied.
	At      Position `json:"at"`
	Started bool     `json:"started,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Taken is the number of the last delivery that took effect.
	Taken int `json:"taken,omitempty"`
	// Unread counts the inputs that no model call has been given.
	Unread int `json:"unread,omitempty"`

	Steps int `json:"steps,omitempty"`
	// Thinking: a model call has begun and not ended. Speaking: its reply was announced.
	Thinking bool `json:"thinking,omitempty"`
	Speaking bool `json:"speaking,omitempty"`
	// Briefed and Compacted say what was done to prepare the latest model call.
	Briefed   bool `json:"briefed,omitempty"`
	Compacted bool `json:"compacted,omitempty"`
	// SignIns counts the sign-ins that tool sources have asked for.
	SignIns int `json:"sign_ins,omitempty"`
	// Text is the latest reply that had any.
	Text  Body[Said]   `json:"text,omitzero"`
	Usage agents.Usage `json:"usage,omitzero"`
	// These describe the latest reply.
	Stop      agents.StopReason `json:"stop,omitempty"`
	Typed     bool              `json:"typed,omitempty"`
	Invalid   string            `json:"invalid,omitempty"`
	UsedTools bool              `json:"used_tools,omitempty"`
	LastStep  bool              `json:"last_step,omitempty"`
	// Truncations counts the latest replies in a row that hit the output cap.
	Truncations int             `json:"truncations,omitempty"`
	Failure     *agents.Failure `json:"failure,omitempty"`

	// Open holds the calls that have no result yet.
	Open []OpenCall `json:"open,omitempty"`
	// Pending holds the open callbacks, subagents' too, oldest first.
	Pending []Pending `json:"pending,omitempty"`

	// Made lists every call of the turn, unless Forgot is set.
	Made   []MadeCall `json:"made,omitempty"`
	Forgot bool       `json:"forgot,omitempty"`
}

// Stage is how far an open call has come.
type Stage string

// The stages.
const (
	Proposed Stage = ""
	Asking   Stage = "asking"
	Settled  Stage = "settled"
	Running  Stage = "running"
	Launched Stage = "launched"
	Hooking  Stage = "hooking"
)

// An OpenCall is a call without a result.
type OpenCall struct {
	Call
	Stage   Stage `json:"stage,omitempty"`
	SignIns int   `json:"sign_ins,omitempty"`
	// Edited says that the arguments are an approver's.
	Edited bool `json:"edited,omitempty"`
	// WorkflowID and Idle are a launched call's.
	WorkflowID string `json:"workflow_id,omitempty"`
	Idle       bool   `json:"idle,omitempty"`
	// Ran is what hooks are to see.
	Ran *Result `json:"ran,omitempty"`
}

// A MadeCall is what a completed record says of a call.
type MadeCall struct {
	Tool      string                `json:"tool"`
	Arguments Body[json.RawMessage] `json:"arguments"`
}

// Apply folds in the next item. The first item of another chapter starts afresh.
func (v *View) Apply(item *Item) {
	if item.Turn != v.At.Turn {
		*v = View{}
	}
	v.At = item.Position
	v.Taken = max(v.Taken, item.Delivery)
	v.Usage = v.Usage.Add(item.usage())
	switch {
	case item.Input != nil:
		v.Started = true
		v.Unread++
	case item.Entry != nil && !v.Thinking:
		v.Unread++
	case item.Step:
		v.Steps++
		v.Thinking, v.Unread, v.Briefed, v.Compacted = true, 0, false, false
	case item.Sources != nil:
		v.Briefed = true
	case item.Compacted != nil:
		v.Compacted = true
	case item.Speaking:
		v.Speaking = true
	case item.Reply != nil:
		v.applyReply(item.Reply)
	case item.Ask != nil:
		for _, pending := range item.Ask.Callbacks {
			v.open(pending)
		}
	case item.Update != nil:
		if pending := v.Callback(item.Update.Callback); pending != nil {
			pending.apply(item.Update)
			v.edit(&item.Update.Act)
		}
	case item.Resolve != nil:
		v.resolve(item.Resolve)
	case item.Run != "":
		v.change(item.Run, func(c *OpenCall) { c.Stage = Running })
	case item.Launch != nil:
		v.change(item.Launch.Call, func(c *OpenCall) { c.Stage, c.WorkflowID = Launched, item.Launch.WorkflowID })
	case item.Relayed != nil:
		v.change(item.Relayed.Call, func(c *OpenCall) { c.Idle = item.Relayed.Idle })
	case item.Ran != nil:
		v.change(item.Ran.Call, func(c *OpenCall) { c.Stage, c.Ran = Hooking, item.Ran })
	case item.Result != nil:
		v.Open = slices.DeleteFunc(v.Open, func(c OpenCall) bool { return c.ID == item.Result.Call })
		if v.Failure == nil {
			v.Failure = item.Result.Failure
		}
	case item.End != nil:
		v.Outcome = item.End
	}
}

func (v *View) open(pending Pending) {
	v.Pending = append(v.Pending, pending)
	if !pending.IsOwn() {
		return
	}
	if pending.Call == "" {
		v.SignIns++
	}
	v.change(pending.Call, func(c *OpenCall) {
		if c.Stage, c.Approval = Asking, nil; pending.Kind == agents.CallbackSignIn {
			c.SignIns++
		}
	})
}

func (v *View) resolve(resolve *Resolve) {
	if pending := v.Callback(resolve.Callback); pending != nil && pending.IsOwn() {
		v.change(pending.Call, func(c *OpenCall) { c.Stage = Settled })
		v.edit(&resolve.Act)
	}
	v.Pending = slices.DeleteFunc(v.Pending, func(p Pending) bool { return p.ID == resolve.Callback })
}

func (v *View) edit(act *Act) {
	v.change(act.Call, func(c *OpenCall) { c.Arguments, c.Edited = act.Edited, true })
}

func (v *View) applyReply(reply *Reply) {
	v.Thinking, v.Speaking = false, false
	v.UsedTools, v.LastStep = len(reply.Calls) > 0, reply.Last
	v.Stop, v.Typed, v.Invalid = reply.Stop, reply.Typed, reply.Invalid
	v.Failure = reply.Failure
	if reply.HasText || (reply.Stop != "" && !reply.Said.IsZero()) {
		v.Text = reply.Said
	}
	if reply.Truncated {
		v.Truncations++
	} else {
		v.Truncations = 0
	}
	for _, call := range reply.Calls {
		v.Open = append(v.Open, OpenCall{Call: call})
		if !v.Forgot {
			v.Made = append(v.Made, MadeCall{Tool: call.Tool, Arguments: call.Arguments})
		}
	}
}

func (v *View) change(callID string, change func(*OpenCall)) {
	if call := v.Call(callID); call != nil {
		change(call)
	}
}

// Callback returns the open callback with an id, or nil.
func (v *View) Callback(id string) *Pending {
	if i := slices.IndexFunc(v.Pending, func(p Pending) bool { return p.ID == id }); i >= 0 {
		return &v.Pending[i]
	}
	return nil
}

// Call returns the open call with an id, or nil.
func (v *View) Call(id string) *OpenCall {
	if i := slices.IndexFunc(v.Open, func(c OpenCall) bool { return c.ID == id }); i >= 0 {
		return &v.Open[i]
	}
	return nil
}

// In returns a copy of the open calls that are at any of the stages.
func (v *View) In(stages ...Stage) []OpenCall {
	return slices.DeleteFunc(slices.Clone(v.Open), func(c OpenCall) bool { return !slices.Contains(stages, c.Stage) })
}

// Active reports whether the turn has begun and not ended.
func (v *View) Active() bool { return v.Started && v.Outcome == nil }

// Blocked reports whether any callback is open.
func (v *View) Blocked() bool { return len(v.Pending) > 0 }

// Idle reports whether the turn, with its subagents, waits on nothing but callbacks.
func (v *View) Idle() bool {
	return v.Blocked() && !slices.ContainsFunc(v.Open, func(c OpenCall) bool {
		return c.Stage == Running || c.Stage == Hooking || (c.Stage == Launched && !c.Idle)
	})
}

// bound forgets the list of calls once it is large, as a workflow's state must not grow with its turn.
func (v *View) bound() {
	if Size(v.Made) > limits.InlineBytes {
		v.Made, v.Forgot = nil, true
	}
}

// Clone returns a view that shares no mutable memory with v.
func (v *View) Clone() View {
	clone := *v
	clone.Open, clone.Pending, clone.Made = slices.Clone(v.Open), slices.Clone(v.Pending), slices.Clone(v.Made)
	return clone
}
