package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
)

// An Effect repeats a call beside its result, so that one page can say all of it.
type Effect struct {
	Tool       string                `json:"tool"`
	Arguments  Body[json.RawMessage] `json:"arguments"`
	At         time.Time             `json:"at"`
	AllowedBy  agents.Allowance      `json:"allowed_by,omitempty"`
	ApprovedBy []string              `json:"approved_by,omitempty"`
	Charges    []Charge              `json:"charges,omitempty"`
}

// effect is nil for a call of format 1, which has no kind.
func (c *OpenCall) effect(at time.Time) *Effect {
	if (c.Kind == "" || c.Kind == agents.ToolSubagent) && len(c.Charges) == 0 {
		return nil
	}
	effect := &Effect{Tool: c.Tool, Arguments: c.Arguments, At: at, ApprovedBy: c.ApprovedBy(), Charges: c.Charges}
	switch {
	case c.Approval != nil || !c.Refusal.IsZero():
	case len(c.Allowers) > 0:
		effect.AllowedBy = agents.AllowedByApprovers
	case len(c.Met) > 0:
		effect.AllowedBy = agents.AllowedByEarlierAllow
	default:
		effect.AllowedBy = agents.AllowedByPermissions
	}
	return effect
}

// A Line is an item of the ledger, which is the index of all sessions' requests and effects. It
// outlasts an erasure, so it has no content: that is on the page which it names. It has one of its last three fields.
type Line struct {
	At      time.Time `json:"at"`
	Session string    `json:"session"`
	Agent   string    `json:"agent"`
	// Owner is a tag.
	Owner string   `json:"owner,omitempty"`
	Item  Position `json:"item"`
	Page  Position `json:"page,omitzero"`

	Spent   *agents.ModelUsage `json:"spent,omitempty"`
	Call    *LedgerCall        `json:"call,omitempty"`
	Finding *LedgerFinding     `json:"finding,omitempty"`
	// Effect is there only in a line that was made from its item just now.
	Effect *Effect `json:"-"`
}

// A LedgerCall has no outcome if it was still running.
type LedgerCall struct {
	ID         string                 `json:"id"`
	Tool       string                 `json:"tool"`
	Outcome    agents.Outcome         `json:"outcome,omitempty"`
	IsError    bool                   `json:"is_error,omitempty"`
	AllowedBy  agents.Allowance       `json:"allowed_by,omitempty"`
	ApprovedBy []string               `json:"approved_by,omitempty"`
	Mandates   []agents.EffectMandate `json:"mandates,omitempty"`
}

// A LedgerFinding settles the doubt about a call. Its line has that call's time and session.
type LedgerFinding struct {
	Call     string `json:"call"`
	Happened bool   `json:"happened,omitempty"`
	By       string `json:"by,omitempty"`
}

// Key is the same for lines that tell of the same thing.
func (l *Line) Key() string {
	switch {
	case l.Call != nil:
		return "call " + l.Call.ID + " " + l.Session
	case l.Finding != nil:
		return "finding " + l.Finding.Call + " " + l.Session
	}
	return fmt.Sprint("spent ", l.Item, " ", l.Session)
}

// Day is that under which the line is kept.
func (l *Line) Day() string { return l.At.UTC().Format(time.DateOnly) }

// Lines returns those of some items that begin with a page. It leaves the owner to the caller.
func Lines(scope *Scope, items []Item) (lines []Line) {
	var page Position
	for i := range items {
		item := &items[i]
		if i == 0 || items[i-1].EndsPage() {
			page = item.Position
		}
		line := Line{Session: scope.ID, Agent: scope.Agent, Item: item.Position}
		switch spent := item.spent(); {
		case spent != nil && !spent.At.IsZero():
			line.At, line.Spent = spent.At, new(spent.modelUsage())
		case item.Result != nil && item.Result.Effect != nil:
			line = line.ofCall(item.Result.Call, item.Result.Effect)
			line.Page, line.Call.Outcome, line.Call.IsError = page, item.Result.Outcome, item.Result.IsError
		case item.Resolve != nil && item.Resolve.Finding != nil && scope.Answers(&item.Resolve.Finding.Doubt):
			found := item.Resolve.Finding
			line.At, line.Session = found.Doubt.OpenedAt, found.Doubt.Suspect.Session
			line.Finding = &LedgerFinding{Call: found.Doubt.Call, Happened: found.Happened, By: cmp.Or(item.Resolve.Answer, &agents.Answer{}).By}
		default:
			continue
		}
		lines = append(lines, line)
	}
	return lines
}

// Answers reports whether the session is the one that settles a doubt for good. A subagent or a fork only has a copy.
func (s *Scope) Answers(doubt *Wait) bool {
	return doubt.Suspect != nil && signals.RootOf(doubt.Suspect.Session) == s.ID
}

func (l Line) ofCall(id string, effect *Effect) Line {
	l.At, l.Effect, l.Call = effect.At, effect, &LedgerCall{ID: id, Tool: effect.Tool, AllowedBy: effect.AllowedBy, ApprovedBy: effect.ApprovedBy}
	for _, charge := range effect.Charges {
		l.Call.Mandates = append(l.Call.Mandates, agents.EffectMandate{Name: charge.Mandate, Beyond: charge.Beyond})
	}
	return l
}

// OpenLines returns those of the calls that may have been entered, and have not ended.
func (v *View) OpenLines(scope *Scope) (lines []Line) {
	for _, call := range v.Open {
		if effect := call.effect(v.When); effect != nil && effect.AllowedBy != "" && (call.Begun || (call.Client != nil && call.Stage != Proposed)) {
			lines = append(lines, Line{Session: scope.ID, Agent: scope.Agent}.ofCall(call.ID, effect))
		}
	}
	return lines
}

// OwesLines reports whether the page that is being written has any.
func (t *Tail) OwesLines(scope *Scope) bool { return len(Lines(scope, t.Items[t.openPage():])) > 0 }
