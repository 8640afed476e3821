package agentstest_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

func calling(tool agents.BuiltinTool, arguments string) *agents.Agent {
	agent := saying(agentstest.CallTool("agents."+string(tool), arguments), agentstest.Say("Done."))
	agent.BuiltinTools = []agents.BuiltinTool{tool}
	return agent
}

func from(month time.Month, day int) *agentstest.Options {
	return &agentstest.Options{Now: time.Date(2030, month, day, 12, 0, 0, 0, time.UTC)}
}

func TestASleepUntilALocalTimeAddsNoHistoryAndIsNotIdle(t *testing.T) {
	t.Parallel()
	agent := calling(agents.BuiltinSleep, `{"until": "2030-04-05T09:00", "zone": "Europe/Paris"}`)
	agent.IdleLimit = time.Hour
	f := newFixture(t, agent, from(time.March, 25))
	turn := f.start("Wait until Friday week.")
	f.Skip(time.Minute)
	asleep := f.histories()
	f.Skip(time.Date(2030, time.April, 5, 6, 59, 59, 0, time.UTC).Sub(f.Now()))
	require.True(t, current[*agents.Running](f, turn).Dormant)
	require.Equal(t, asleep, f.histories())
	f.Skip(time.Second)
	current[*agents.Completed](f, turn)
	require.Equal(t, "Slept for 932400 seconds (259h0m0s). It is now Friday 2030-04-05T07:00:00Z.", agents.JoinText(f.toolResult().Content))
}

func TestAnEventAfterTheTimeoutIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, calling(agents.BuiltinWaitForEvent, `{"names": ["evidence"], "timeout_seconds": 864000}`), nil)
	turn := f.start("Wait.")
	f.Skip(10*day - time.Second)
	current[*agents.Running](f, turn)
	f.Skip(time.Second)
	current[*agents.Completed](f, turn)
	require.Contains(t, agents.JoinText(f.toolResult().Content), "timed out")
	require.NoError(t, f.session.SendEvent(f.ctx, agents.OutsideEvent{Name: "evidence"}, nil))
	kept, err := f.session.KeptEvents(f.ctx)
	require.NoError(t, err)
	require.Len(t, kept, 1)
}

func TestADailyJobRunsOnceOnEachDayThatTheClocksChange(t *testing.T) {
	t.Parallel()
	for start, want := range map[*agentstest.Options][]string{
		from(time.March, 29):   {"30 02:30 CET", "31 03:30 CEST", "01 02:30 CEST"},
		from(time.October, 25): {"26 02:30 CEST", "27 02:30 CEST", "28 02:30 CET"},
	} {
		agent := saying(agentstest.Say("Done."))
		agent.Schedules = []agents.Schedule{{Name: "nightly", Cron: "30 2 * * *", Zone: "Europe/Paris", Session: "desk", Message: "Go."}}
		f := newFixture(t, agent, start)
		f.Skip(3 * day)
		paris, err := time.LoadLocation("Europe/Paris")
		require.NoError(t, err)
		var began []string
		for entry, err := range f.Client().Session("desk").Entries(f.ctx, nil) {
			require.NoError(t, err)
			if message, ok := entry.(*agents.MessageEntry); ok && message.Role == agents.RoleUser {
				began = append(began, message.At.In(paris).Format("02 15:04 MST"))
			}
		}
		require.Equal(t, want, began)
	}
}

func TestAPausedScheduleMakesUpForNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, saying(agentstest.Say("Done.")), nil)
	s, err := f.Client().PutSchedule(f.ctx, "", agents.Schedule{Name: "hourly", Every: time.Hour, Message: "Go."}, nil)
	require.NoError(t, err)
	firings := func() []starter.Firing {
		info, err := s.Info(f.ctx)
		require.NoError(t, err)
		return info.Firings
	}
	f.Skip(90 * time.Minute)
	require.NoError(t, s.Pause(f.ctx, ""))
	f.Skip(day)
	require.NoError(t, s.Resume(f.ctx))
	f.Skip(time.Minute)
	require.Len(t, firings(), 1)
	f.Skip(30 * time.Minute)
	require.Len(t, firings(), 2)
	require.Equal(t, starter.FiringCompleted, firings()[0].Outcome)
}
