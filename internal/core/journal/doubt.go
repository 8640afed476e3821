package journal

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// A Suspect is the call that a doubt is about.
type Suspect struct {
	Tool string `json:"tool"`
	// Session made the call. In a fork it is the original.
	Session string `json:"session"`
	// Member names the subagents from the root's down to the one that made it.
	Member []string `json:"member,omitempty"`
	// Quiet is when the call can no longer be on its way, so that a reconciler
	// which finds no trace of it can be believed. Zero means never.
	Quiet time.Time `json:"quiet,omitzero"`
}

const (
	// inTransit is how long a request that was sent may take to show in the outside system.
	inTransit = 30 * time.Second
	// mostDoubts bounds a workflow's state: with this many open, every call that could open another is held.
	mostDoubts = 32
	// mostSettled bounds the ids by which a doubt that is reported twice is known.
	mostSettled = 1024
)

// HasEffect reports whether the call opens a doubt if its outcome is unknown, and is held by one.
// A subagent's own calls answer for it.
func (c *Call) HasEffect() bool { return !c.ReadOnly && c.Spawn == nil }

// DoubtOf returns the doubt that a result opens, if it opens one. The view has yet to apply the result.
func (v *View) DoubtOf(scope *Scope, result *Result, now time.Time) (Wait, bool) {
	call := v.Call(result.Call)
	if call == nil || result.Outcome != agents.OutcomeUnknown || !call.HasEffect() {
		return Wait{}, false
	}
	suspect := &Suspect{Tool: call.Tool, Session: scope.ID, Member: scope.Path()}
	if !result.Abandoned {
		// Even if the tool has returned: a service works on after its caller has hung up.
		suspect.Quiet = now.Add(call.Timeout).Add(inTransit)
	}
	return Wait{
		ID: WaitID(scope.ID, Doubt, call.ID, 0), Key: call.BusinessKey, Call: call.ID, Arguments: call.Arguments, OpenedAt: now, Suspect: suspect,
		Owner: scope.Owner, Private: call.Private,
		Prompt: Prompt{
			Kind: Doubt, Title: "Did " + call.Tool + " happen?", Terms: agents.ApprovalTerms{Approvers: call.Approvers, OwnerMayAnswer: call.OwnerMayAnswer}, Notify: true, Charges: call.Charges,
			Question: Inline(Question{Agent: scope.Member(), Tool: agents.ToolSpec{ID: call.Tool, Kind: call.Kind, InputSchema: json.RawMessage("{}")}}),
		},
	}, true
}

// BusinessKey returns what stands for some arguments and their values in a doubt's key.
func BusinessKey(names, values []string) string {
	return Inline(names).Digest()[:8] + ":" + Inline(values).Digest()[:24]
}

// Concerns reports whether a call could repeat the one that the doubt is about.
// Keys tell two calls apart only if both have one, made of the same arguments.
func (w *Wait) Concerns(call *Call) bool {
	names, values, _ := strings.Cut(w.Key, ":")
	callNames, callValues, _ := strings.Cut(call.BusinessKey, ":")
	return w.Suspect != nil && w.Suspect.Tool == call.Tool && (names != callNames || values == callValues)
}

// Doubts returns a copy of the open doubts, oldest first.
func (v *View) Doubts() []Wait { return v.Where(func(w *Wait) bool { return w.Kind == Doubt }) }

// Holder returns the open doubt that holds a call, or nil.
func (v *View) Holder(call *Call) *Wait {
	doubts := v.Doubts()
	if i := slices.IndexFunc(doubts, func(w Wait) bool { return w.Concerns(call) }); i >= 0 {
		return &doubts[i]
	} else if len(doubts) >= mostDoubts {
		return &doubts[0]
	}
	return nil
}

// Concerning returns all the doubts that would hold a call or keep it from running.
func (v *View) Concerning(call *Call) []Wait {
	doubts := v.Doubts()
	if len(doubts) < mostDoubts {
		doubts = slices.DeleteFunc(doubts, func(w Wait) bool { return !w.Concerns(call) })
	}
	for _, found := range v.Repeated(call) {
		doubts = append(doubts, found.Doubt)
	}
	return doubts
}

// Knows reports whether a doubt is open, or was settled in this chapter.
func (v *View) Knows(doubtID string) bool {
	return v.Wait(doubtID) != nil || slices.Contains(v.Settled, doubtID)
}

// A Finding is how a doubt was settled.
type Finding struct {
	Doubt    Wait `json:"doubt"`
	Happened bool `json:"happened,omitempty"`
	// Output is what came of a call that happened, if anyone said. Shown replaces it for the model.
	Output Body[agents.ToolOutput] `json:"output,omitzero"`
	Shown  Body[agents.ToolOutput] `json:"shown,omitzero"`
}

// Happened is in all that a model is told of a call that happened.
const Happened = "it did happen. Do not repeat it."

// Content returns what the model is told.
func (f *Finding) Content(load Loader) ([]agents.Block, error) {
	arguments, err := f.Doubt.Arguments.Load(load)
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("[About the earlier call of %s with %s: ", f.Doubt.Suspect.Tool, limits.Clip(string(arguments), limits.KiB))
	switch {
	case !f.Happened:
		return agents.Text(text + "it did not happen, and never will.]").Content, nil
	case f.Output.IsZero():
		return agents.Text(text + Happened + "]").Content, nil
	}
	output, err := shown(f.Output, f.Shown).Load(load)
	return append(agents.Text(text+Happened+" Its result follows.]").Content, ModelContent(output)...), err
}

// Repeated returns the calls that turned out to have happened, and that this one could repeat: any that
// it concerns if the model did not know so, and otherwise one with the same arguments or business key.
func (v *View) Repeated(call *Call) []Finding {
	found := slices.DeleteFunc(slices.Clone(v.Found), func(f Finding) bool { return !f.Doubt.Concerns(call) })
	for _, heard := range v.Heard {
		if d := heard.Doubt; d.Suspect.Tool == call.Tool && (d.Arguments.Digest() == call.Arguments.Digest() || (d.Key != "" && d.Key == call.BusinessKey)) {
			found = append(found, heard)
		}
	}
	return found
}

// read notes that a model call is given all that came before it.
func (v *View) read() {
	heard := slices.Concat(v.Heard, v.Found)
	v.Unread, v.Steered, v.Found, v.Heard = 0, false, nil, heard[max(0, len(heard)-mostDoubts):]
}

func (v *View) settle(finding *Finding) {
	v.Settled = append(slices.Clip(v.Settled[max(0, len(v.Settled)+1-mostSettled):]), finding.Doubt.ID)
	// A fork's doubts have ids in no turn, and a subagent's are about the calls of another session.
	if doubt := finding.Doubt; doubt.ID == WaitID("", Doubt, doubt.Call, 0) {
		v.note(doubt.Call, func(made *MadeCall) {
			if made.Outcome, made.IsError = agents.OutcomeNotRun, !finding.Happened; finding.Happened {
				made.Outcome = agents.OutcomeRan
			}
		})
	}
	if finding.Happened {
		v.Found = append(slices.Clip(v.Found), *finding)
	}
}
