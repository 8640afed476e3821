package calendar_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents/internal/base/calendar"
)

func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "4711"), flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestATimeIsReadAsPeopleSpellIt(t *testing.T) {
	for _, c := range []struct{ text, zone, want string }{
		{"2030-01-31T09:00", "Europe/Paris", "2030-01-31T08:00:00Z"},
		{" 2030-07-31 09:00:30 ", "Europe/Paris", "2030-07-31T07:00:30Z"},
		{"2030-01-31t09:00z", "", "2030-01-31T09:00:00Z"},
		{"2030-01-31T09:00:00.5-05:00", "Europe/Paris", "2030-01-31T14:00:00.5Z"},
		{"2030-01-31", "Asia/Kolkata", "2030-01-30T18:30:00Z"},
		{"2030-03-31T02:30", "Europe/Paris", "2030-03-31T01:30:00Z"}, // skipped
		{"2030-10-27T02:30", "Europe/Paris", "2030-10-27T00:30:00Z"}, // repeated
		{"2030-11-03T01:30", "America/New_York", "2030-11-03T05:30:00Z"},
	} {
		at, err := calendar.ParseTime(c.text, c.zone)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, at.Format(time.RFC3339Nano), c.text)
	}
	for _, c := range []struct{ text, zone, cause string }{
		{"2030-01-31T09:00", "", "needs a time zone"},
		{"01/02/2030", "UTC", `"01/02/2030" is not a time`},
		{"2030-02-30", "UTC", "is not a time"},
		{"2030-01-31", "Local", `"Local" is not an IANA name`},
		{"2030-01-31", "../etc/passwd", "is not an IANA name"},
	} {
		_, err := calendar.ParseTime(c.text, c.zone)
		assert.ErrorContains(t, err, c.cause)
	}
}

func parse(t require.TestingT, line string, zone *time.Location) *calendar.Cron {
	cron, err := calendar.ParseCron(line, zone)
	require.NoError(t, err)
	return cron
}

func TestCronLines(t *testing.T) {
	for _, line := range []string{"0 9 * * 5-7", " 0  9 * *\tFRI,Sat,SUN ", "0 9 * * 0,5,6", "0 9 * * 7,5-6"} {
		assert.Equal(t, []int{0, 5, 6}, parse(t, line, time.UTC).Rules()[0].Weekdays, line)
	}
	assert.Len(t, parse(t, "0 9 13 * fri", time.UTC).Rules(), 2, "a day and a weekday are alternatives")
	for line, gap := range map[string]time.Duration{"* * * * *": time.Minute, "0,50 9,10 1 1 *": 10 * time.Minute, "@daily": 24 * time.Hour, "0 0,23 * * *": time.Hour} {
		assert.Equal(t, gap, parse(t, line, time.UTC).ShortestGap(), line)
	}
	for _, line := range []string{"", "9:00", "0 9 * *", "0 0 9 * * *", "60 9 * * *", "0 9 30 2 *", "@every 1h", "TZ=UTC", "CRON_TZ=UTC 0 9 * * *"} {
		_, err := calendar.ParseCron(line, time.UTC)
		assert.ErrorContains(t, err, fmt.Sprintf("the cron line %q", line))
	}
}

// Whether a server fires both instants of a wall time that repeats, or neither, each day has one slot.
func TestADailyLineHasOneSlotADay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		zone, err := calendar.Zone(rapid.SampledFrom([]string{"Europe/Paris", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Antarctica/Troll", "Asia/Tokyo"}).Draw(t, "zone"))
		require.NoError(t, err)
		hour, minute := rapid.SampledFrom([]int{0, 1, 2, 3, 23}).Draw(t, "hour"), 15*rapid.IntRange(0, 3).Draw(t, "quarter")
		line, skipsRepeats := parse(t, fmt.Sprintf("%d %d * * *", minute, hour), zone), rapid.Bool().Draw(t, "skips repeats")
		from := time.Date(rapid.IntRange(2027, 2050).Draw(t, "year"), time.January, 10, 12, 0, 0, 0, zone)
		until := from.AddDate(0, 0, 340)
		standIns, instants := map[string]bool{}, map[string][]time.Time{}
		for _, wall := range line.StandIns(from, until) {
			standIns[wall.Format(time.DateTime)] = true
		}
		for at := from; at.Before(until); at = at.Add(15 * time.Minute) {
			if h, m, _ := at.Clock(); h <= 6 || h == 23 {
				if wall := at.Format(time.DateTime); standIns[wall] || (h == hour && m == minute) {
					instants[wall] = append(instants[wall], at)
				}
			}
		}
		slots := map[int64]bool{}
		for _, same := range instants {
			for _, at := range same {
				if slot, planned := line.Slot(at); len(same) == 1 || !skipsRepeats {
					require.True(t, planned, at)
					require.WithinRange(t, at, slot, slot.Add(4*time.Hour))
					slots[slot.Unix()] = true
				}
			}
		}
		require.Len(t, slots, 340)
	})
}
