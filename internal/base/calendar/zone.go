// Package calendar reads time zones, local times and cron lines, and says what a change of the clocks does to them.
package calendar

import (
	"fmt"
	"strings"
	"time"
)

// LastYear is the last for which Temporal keeps a calendar.
const LastYear = 2100

// Zone returns the zone with an IANA name, or UTC for none.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	// Local is another zone on each machine.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("the time zone %.80q is not an IANA name such as Europe/Paris", name)
	}
	return zone, nil
}

// ParseTime reads a time that has an offset, or else a local one in the zone that is named.
// A local time that the clocks pass twice is the first, and one that they skip is as late as they jump.
func ParseTime(text, zoneName string) (time.Time, error) {
	zone, err := Zone(zoneName)
	if err != nil {
		return time.Time{}, err
	}
	spelt := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		if at, err := time.Parse(time.DateOnly+clock+"Z07:00", spelt); err == nil {
			return at.UTC(), nil
		} else if wall, err := time.Parse(time.DateOnly+clock, spelt); err == nil && zoneName != "" {
			return instant(wall, zone), nil
		} else if err == nil {
			return time.Time{}, fmt.Errorf("the time %.80q needs a time zone, or an offset such as Z or +01:00", text)
		}
	}
	return time.Time{}, fmt.Errorf("%.80q is not a time such as 2030-01-31T09:00", text)
}

// A wall time is what the clocks of a zone read, held as that reading in UTC.
func wallOf(at time.Time, zone *time.Location) time.Time { return at.UTC().Add(offsetAt(at, zone)) }

func offsetAt(at time.Time, zone *time.Location) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

func instant(wall time.Time, zone *time.Location) time.Time {
	early, late := wall.Add(-offsetAt(wall.Add(-day), zone)), wall.Add(-offsetAt(wall.Add(day), zone))
	if !wallOf(early, zone).Equal(wall) && wallOf(late, zone).Equal(wall) {
		return late
	}
	return early
}

const day = 24 * time.Hour

// Words spells a time for a model, which cannot be relied on to work the weekday out.
func Words(at time.Time) string { return at.Format("Monday " + time.RFC3339) }

// Span returns the first date of the day, week or month that a time lies in, and when that ends. A week begins on Monday.
func Span(period string, at time.Time, zone *time.Location) (first string, end time.Time) {
	date := wallOf(at, zone).Truncate(day)
	next := date.AddDate(0, 0, 1)
	switch period {
	case "week":
		date = date.AddDate(0, 0, -(int(date.Weekday())+6)%7)
		next = date.AddDate(0, 0, 7)
	case "month":
		date = date.AddDate(0, 0, 1-date.Day())
		next = date.AddDate(0, 1, 0)
	}
	return date.Format(time.DateOnly), instant(next, zone)
}
