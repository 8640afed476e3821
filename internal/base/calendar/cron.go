package calendar

import (
	"fmt"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// A Cron is a cron line in a zone.
type Cron struct {
	// walls goes from one wall time to the next.
	walls *cron.SpecSchedule
	zone  *time.Location
}

// sunday finds the number 7, which cron has for Sunday beside 0, and the parser lacks.
var sunday = regexp.MustCompile(`(^|,|-)7(,|$)`)

// ParseCron reads five fields, or a word such as @daily.
func ParseCron(line string, zone *time.Location) (*Cron, error) {
	fields := strings.Fields(strings.ToLower(line))
	if len(fields) == 5 {
		fields[4] = sunday.ReplaceAllStringFunc(fields[4], strings.NewReplacer("-7", "-6,0", "7", "0").Replace)
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	walls, ok := parsed.(*cron.SpecSchedule)
	if err != nil {
		return nil, fmt.Errorf("the cron line %.80q needs a minute, an hour, a day of the month, a month and a weekday, as in \"0 9 * * mon-fri\": %.200w", line, err)
	} else if !ok {
		return nil, fmt.Errorf("the cron line %.80q is an interval; give that as every", line)
	}
	if walls.Location = time.UTC; walls.Next(leapYear).IsZero() {
		return nil, fmt.Errorf("the cron line %.80q names no day that exists", line)
	}
	return &Cron{walls, zone}, nil
}

var leapYear = time.Date(2028, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Rule matches the wall times that have one of the values in each field.
type Rule struct{ Minutes, Hours, Days, Months, Weekdays []int }

// everyValue is the parser's mark of a field that is a star.
const everyValue = 1 << 63

// Rules returns two if the line has both days and weekdays, since cron then takes either.
func (c *Cron) Rules() []Rule {
	w := c.walls
	rule := Rule{values(w.Minute), values(w.Hour), values(w.Dom), values(w.Month), values(w.Dow)}
	if (w.Dom|w.Dow)&everyValue != 0 {
		return []Rule{rule}
	}
	byDay, byWeekday := rule, rule
	byDay.Weekdays, byWeekday.Days = values(1<<7-1), values(1<<32-2)
	return []Rule{byDay, byWeekday}
}

func values(bits uint64) (set []int) {
	for value := range 60 {
		if bits&(1<<value) != 0 {
			set = append(set, value)
		}
	}
	return set
}

func (c *Cron) matches(wall time.Time) bool { return c.walls.Next(wall.Add(-time.Second)).Equal(wall) }

// isHourly reports whether the line is about time that passes, and not about times of the day. A change of the clocks leaves it as it is.
func (c *Cron) isHourly() bool { return len(values(c.walls.Hour)) == 24 }

// ShortestGap returns the least time between two firings, leaving changes of the clocks aside.
func (c *Cron) ShortestGap() time.Duration {
	least := 366 * day
	// That is over a day of firings at the closest, and decades of the rarest.
	for n, at := 0, c.walls.Next(leapYear); n < 2000 && at.Year() < LastYear-10; n++ {
		next := c.walls.Next(at)
		least, at = min(least, next.Sub(at)), next
	}
	return least
}

// A change is one of the clocks. They skip or repeat the wall times from first, for as long as by.
type change struct {
	first time.Time
	by    time.Duration
}

func (c *Cron) changes(from, until time.Time) iter.Seq[change] {
	return func(yield func(change) bool) {
		for at := from; !c.isHourly(); {
			_, end := at.In(c.zone).ZoneBounds()
			if end.IsZero() || end.After(until) {
				return
			} else if !end.After(at) {
				// Past the end of its table, a zone's bounds are those of a year, and a day short in a leap year.
				end = at.Add(day)
			}
			before, after := offsetAt(at, c.zone), offsetAt(end, c.zone)
			if at = end; before != after && !yield(change{end.UTC().Add(min(before, after)), (after - before).Abs()}) {
				return
			}
		}
	}
}

// StandIns returns wall times at which to fire as well, for those of the line that a change of the clocks skips or repeats. Temporal
// passes over the first kind, and fires the second once, twice or not at all. [Cron.Slot] makes one firing of all that stand for the same.
func (c *Cron) StandIns(from, until time.Time) (walls []time.Time) {
	for change := range c.changes(from.Add(-day), until) {
		for wall := c.walls.Next(change.first.Add(-time.Second)); !wall.IsZero() && wall.Before(change.first.Add(change.by)); wall = c.walls.Next(wall) {
			if standIn := wall.Add(change.by); !c.matches(standIn) {
				walls = append(walls, standIn)
			}
		}
	}
	return walls
}

// Slot returns the time of the line that a firing is for, which is the same for its repeats. It reports false for a firing that the line did not ask for.
func (c *Cron) Slot(fired time.Time) (time.Time, bool) {
	wall := wallOf(fired, c.zone)
	if c.isHourly() {
		return fired, c.matches(wall)
	} else if c.matches(wall) {
		return instant(wall, c.zone), true
	}
	for change := range c.changes(fired.Add(-day), fired.Add(day)) {
		if earlier := wall.Add(-change.by); !wall.Before(change.first) && earlier.Before(change.first.Add(change.by)) && c.matches(earlier) {
			return instant(earlier, c.zone), true
		}
	}
	return fired, false
}
