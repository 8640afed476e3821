package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/base/schema"
)

// A Period is what a mandate counts in. A week begins on Monday.
type Period string

// The periods.
const (
	PeriodDay   Period = "day"
	PeriodWeek  Period = "week"
	PeriodMonth Period = "month"
)

// A Mandate bounds what some tools may move, or how often they may be called, in each period and across all the sessions of an agent.
type Mandate struct {
	// Name is shown to approvers and auditors, and the count is kept under it. Without one,
	// the count goes by Argument, Period and what it is per, and by its place among mandates that share those.
	Name string
	// Tools are ids or patterns, as in a [PermissionRule]. They share one count.
	Tools []string
	// Argument names the amount, and Max bounds the sum of those.
	Argument string
	Max      Decimal
	// Currency is the only one that passes. Empty means that of the period's first call.
	// CurrencyArgument names where a call has it. Empty means "currency", if the call has that.
	Currency, CurrencyArgument string
	// MaxCalls bounds the number of calls. Zero means no bound.
	MaxCalls int
	// PerOwner keeps a count for each owner, and PerArgument one for each value of that argument. Sessions with no owner share one.
	PerOwner    bool
	PerArgument string
	// Period is in the IANA time zone Zone, or else in UTC.
	Period Period
	Zone   string
	// Decision is for a call that would go beyond a bound: [DecisionAsk], or by default [DecisionDeny].
	Decision Decision
	// Approvals are the terms on which it asks. Nil means the call's own, except that its owner may not answer.
	Approvals *ApprovalTerms
}

// Title returns the name, or else words such as "amount of bank.pay per month".
func (m *Mandate) Title() string {
	title := fmt.Sprintf("%s of %s per %s", cmp.Or(m.Argument, "calls"), strings.Join(m.Tools, " and "), m.Period)
	if m.PerOwner {
		title += " and owner"
	}
	if m.PerArgument != "" {
		title += " and " + m.PerArgument
	}
	return cmp.Or(m.Name, title)
}

// A Draw is what one call takes from a mandate.
type Draw struct {
	Amount Decimal
	// Currency is in capitals, and Per is the value of PerArgument.
	Currency, Per string
}

// Draw returns nil for a call that the mandate does not cover, and an error for one that can never pass. Listed holds the tools of its source, if it has one.
func (m *Mandate) Draw(tool ToolSpec, listed []ToolSpec, arguments json.RawMessage) (_ *Draw, err error) {
	rule := m.rule()
	if strings.HasPrefix(tool.ID, builtin.Namespace) || (!rule.names(tool.ID) && tool.Annotations.ReadOnly) {
		return nil, nil
	} else if !rule.names(tool.ID) {
		// A misspelt name must not leave the tool that was meant unbounded.
		for _, glob := range m.Tools {
			err = cmp.Or(err, (&PermissionPolicy{}).misses(glob, tool.ID, listed))
		}
		return nil, err
	}
	var draw Draw
	if m.PerArgument != "" {
		if draw.Per, err = soleValue(arguments, m.PerArgument); err != nil {
			return nil, err
		}
	}
	if m.Argument == "" {
		return &draw, nil
	}
	text, err := soleValue(arguments, m.Argument)
	if number := decimalOf(text); number != nil {
		draw.Amount = Decimal(plain(number))
	}
	if err == nil && !money.IsPlain(draw.Amount) {
		err = fmt.Errorf("%s must be a number of up to 30 digits that is not negative", m.Argument)
	}
	if err == nil {
		draw.Currency, err = m.currencyOf(tool, arguments)
	}
	return &draw, err
}

func (m *Mandate) currencyOf(tool ToolSpec, arguments json.RawMessage) (string, error) {
	path, want := cmp.Or(m.CurrencyArgument, "currency"), strings.ToUpper(m.Currency)
	// One that the call leaves out could be any that the tool takes by default.
	isDue := m.CurrencyArgument != "" || slices.Contains(schema.PlaceOf(tool.InputSchema, "\x00").Beside, path)
	if !isDue && len(valuesAt(arguments, path).All) == 0 {
		return want, nil
	}
	given, err := soleValue(arguments, path)
	if given = strings.ToUpper(given); err == nil && (len(given) > currencyBytes || given != cmp.Or(want, given)) {
		err = fmt.Errorf("%s must be %s", path, cmp.Or(want, "a code such as EUR"))
	}
	return given, err
}

const currencyBytes = 16

// soleValue refuses an argument that is missing, that is no single value, or that two decoders might read differently.
func soleValue(arguments json.RawMessage, path string) (string, error) {
	found, value := valuesAt(arguments, path), arguments
	for name := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(value, &object) // what is no object has no member
		value = object[name]
	}
	if found.Missing || len(found.All) != 1 || len(value) == 0 || value[0] == '[' || value[0] == '{' || strings.TrimSpace(found.All[0].Text) == "" {
		return "", fmt.Errorf("%s must be given once, as a single value", path)
	}
	return strings.TrimSpace(found.All[0].Plain()), nil
}

// rule has a condition on each argument that the mandate reads, so that it is checked as a rule is.
func (m *Mandate) rule() PermissionRule {
	rule := PermissionRule{Tools: m.Tools, Decision: DecisionAsk, Approvals: m.Approvals}
	for _, argument := range slices.Compact([]string{"", m.Argument, m.CurrencyArgument, m.PerArgument}) {
		if argument != "" {
			rule.When = append(rule.When, ArgumentPattern{Argument: argument, Min: "0"})
		}
	}
	return rule
}

// Misfit is as [PermissionPolicy.Misfit], for the mandate's tools and arguments.
func (m *Mandate) Misfit(tool ToolSpec, listed []ToolSpec) error {
	misfit := (&PermissionPolicy{Rules: []PermissionRule{m.rule()}}).Misfit(tool, listed)
	return cmp.Or(errors.Unwrap(misfit), misfit) // without the rule's number
}

const mostMandates = 32

func (m *mistakes) checkMandates(tree []*Agent, has stock) {
	all := tree[0].Mandates
	m.require(len(all) <= mostMandates, "it has %d mandates; the limit is %d", len(all), mostMandates)
	has.tools = slices.DeleteFunc(slices.Clone(has.tools), func(t ToolSpec) bool { return strings.HasPrefix(t.ID, builtin.Namespace) })
	if policy := tree[0].Permissions; policy != nil {
		for _, id := range policy.ClientTools {
			has.tools = append(has.tools, ToolSpec{ID: id})
		}
	}
	for i, mandate := range all {
		err := mandate.validate(has)
		m.require(err == nil, "mandate %d: %w", i+1, err)
		m.require(mandate.Name == "" || !slices.ContainsFunc(all[:i], func(other Mandate) bool { return other.Name == mandate.Name }), "two mandates have the name %.80q", mandate.Name)
	}
	for _, sub := range tree[1:] {
		m.require(len(sub.Mandates) == 0, "subagent %q: mandates are the root agent's, and hold for all its subagents", sub.Name)
	}
}

func (m *Mandate) validate(has stock) error {
	_, zoneErr := calendar.Zone(m.Zone)
	wrong := mistakes{m.rule().validate(has), m.Max.Validate(), zoneErr}
	wrong.require((m.Argument == "") == (m.Max == ""), "argument and max go together; max_calls bounds the number of calls")
	wrong.require(m.MaxCalls >= 0 && (m.Max != "" || m.MaxCalls > 0), "it needs max, or a max_calls above 0")
	wrong.require(m.Argument != "" || m.Currency+m.CurrencyArgument == "", "it has a currency, and no amount")
	wrong.require(len(m.Name) <= 128 && len(m.Currency) <= currencyBytes, "its name may have 128 bytes, and its currency %d", currencyBytes)
	wrong.require(slices.Contains([]Period{PeriodDay, PeriodWeek, PeriodMonth}, m.Period), "its period %.40q is not day, week or month", m.Period)
	wrong.require(slices.Contains([]Decision{"", DecisionAsk, DecisionDeny}, m.Decision), "its decision %.40q is not ask or deny", m.Decision)
	wrong.require(m.Approvals == nil || m.Decision == DecisionAsk, "it has terms for approvals, but never asks for one; give it the decision ask")
	return errors.Join(wrong...)
}

// A MandateBalance says how a mandate stands, before the call that is asked about.
type MandateBalance struct {
	Name string `json:"name"`
	// Left is what the period still has of Max.
	Left     Decimal `json:"left,omitempty"`
	Max      Decimal `json:"max,omitempty"`
	Currency string  `json:"currency,omitempty"`
	// CallsLeft counts only if there is a MaxCalls.
	CallsLeft int `json:"calls_left"`
	MaxCalls  int `json:"max_calls,omitempty"`
	// Until is the end of the period.
	Until time.Time `json:"until"`
	// Beyond says that to allow the call lets it go beyond the mandate.
	Beyond bool `json:"beyond,omitempty"`
}

// String gives words such as "400 of 1000 EUR left".
func (b MandateBalance) String() string {
	var parts []string
	if b.Max != "" {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s of %s %s", b.Left, b.Max, b.Currency)))
	}
	if b.MaxCalls > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d calls", b.CallsLeft, b.MaxCalls))
	}
	return strings.Join(parts, " and ") + " left"
}
