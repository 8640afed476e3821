package agentfile

import (
	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/calendar"
)

func (d *decoder) schedule(v value) agents.Schedule {
	before := len(d.mistakes)
	v.name = "a schedule"
	o := d.object(v, "name", "message", "at", "every", "cron", "zone", "session", "overlap", "owner")
	s := agents.Schedule{
		Name: d.word(d.required(o, "name", "name: morning")), Message: d.prose(d.required(o, "message", "message: List the new disputes.")),
		Every: d.duration(o.get("every")), Cron: d.word(o.get("cron")), Zone: d.word(o.get("zone")),
		Session: d.word(o.get("session")), Overlap: d.flag(o.get("overlap")), Owner: norm.NFC.String(d.word(o.get("owner"))),
	}
	if at := o.get("at"); at.set() {
		var err error
		s.At, err = calendar.ParseTime(d.word(at), s.Zone)
		d.check(at.line, err)
	}
	if len(d.mistakes) == before {
		d.check(v.line, s.Validate())
	}
	return s
}

func (d *decoder) schedulePolicy(v value) agents.SchedulePolicy {
	if v.node == nil {
		return agents.SchedulePolicy{}
	}
	o := d.object(v, "min_interval", "max", "without_approval")
	return agents.SchedulePolicy{MinInterval: d.duration(o.get("min_interval")), Max: d.positive(o.get("max")), WithoutApproval: d.flag(o.get("without_approval"))}
}
