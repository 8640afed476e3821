package agentfile

import (
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
)

func (d *decoder) approvals(v value) *agents.ApprovalTerms {
	// An empty "approvals:" goes on to fail, or on a rule it could be read as either no terms or the agent's.
	if v.node == nil {
		return nil
	}
	o := d.object(v, "timeout", "reminders", "escalations", "approvers", "quorum", "owner_may_answer", "editable")
	terms := &agents.ApprovalTerms{
		Timeout:        d.duration(o.get("timeout")),
		Reminders:      each(d, o.get("reminders"), d.delay),
		Escalations:    each(d, o.get("escalations"), d.escalation),
		Approvers:      d.people(o.get("approvers")),
		Quorum:         d.count(o.get("quorum")),
		OwnerMayAnswer: d.flag(o.get("owner_may_answer")),
		Editable:       each(d, o.get("editable"), d.word),
	}
	if editable := o.get("editable"); editable.node != nil && !editable.set() {
		d.fail(editable.line, `editable must name arguments, as in "editable: [amount]", or be [] for none`)
	}
	if approvers := o.get("approvers"); approvers.node != nil && len(terms.Approvers) == 0 {
		d.fail(approvers.line, "approvers names nobody; to let anyone answer, leave the key out")
	} else if terms.Quorum > max(len(terms.Approvers), 1) && !o.flawed {
		d.fail(o.get("quorum").line, "a quorum of %d needs that many approvers, and there are %d", terms.Quorum, len(terms.Approvers))
	}
	return terms
}

func (d *decoder) escalation(v value) agents.Escalation {
	o := d.object(v, "after", "to")
	escalation := agents.Escalation{To: d.people(o.get("to"))}
	if after := d.required(o, "after", "after: 2d"); after.set() {
		escalation.After = d.delay(after)
	}
	return escalation
}

func (d *decoder) delay(v value) time.Duration {
	before := len(d.mistakes)
	delay := d.duration(v)
	if delay == 0 && len(d.mistakes) == before {
		d.fail(v.line, "%s must be some time after the approval opens, such as 2d", v.name)
	}
	return delay
}

func (d *decoder) people(v value) (people []string) {
	for _, item := range d.list(v) {
		// Some editors save an accent apart from its letter, and no identity provider spells it so.
		name := norm.NFC.String(d.word(item))
		switch {
		case names.CheckPerson(name) != nil:
			d.fail(item.line, "%s must be a name of 1 to %d bytes, on one line", item.name, names.PersonBytes)
		case item.node == v.node && strings.Contains(name, ","):
			d.fail(item.line, `several names go in brackets, as in "%s: [treasurer, controller]"`, v.name)
		case slices.ContainsFunc(people, func(earlier string) bool { return names.SamePerson(earlier, name) }):
			d.fail(item.line, "%s names someone twice", v.name)
		}
		people = append(people, name)
	}
	return people
}
