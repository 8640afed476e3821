package journal

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/signals"
)

// A View is the fold of one chapter. It is all of a turn's durable state, and
// the one source of its records, in workflows and in readers alike.
type View struct {
	// At is the position of the last item applied.
	At      Position `json:"at"`
	Started bool     `json:"started,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Resumes is the turn whose message this one carries on with, if it has none of its own.
	Resumes int `json:"resumes,omitempty" since:"2"`
	// Firing is the id of the schedule's firing that sent that message, if one did.
	Firing string `json:"firing,omitempty" since:"2"`
	// When is that of the last item that had a time.
	When time.Time `json:"when,omitzero" since:"2"`
	// Hooks are the states that the chapter last wrote, where a subagent finds its root's.
	Hooks Body[HookStates] `json:"hooks,omitzero" since:"2"`
	// Taken is the number of the last delivery that took effect.
	Taken int `json:"taken,omitempty"`
	// Unread counts the inputs that no model call has been given.
	Unread int `json:"unread,omitempty"`
	// Steered says that a user's message is among them.
	Steered bool `json:"steered,omitempty" since:"2"`
	// Unclaimed holds the events that no wait has taken, oldest first. Overflowed numbers the latest deliveries of events that found no room.
	Unclaimed  []Arrival `json:"unclaimed,omitempty" since:"2"`
	Overflowed []int     `json:"overflowed,omitempty" since:"2"`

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
	Text   Body[Said]          `json:"text,omitzero"`
	Usage  agents.Usage        `json:"usage,omitzero"`
	Models []agents.ModelUsage `json:"models,omitempty" since:"2"`
	// Unpriced says that a whole reply had no known cost. One that broke off often has none, and is no sign that the next will not.
	Unpriced bool `json:"unpriced,omitempty" since:"2"`
	// CostBefore is that of the earlier turns.
	CostBefore *agents.Cost `json:"cost_before,omitempty" since:"2"`
	// These describe the latest reply.
	Stop      agents.StopReason `json:"stop,omitempty"`
	Typed     bool              `json:"typed,omitempty"`
	Invalid   string            `json:"invalid,omitempty"`
	UsedTools bool              `json:"used_tools,omitempty"`
	LastStep  bool              `json:"last_step,omitempty"`
	// Truncations counts the latest replies in a row that hit the output cap.
	Truncations int             `json:"truncations,omitempty"`
	Failure     *agents.Failure `json:"failure,omitempty"`
	// Blanks counts those that said nothing.
	Blanks int `json:"blanks,omitempty" since:"2"`
	Rut    Rut `json:"rut,omitzero" since:"2"`

	// Open holds the calls that have no result yet.
	Open []OpenCall `json:"open,omitempty"`
	// Waits holds those that are open, subagents' too, oldest first.
	Waits []Wait `json:"pending,omitempty"`
	// Settled holds the ids of the doubts that were settled. Found holds those that had happened, until a model call reads so.
	Settled []string  `json:"settled,omitempty" since:"2"`
	Found   []Finding `json:"found,omitempty" since:"2"`
	// Heard holds them from then until the user speaks again.
	Heard []Finding `json:"heard,omitempty" since:"2"`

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
	Settled  Stage = "settled" // its wait is over
	Running  Stage = "running"
	Resting  Stage = "resting" // between two attempts
	Launched Stage = "launched"
	Hooking  Stage = "hooking"
)

// An OpenCall is a call without a result.
type OpenCall struct {
	Call
	Stage   Stage `json:"stage,omitempty"`
	SignIns int   `json:"sign_ins,omitempty"`
	// Approvals counts those that it has opened, and Allowed is the last that let it go on.
	Approvals int   `json:"approvals,omitempty" since:"2"`
	Allowed   *Wait `json:"allowed,omitempty" since:"2"`
	// Questions counts those that it has opened, and Answered is the latest of its tool's.
	Questions int       `json:"questions,omitempty" since:"2"`
	Answered  *Answered `json:"answered,omitempty" since:"2"`
	// Begun says that it has been handed to a worker.
	Begun bool `json:"begun,omitempty" since:"2"`
	// Stale says that its worker has sent it back to be judged again.
	Stale bool `json:"stale,omitempty" since:"2"`
	// Tried counts the attempts that may have reached the tool and did not end the call. Again is the latest that was made.
	Tried int    `json:"tried,omitempty" since:"2"`
	Again *Again `json:"again,omitempty" since:"2"`
	// Edited says that the arguments are an approver's.
	Edited bool `json:"edited,omitempty"`
	// Detached says that it is a task.
	Detached bool `json:"detached,omitempty" since:"2"`
	// WorkflowID, Idle and Dormant are a launched call's.
	WorkflowID string `json:"workflow_id,omitempty"`
	Idle       bool   `json:"idle,omitempty"`
	Dormant    bool   `json:"dormant,omitempty" since:"2"`
	// Ran is what hooks are to see.
	Ran *Result `json:"ran,omitempty"`
}

// A MadeCall is what a record says of a call.
type MadeCall struct {
	Tool       string                `json:"tool"`
	Arguments  Body[json.RawMessage] `json:"arguments"`
	ID         string                `json:"id,omitempty" since:"2"`
	Edited     Body[json.RawMessage] `json:"edited,omitzero" since:"2"`
	Outcome    agents.Outcome        `json:"outcome,omitempty" since:"2"`
	IsError    bool                  `json:"is_error,omitempty" since:"2"`
	ApprovedBy []string              `json:"approved_by,omitempty" since:"2"`
	Private    bool                  `json:"private,omitempty" since:"2"`
}

// Apply folds in the next item. The first item of another chapter starts afresh.
func (v *View) Apply(item *Item) {
	if item.Turn != v.At.Turn {
		*v = View{CostBefore: item.CostBefore}
	}
	v.At, v.When = item.Position, cmp.Or(item.When, v.When)
	v.Taken = max(v.Taken, item.Delivery)
	v.Usage, v.Models = v.Usage.Add(item.usage()), AddModels(v.Models, item.models())
	if spent := item.spent(); spent != nil && spent.Source != (Source{}) && spent.Cost == "" && spent.Error == "" {
		v.Unpriced = true
	}
	switch {
	case item.Input != nil:
		v.Started, v.Resumes, v.Rut, v.Heard = true, max(v.Resumes, item.Input.Resumes), Rut{}, nil
		v.Unread++
		if v.Steered = !item.Input.Opens; item.Input.Opens && strings.HasPrefix(item.Input.By, signals.FiringPrefix) {
			v.Firing = item.Input.By
		}
	case item.Arrival != nil:
		v.keep(*item.Arrival)
	case item.Unclaimed != nil:
		v.Unclaimed = *item.Unclaimed
	case item.Refusal != nil && item.Refusal.Fault == Full:
		v.overflow(item.Delivery)
	case item.Entry != nil && !v.Thinking:
		v.Unread++
	case item.Step:
		v.Steps++
		v.Thinking, v.Briefed, v.Compacted = true, false, false
		v.read()
	case item.Reread:
		v.read()
	case item.Sources != nil:
		v.Briefed = true
	case item.Compacted != nil:
		v.Compacted = true
	case item.Speaking:
		v.Speaking = true
	case item.Reply != nil:
		v.applyReply(item.Reply)
	case item.Wait != nil:
		for _, wait := range item.Wait.Waits {
			v.open(wait)
		}
	case item.Kept != nil:
		v.Waits = append(v.Waits, item.Kept.Waits...)
	case item.Update != nil:
		if wait := v.Wait(item.Update.Callback); wait != nil {
			wait.apply(item.Update)
			v.edit(&item.Update.Act)
		}
	case item.Resolve != nil:
		v.resolve(item.Resolve)
	case item.Hooks != nil:
		v.Hooks = *item.Hooks
	case item.Judged != nil:
		v.change(item.Judged.ID, func(c *OpenCall) { c.Call, c.Stage = *item.Judged, Proposed })
		v.note(item.Judged.ID, func(made *MadeCall) { made.Private = item.Judged.Private })
	case item.Stale != "":
		v.change(item.Stale, func(c *OpenCall) { c.Stage, c.Stale = Settled, true })
	case item.Run != "":
		v.change(item.Run, func(c *OpenCall) { c.Stage, c.Begun = Running, true })
	case item.Again != nil:
		v.change(item.Again.Call, func(c *OpenCall) {
			if c.Stage, c.Again = Resting, item.Again; item.Again.Entered {
				c.Tried++
			}
		})
	case item.Launch != nil:
		v.change(item.Launch.Call, func(c *OpenCall) { c.Stage, c.WorkflowID = Launched, item.Launch.WorkflowID })
	case item.Relayed != nil:
		v.change(item.Relayed.Call, func(c *OpenCall) { c.Idle, c.Dormant = item.Relayed.Idle, item.Relayed.Dormant })
	case item.Detached != nil:
		v.change(item.Detached.Call, func(c *OpenCall) { c.Detached = true })
		v.Rut = Rut{}
	case item.Ran != nil:
		v.change(item.Ran.Call, func(c *OpenCall) { c.Stage, c.Ran = Hooking, item.Ran })
	case item.Result != nil:
		v.applyResult(item.Result)
	case item.End != nil:
		v.Outcome = item.End
	}
}

func (v *View) open(wait Wait) {
	v.Waits = append(v.Waits, wait)
	if !wait.IsOwn() || !wait.Kind.Rules().Parks {
		return
	}
	if wait.Call == "" && wait.Kind == SignIn {
		v.SignIns++
	}
	v.change(wait.Call, func(c *OpenCall) {
		switch c.Stage = Asking; wait.Kind {
		case Approval:
			c.Approval = nil
			c.Approvals++
		case SignIn:
			c.SignIns++
		case Asked:
			c.Questions++
		}
	})
}

func (v *View) resolve(resolve *Resolve) {
	if wait := v.Wait(resolve.Callback); wait != nil && wait.IsOwn() && wait.Kind.Rules().Parks {
		v.change(wait.Call, func(c *OpenCall) { c.Stage = Settled })
		v.edit(&resolve.Act)
		if wait.OfTool && resolve.Answer != nil {
			v.change(wait.Call, func(c *OpenCall) { c.Answered = &Answered{Question: wait.Question, Text: resolve.Answer.Text} })
		}
		if answer := resolve.Answer; answer != nil && answer.Decision == agents.DecisionAllow {
			allowed := *wait
			allowed.apply(&Update{Act: resolve.Act})
			v.allow(&allowed)
		}
	}
	if resolve.Finding != nil {
		v.settle(resolve.Finding)
	} else if waking := resolve.Waking; waking != nil && waking.Event != nil {
		v.Unclaimed = slices.DeleteFunc(slices.Clone(v.Unclaimed), func(a Arrival) bool { return a.ID == waking.Event.ID })
	}
	if wait := v.Wait(resolve.Callback); wait != nil && resolve.Waking != nil {
		v.change(wait.Via, func(c *OpenCall) { c.Dormant = false }) // until the subagent says so again
	}
	v.Waits = slices.DeleteFunc(v.Waits, func(p Wait) bool { return p.ID == resolve.Callback })
}

func (v *View) edit(act *Act) {
	v.change(act.Call, func(c *OpenCall) {
		if c.Unedited.IsZero() {
			c.Unedited = c.Arguments
		}
		// The business key and the allows were for other arguments.
		c.Arguments, c.Edited, c.BusinessKey, c.Allowers, c.Met = act.Edited, true, "", nil, nil
		v.note(c.ID, func(made *MadeCall) { made.Edited, made.ApprovedBy = act.Edited, nil })
	})
}

func (v *View) allow(approval *Wait) {
	v.change(approval.Call, func(c *OpenCall) {
		c.allow(approval)
		c.Allowed = approval
		v.note(c.ID, func(made *MadeCall) { made.ApprovedBy = c.ApprovedBy() })
	})
}

// note changes what records say of a call, which is most often among the last.
func (v *View) note(callID string, change func(*MadeCall)) {
	for i := range slices.Backward(v.Made) {
		if v.Made[i].ID == callID {
			change(&v.Made[i])
			return
		}
	}
}

func (v *View) applyResult(result *Result) {
	v.note(result.Call, func(made *MadeCall) { made.Outcome, made.IsError = result.Outcome, result.IsError })
	v.change(result.Call, func(c *OpenCall) { v.Rut.add(&c.Call, result) })
	switch v.Open = slices.DeleteFunc(v.Open, func(c OpenCall) bool { return c.ID == result.Call }); {
	case result.OfTask && v.Stop == "":
		v.Unread++
	case !result.OfTask && !v.AwaitsCalls():
		v.Rut.endStep()
	}
	if v.Failure == nil {
		v.Failure = result.Failure
	}
}

func (v *View) applyReply(reply *Reply) {
	v.Thinking, v.Speaking = false, false
	v.UsedTools, v.LastStep = len(reply.Calls) > 0, reply.Last
	v.Stop, v.Typed, v.Invalid = reply.Stop, reply.Typed, reply.Invalid
	v.Failure = reply.Failure
	if reply.HasText || (reply.Stop != "" && !reply.Said.IsZero()) {
		v.Text = reply.Said
	}
	v.Truncations, v.Blanks = inARow(v.Truncations, reply.Truncated), inARow(v.Blanks, reply.Blank)
	for _, call := range reply.Calls {
		v.Open = append(v.Open, OpenCall{Call: call})
		if !v.Forgot {
			v.Made = append(v.Made, MadeCall{ID: call.ID, Tool: call.Tool, Arguments: call.Arguments, Private: call.Private})
		}
	}
}

func inARow(before int, again bool) int {
	if again {
		return before + 1
	}
	return 0
}

func (v *View) change(callID string, change func(*OpenCall)) {
	if call := v.Call(callID); call != nil {
		change(call)
	}
}

// Wait returns the open wait with an id, or nil.
func (v *View) Wait(id string) *Wait {
	if i := slices.IndexFunc(v.Waits, func(p Wait) bool { return p.ID == id }); i >= 0 {
		return &v.Waits[i]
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

// Where returns a copy of the open waits that pass a test.
func (v *View) Where(passes func(*Wait) bool) (waits []Wait) {
	for i := range v.Waits {
		if passes(&v.Waits[i]) {
			waits = append(waits, v.Waits[i])
		}
	}
	return waits
}

// Inbox returns the open callbacks.
func (v *View) Inbox() []Wait { return v.Where(func(w *Wait) bool { return w.Kind.Rules().Inbox }) }

// Pauses returns the outages that the turn and its subagents wait out.
func (v *View) Pauses() []Wait { return v.Where(func(w *Wait) bool { return w.Kind == Pause }) }

// Blocker returns the callback that must be answered for a wait to end, if the wait blocks the turn.
// That is the wait itself, or the one that its key names.
func (v *View) Blocker(wait *Wait) *Wait {
	switch rules := wait.Kind.Rules(); {
	case !rules.Blocks:
		return nil
	case rules.Inbox:
		return wait
	}
	return v.Wait(wait.Key)
}

// Blockers returns the callbacks that block the turn, oldest first.
func (v *View) Blockers() []Wait {
	blocking := map[string]bool{}
	for i := range v.Waits {
		if blocker := v.Blocker(&v.Waits[i]); blocker != nil {
			blocking[blocker.ID] = true
		}
	}
	return v.Where(func(w *Wait) bool { return blocking[w.ID] })
}

// Blocked reports whether the turn needs an answer.
func (v *View) Blocked() bool {
	return slices.ContainsFunc(v.Waits, func(w Wait) bool { return v.Blocker(&w) != nil })
}

// Idle reports whether the turn, with its subagents, is in no work and no wait that keeps a session from being idle.
func (v *View) Idle() bool {
	return len(v.Waits) > 0 && !slices.ContainsFunc(v.Waits, func(w Wait) bool { return !w.Kind.Rules().Idle }) && !v.isAtWork()
}

// Sleeps returns the sleeps and the waits for events, subagents' too.
func (v *View) Sleeps() []Wait { return v.Where(func(w *Wait) bool { return w.Kind.Rules().Dormant }) }

// Dormant reports whether the turn, with its subagents, has one of those, and is in no work and no outage.
func (v *View) Dormant() bool {
	return len(v.Sleeps()) > 0 && len(v.Pauses()) == 0 && !v.isAtWork() && !v.OwesStep() && !slices.ContainsFunc(v.In(Proposed, Settled), v.HasPlaceFor)
}

// OwesStep reports whether the model is to be called now.
func (v *View) OwesStep() bool {
	return !v.Thinking && !v.AwaitsCalls() && (v.Unread > 0 || (v.UsedTools && !v.LastStep))
}

// HasPlaceFor is false of a subagent that must wait for another to end. A task that only waits
// gives its place up, or a few that wait for days would keep the rest from beginning.
func (v *View) HasPlaceFor(call OpenCall) bool {
	return call.Spawn == nil || call.Spawn.Lanes > len(slices.DeleteFunc(v.In(Running, Launched), func(c OpenCall) bool {
		return c.Spawn == nil || (c.Detached && (c.Idle || c.Dormant))
	}))
}

func (v *View) isAtWork() bool {
	return (v.Thinking && !v.AwaitsSignIn()) || slices.ContainsFunc(v.Open, func(c OpenCall) bool {
		return c.Stage == Running || c.Stage == Hooking || (c.Stage == Launched && !c.Idle && !c.Dormant)
	})
}

// AwaitsSignIn reports whether the model call waits for one that a tool source wants.
func (v *View) AwaitsSignIn() bool {
	return slices.ContainsFunc(v.Waits, func(w Wait) bool { return w.IsOwn() && w.Kind == SignIn && w.Call == "" })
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
	clone.Open, clone.Waits, clone.Made = slices.Clone(v.Open), slices.Clone(v.Waits), slices.Clone(v.Made)
	return clone
}
