package step

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// statesInline is small, since every model call's input repeats the states.
const statesInline = limits.KiB / 2

// hooks runs an agent's hooks within one activity, and carries their states from call to call.
type hooks struct {
	*member
	turn    int
	states  journal.HookStates
	changed bool
	// root has the states that a subagent shares with its tree. It is nil in a root.
	root *rootStates
	// rehearsing drops every change of a state.
	rehearsing, imported bool
	// counted, unless it is nil, holds what the tool call in hand has done to each state, also when it was judged before.
	// edited says that it was another call then.
	counted map[string]journal.StateChange
	edited  bool
}

func (m *member) allHooks() []agents.Hook { return slices.Concat(m.agent.Guardrails, m.agent.Hooks) }

func (m *member) loadHooks(ctx context.Context, turn int, states journal.Body[journal.HookStates]) (h *hooks, err error) {
	h = &hooks{member: m, turn: turn}
	if m.scope.Subagent != nil {
		h.root = &rootStates{member: m}
	}
	h.states, err = states.Load(m.store.Loader(ctx))
	return h, err
}

func (h *hooks) rehearsal() *hooks {
	return &hooks{member: h.member, turn: h.turn, states: h.states, root: h.root, rehearsing: true}
}

// save returns the fact that keeps the session's own states, if any has changed.
func (h *hooks) save(ctx context.Context) ([]journal.Fact, error) {
	if !h.changed {
		return nil, nil
	}
	states, err := keep(ctx, h.member, h.states, statesInline)
	return []journal.Fact{{Hooks: &states}}, err
}

func (h *hooks) shares(hook agents.Hook) bool { return h.root != nil && !hook.OwnState }

func (h *hooks) state(ctx context.Context, hook agents.Hook) (json.RawMessage, error) {
	if !h.shares(hook) {
		return h.states[hook.Name], nil
	}
	err := h.root.read(ctx)
	return h.root.states[hook.Name], err
}

// setState reports false if another subagent has changed the states since they were read.
func (h *hooks) setState(ctx context.Context, hook agents.Hook, state json.RawMessage) (bool, error) {
	if h.shares(hook) {
		return h.root.swap(ctx, withState(h.root.states, hook.Name, state))
	}
	h.states, h.changed = withState(h.states, hook.Name, state), true
	return true, nil
}

func withState(states journal.HookStates, name string, state json.RawMessage) journal.HookStates {
	changed := journal.HookStates{}
	maps.Copy(changed, states)
	if changed[name] = slices.Clone(state); len(state) == 0 {
		delete(changed, name)
	}
	return changed
}

// startFrom returns the state to give a hook, and whether what it leaves is kept. One that has
// counted a call is taken back to before that, so that a cap neither counts it twice nor misses its edit.
func (h *hooks) startFrom(name string, current json.RawMessage) (_ json.RawMessage, kept bool) {
	switch earlier, counted := h.counted[name]; {
	case counted && earlier.After == stateDigest(current):
		return earlier.Before, true
	case counted && !h.edited:
		return undo(current, earlier), false
	}
	// If other calls were counted since, an edited one counts on top of what it replaces. That errs on the safe side.
	return current, true
}

// undo takes back only the members that a call changed, so that the hook still sees what else has become of its state.
func undo(current json.RawMessage, change journal.StateChange) json.RawMessage {
	now, before := membersOf(current), membersOf(change.Before)
	if now == nil || change.Members == nil {
		return change.Before
	}
	for _, name := range change.Members {
		if now[name] = before[name]; now[name] == nil {
			delete(now, name)
		}
	}
	return journal.Inline(now).JSON
}

// membersOf returns nil for a state that is no object.
func membersOf(state json.RawMessage) (members map[string]json.RawMessage) {
	_ = json.Unmarshal(state, &members)
	return members
}

func changeOf(before, after json.RawMessage) journal.StateChange {
	members := differing(membersOf(before), membersOf(after))
	// A first call writes every member, and those that it leaves empty it has not changed.
	members = slices.DeleteFunc(members, func(name string) bool {
		return len(before) == 0 && slices.Contains([]string{"false", "0", `""`, "null"}, string(membersOf(after)[name]))
	})
	return journal.StateChange{Before: before, After: stateDigest(after), Members: members}
}

func stateDigest(state json.RawMessage) string {
	if len(state) == 0 {
		return ""
	}
	return journal.Inline(state).Digest()[:16]
}
