package testenv

import (
	"slices"
	"time"

	schedulepb "go.temporal.io/api/schedule/v1"
)

// nextFiring returns the first time after another that a schedule's one interval or its calendars give, or zero.
func nextFiring(spec *schedulepb.ScheduleSpec, after time.Time) time.Time {
	at := after.Truncate(time.Second).Add(time.Second)
	if start := spec.GetStartTime().AsTime(); start.After(at) {
		at = start.Add(time.Second - 1).Truncate(time.Second)
	}
	if intervals := spec.GetInterval(); len(intervals) > 0 {
		every, phase := intervals[0].GetInterval().GetSeconds(), intervals[0].GetPhase().GetSeconds()
		return time.Unix((at.Unix()-phase+every-1)/every*every+phase, 0).UTC()
	}
	zone, err := time.LoadLocation(spec.GetTimezoneName())
	for err == nil && at.Year() <= 2100 {
		skip := 24 * time.Hour
		for _, calendar := range spec.GetStructuredCalendar() {
			skip = min(skip, mismatch(calendar, at.In(zone)))
		}
		if skip == 0 {
			return at.UTC()
		}
		at = at.Add(skip)
	}
	return time.Time{}
}

// mismatch returns zero for a time that a calendar has, and otherwise how far on one may look without passing one.
func mismatch(c *schedulepb.StructuredCalendarSpec, at time.Time) time.Duration {
	has := func(ranges []*schedulepb.Range, value int) bool {
		return slices.ContainsFunc(ranges, func(r *schedulepb.Range) bool {
			return r.GetStart() <= int32(value) && int32(value) <= max(r.GetStart(), r.GetEnd())
		})
	}
	toNextMinute := time.Duration(60-at.Second()) * time.Second
	toNextHour := time.Duration(59-at.Minute())*time.Minute + toNextMinute
	switch {
	case (len(c.GetYear()) > 0 && !has(c.GetYear(), at.Year())) || !has(c.GetMonth(), int(at.Month())) || !has(c.GetDayOfMonth(), at.Day()) || !has(c.GetDayOfWeek(), int(at.Weekday())):
		// It stops short of midnight, since the clocks may jump.
		return time.Duration(max(0, 21-at.Hour()))*time.Hour + toNextHour
	case !has(c.GetHour(), at.Hour()):
		return toNextHour
	case !has(c.GetMinute(), at.Minute()):
		return toNextMinute
	case !has(c.GetSecond(), at.Second()):
		return time.Second
	}
	return 0
}
