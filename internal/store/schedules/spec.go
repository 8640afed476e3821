package schedules

import (
	"reflect"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/schedule"
)

// standInYears is how far ahead of its last change a schedule knows when the clocks will change.
const standInYears = 25

func specOf(d *schedule.Definition) (spec client.ScheduleSpec, _ error) {
	switch {
	case d.Every > 0:
		// Temporal would otherwise take the second in which it is made for a firing.
		return client.ScheduleSpec{Intervals: []client.ScheduleIntervalSpec{{Every: d.Every, Offset: d.Phase()}}, StartAt: d.Since.Add(d.Every)}, nil
	case d.Cron == "":
		return client.ScheduleSpec{Calendars: []client.ScheduleCalendarSpec{moment(d.Once(), "")}}, nil
	}
	line, err := calendar.ParseCron(d.Cron, d.Location())
	if err != nil {
		return spec, err
	}
	spec.TimeZoneName = d.Zone
	for _, rule := range line.Rules() {
		spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
			Minute: ranges(rule.Minutes...), Hour: ranges(rule.Hours...), DayOfMonth: ranges(rule.Days...), Month: ranges(rule.Months...), DayOfWeek: ranges(rule.Weekdays...), Comment: d.Cron,
		})
	}
	for _, wall := range line.StandIns(d.Since, d.Since.AddDate(standInYears, 0, 0)) {
		// Those of one hour share an entry.
		entry, last := moment(wall, "The clocks change"), &spec.Calendars[len(spec.Calendars)-1]
		if isSameHour(*last, entry) {
			last.Minute = append(last.Minute, entry.Minute...)
		} else {
			spec.Calendars = append(spec.Calendars, entry)
		}
	}
	return spec, nil
}

func isSameHour(a, b client.ScheduleCalendarSpec) bool {
	a.Minute = b.Minute
	return reflect.DeepEqual(a, b)
}

func moment(wall time.Time, comment string) client.ScheduleCalendarSpec {
	return client.ScheduleCalendarSpec{
		Second: ranges(wall.Second()), Minute: ranges(wall.Minute()), Hour: ranges(wall.Hour()),
		DayOfMonth: ranges(wall.Day()), Month: ranges(int(wall.Month())), Year: ranges(wall.Year()), Comment: comment,
	}
}

// ranges takes values in their order.
func ranges(values ...int) (joined []client.ScheduleRange) {
	for _, value := range values {
		if n := len(joined); n > 0 && joined[n-1].End == value-1 {
			joined[n-1].End = value
		} else {
			joined = append(joined, client.ScheduleRange{Start: value, End: value, Step: 1})
		}
	}
	return joined
}
