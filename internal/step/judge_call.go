package step

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/turn"
)

// JudgeCall gives a call that has waited the verdict of the agent as it is now, on the arguments as they are now.
func (h *Host) JudgeCall(ctx context.Context, in turn.Judging) (out turn.Judged, err error) {
	var r *review
	var second *secondLook
	waiter := &member{host: h, keeping: keeping{callID: in.Call.ID}}
	err = waiter.outlast(ctx, true, func(attempt context.Context) error {
		m, err := h.member(attempt, in.Scope)
		if err != nil {
			return err
		}
		m.keeping = waiter.keeping
		r = &review{member: m, inline: in.Inline / 2, promptRoom: limits.BacklogBytes, grants: in.Grants}
		if r.hooks, err = m.loadHooks(attempt, in.Turn, in.Hooks); err == nil {
			second, err = m.recall(attempt, &in.Call)
		}
		return err
	})
	out.Call = in.Call
	if gone, ok := errors.AsType[*goneError](err); ok {
		out.Call.Refusal = journal.Inline(journal.TextOutput(journal.NotRunText(gone.Error() + ".")))
		return out, nil
	} else if err != nil {
		return out, err
	}
	if err := cmp.Or(r.again(ctx, &out.Call, second), ctx.Err()); err != nil {
		return out, err
	}
	if in.Stale && out.Call.Vetting != nil {
		out.Call.Vetting.Until = time.Time{} // or a long queue would send it back for ever
	}
	states, err := r.hooks.save(ctx)
	out.Facts = slices.Concat(r.notices, states)
	return out, err
}

// A secondLook is all that hooks need to see a call again.
type secondLook struct {
	// given went to the hooks, left came from them, and want is to run. An approver's edit parts the last two.
	given, left, want map[string]json.RawMessage
	counted           map[string]journal.StateChange
	// client has the tool, if the application runs it.
	client *journal.Question
}

func (m *member) recall(ctx context.Context, call *journal.Call) (*secondLook, error) {
	look, load, vetting := &secondLook{}, m.store.Loader(ctx), cmp.Or(call.Vetting, &journal.Vetting{})
	var errs [5]error
	type object = journal.Body[map[string]json.RawMessage]
	look.want, errs[0] = object(call.Arguments).Load(load)
	look.left, errs[1] = object(call.Unedited).Load(load)
	look.given, errs[2] = object(vetting.Given).Load(load)
	look.counted, errs[3] = vetting.Counted.Load(load)
	if call.Client != nil {
		var question journal.Question
		question, errs[4] = call.Client.Question.Load(load)
		question.Tool.Timeout = call.Client.Terms.Timeout
		look.client = &question
	}
	if look.left == nil {
		look.left = look.want
	}
	if look.given == nil {
		look.given = look.left
	}
	return look, errors.Join(errs[:]...)
}

// differing returns the names of the members in which two canonical objects differ.
func differing(a, b map[string]json.RawMessage) []string {
	names := slices.Sorted(maps.Keys(a))
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if a[name] == nil {
			names = append(names, name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return bytes.Equal(a[name], b[name]) })
}

// rehook gives hooks what the model wrote with the approver's changes, so that none works on its own output.
// They must leave the arguments that are to run. Only what they add themselves, such as a time, may come out otherwise.
func (r *review) rehook(ctx context.Context, call *journal.Call, look *secondLook) (given json.RawMessage, _ verdict, refusal string) {
	edited, input := differing(look.left, look.want), maps.Clone(look.given)
	for _, name := range edited {
		if input[name] = look.want[name]; input[name] == nil {
			delete(input, name)
		}
	}
	r.hooks.counted, r.hooks.edited = map[string]journal.StateChange{}, len(edited) > 0
	maps.Copy(r.hooks.counted, look.counted)
	given = journal.Inline(input).JSON
	arguments, decided, refusal := r.hook(ctx, call, given)
	var got map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &got) // what is no object differs in everything
	changed := slices.DeleteFunc(differing(got, look.want), func(name string) bool {
		return input[name] == nil && look.want[name] != nil && got[name] != nil
	})
	if refusal == "" && len(changed) > 0 {
		refusal = "a hook does not let it run with this " + limits.Clip(strings.Join(changed, " and "), titleBytes) + "."
	}
	return given, decided, refusal
}

func (r *review) again(ctx context.Context, call *journal.Call, look *secondLook) error {
	var listed listing
	r.tools, listed = r.toolsFor(ctx, call.Tool, r.hooks.turn)
	if look.client != nil {
		r.tools.offer(look.client.Offered, look.client.Tool)
	}
	arguments := journal.Inline(look.want).JSON
	found, refusal := r.tools.find(call.Tool, arguments)
	if listed.fault != nil {
		// The attempt waits for the source, and holds the call to its schema.
		found, refusal = &tool{spec: agents.ToolSpec{ID: call.Tool, Kind: call.Kind, Private: call.Private}}, ""
	}
	if refusal != "" {
		return r.refuse(ctx, call, refusal)
	}
	call.Private = call.Private || found.spec.Private
	given, decided, refusal := r.rehook(ctx, call, look)
	if call.Unedited = (journal.Body[json.RawMessage]{}); refusal != "" {
		return r.refuse(ctx, call, refusal)
	}
	return cmp.Or(r.noteVetting(ctx, call, given), r.permit(ctx, call, found, arguments, decided))
}

// isStale reports whether the agent would now want more of a call than it had when it was judged.
func (r *toolRun) isStale(ruled Permission) bool {
	vetting := cmp.Or(r.Call.Vetting, &journal.Vetting{})
	unvetted := r.vetters() != vetting.Hooks || (!vetting.Until.IsZero() && time.Now().After(vetting.Until))
	return ruled.Unmet(&r.Call, r.scope.Owner) != nil || (unvetted && r.vetters() != "")
}
