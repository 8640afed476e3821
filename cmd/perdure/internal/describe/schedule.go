package describe

import (
	"cmp"
	"strings"
	"time"

	"github.com/perdure-run/agents/starter"
)

// Timing says when a schedule fires.
func Timing(s *starter.ScheduleInfo) string {
	switch {
	case s.Cron != "":
		return s.Cron + " (" + cmp.Or(s.Zone, "UTC") + ")"
	case s.EverySeconds > 0:
		return "every " + strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace((time.Duration(s.EverySeconds) * time.Second).String())
	}
	return "once, at " + Clock(s.At)
}

// NextFiring says when it next does, or why it does not.
func NextFiring(s *starter.ScheduleInfo) string {
	switch {
	case s.Paused:
		return "paused"
	case len(s.Next) == 0:
		return "never again"
	}
	return Clock(s.Next[0])
}

// Firing says what became of one.
func Firing(f starter.Firing) string {
	text := Clock(f.At) + "  " + string(f.Outcome) + because(f.Reason)
	if f.SessionID != "" {
		text += "  " + f.SessionID + ", " + f.TurnID
	}
	return text
}
