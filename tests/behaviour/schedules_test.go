package behaviour_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/schedule"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const yearly = "0 0 29 2 *"

// putSchedule also deletes it when the test ends.
func (f *fixture) putSchedule(s agents.Schedule) *starter.Schedule {
	f.Helper()
	made, err := f.client.PutSchedule(f.ctx, f.agent.Name, s, nil)
	require.NoError(f, err)
	f.Cleanup(func() { _ = made.Delete(f.ctx) })
	return made
}

func (f *fixture) awaitSchedule(s *starter.Schedule, what string, holds func(*starter.ScheduleInfo) bool) (info *starter.ScheduleInfo) {
	f.Helper()
	f.eventually(what, func() bool {
		var err error
		info, err = s.Info(f.ctx)
		require.NoError(f, err)
		return holds(info)
	})
	return info
}

func (f *fixture) awaitFirings(s *starter.Schedule, outcome starter.FiringOutcome, n int) (firings []starter.Firing) {
	f.Helper()
	f.awaitSchedule(s, fmt.Sprint(n, " firings are ", outcome), func(info *starter.ScheduleInfo) bool {
		firings = slices.DeleteFunc(info.Firings, func(firing starter.Firing) bool { return firing.Outcome != outcome })
		return len(firings) >= n
	})
	return firings
}

func (f *fixture) awaitScheduleNames(want ...string) {
	f.Helper()
	f.eventually(fmt.Sprint("the schedules are ", want), func() bool {
		var names []string
		for _, info := range rig.Collect(f, f.client.ListSchedules(f.ctx, &starter.ListSchedulesOptions{Agent: f.agent.Name, Brief: true})) {
			names = append(names, info.Name)
		}
		return slices.Equal(names, want)
	})
}

func declaring(schedules ...agents.Schedule) func(*fixture) {
	return func(f *fixture) { f.agent.Schedules, f.whyHere = schedules, "its worker declares schedules" }
}

func TestDeclaringIsAnUpsertByName(t *testing.T) {
	kept, dropped := agents.Schedule{Name: "kept", Cron: yearly, Message: "one"}, agents.Schedule{Name: "dropped", Cron: yearly, Message: "two"}
	f := setUp(t, declaring(kept, dropped))
	f.putSchedule(agents.Schedule{Name: "typed", Cron: yearly, Message: "three"})
	handle := f.client.Schedule(f.agent.Name + ":kept")
	require.NoError(t, handle.Pause(f.ctx, "a holiday"))
	for range 3 {
		f.redeploy()
	}
	f.awaitScheduleNames("dropped", "kept", "typed")

	kept.Message = "changed"
	f.redeploy(declaring(kept))
	f.awaitScheduleNames("kept", "typed")
	info := f.awaitSchedule(handle, "it has changed", func(info *starter.ScheduleInfo) bool { return info.Message == "changed" })
	require.Equal(t, "a holiday", info.Note)
	_, err := f.client.PutSchedule(f.ctx, f.agent.Name, kept, nil)
	require.ErrorContains(t, err, "the agent declares it")

	f.redeploy(declaring())
	f.awaitScheduleNames("typed")
}

func TestEachFiringIsOneTurnOfANewSession(t *testing.T) {
	f := setUp(t)
	s := f.putSchedule(agents.Schedule{Name: "tick", Every: time.Second, Message: "call pay", Owner: "ada"})
	f.awaitFirings(s, starter.FiringCompleted, 1)
	f.redeploy()
	firings := f.awaitFirings(s, starter.FiringCompleted, 3)
	require.NoError(t, s.Delete(f.ctx))
	_, err := s.Info(f.ctx)
	require.ErrorIs(t, err, agents.ErrScheduleNotFound)
	seen := map[string]bool{}
	for _, firing := range firings {
		session := f.client.Session(firing.SessionID)
		require.False(t, seen[session.ID()])
		seen[session.ID()] = true
		info := f.info(session)
		require.Equal(t, "ada", info.Owner)
		require.False(t, info.CreatedAt.Before(firing.At), "it fired early")
		require.Len(t, rig.Only[*agents.TurnEnded](f.stored(session)), 1)
	}
}

func TestAFiringIsSkippedWhileTheLastIsAtWorkUnlessTheyMayOverlap(t *testing.T) {
	f := setUp(t, asking)
	s := f.putSchedule(agents.Schedule{Name: "alone", Every: time.Second, Message: "call pay"})
	first := f.awaitFirings(s, starter.FiringBlocked, 1)[0]
	info := f.awaitSchedule(s, "two are skipped", func(info *starter.ScheduleInfo) bool { return info.Skipped >= 2 })
	require.Len(t, info.Firings, 1)
	require.ErrorIs(t, s.Fire(f.ctx), agents.ErrSessionBusy)
	require.NoError(t, f.client.Session(first.SessionID).Turn(first.TurnID).Interrupt(f.ctx, nil))
	f.awaitFirings(s, starter.FiringInterrupted, 1)
	f.awaitFirings(s, starter.FiringBlocked, 1)

	f.awaitFirings(f.putSchedule(agents.Schedule{Name: "together", Every: time.Second, Message: "call pay", Overlap: true}), starter.FiringBlocked, 2)
}

func TestAStandingSessionIsWaitedForAndItsEndPausesTheSchedule(t *testing.T) {
	f := setUp(t)
	session := f.start()
	turn, _ := f.beginSlow(session)
	s := f.putSchedule(agents.Schedule{Name: "nudge", Cron: yearly, Message: "report", Session: session.ID()})
	require.NoError(t, s.Fire(f.ctx))
	f.awaitFirings(s, starter.FiringPending, 1)
	close(f.release)
	require.Equal(t, "saw: released", f.end(turn).Info().Text)
	firing := f.awaitFirings(s, starter.FiringCompleted, 1)[0]
	require.Equal(t, "echo: report", f.result(session.Turn(firing.TurnID)).Info().Text)

	require.NoError(t, session.Cancel(f.ctx, nil))
	f.eventually("it fires again", func() bool { return s.Fire(f.ctx) == nil })
	require.Contains(t, f.awaitFirings(s, starter.FiringRefused, 1)[0].Reason, "session has ended")
	f.awaitSchedule(s, "it is paused", func(info *starter.ScheduleInfo) bool { return info.Paused })
}

func TestFiringsAskedForWithinOneSecondEachHaveATurn(t *testing.T) {
	f := setUp(t)
	s := f.putSchedule(agents.Schedule{Name: "nudge", Cron: yearly, Message: "report"})
	sessions := map[string]bool{}
	for fired := 1; fired <= 4; fired++ {
		f.eventually("it fires", func() bool { return s.Fire(f.ctx) == nil })
		sessions[f.awaitFirings(s, starter.FiringCompleted, fired)[0].SessionID] = true
	}
	require.Len(t, sessions, 4)
}

func TestABadScheduleIsRefusedWithItsCause(t *testing.T) {
	f := setUp(t)
	for cause, bad := range map[string]agents.Schedule{
		`"Europe/Parris" is not an IANA name`: {Cron: yearly, Zone: "Europe/Parris"},
		`cron line "0 25 * * *"`:              {Cron: "0 25 * * *"},
		"no day that exists":                  {Cron: "0 9 31 2 *"},
		"has passed":                          {At: time.Now().Add(-time.Minute)},
		"exactly one of":                      {Cron: yearly, Every: time.Hour},
		"whole seconds":                       {Every: time.Millisecond},
	} {
		bad.Name, bad.Message = "bad", "go"
		_, err := f.client.PutSchedule(f.ctx, f.agent.Name, bad, nil)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
		require.ErrorContains(t, err, cause)
	}
}

// The real server says when it would fire. Firings for one slot share a turn, since the slot is that turn's key.
func TestADailyJobHasOneSlotOnEachDayThatTheClocksChange(t *testing.T) {
	f := setUp(t)
	from := time.Date(time.Now().Year()+1, time.January, 2, 12, 0, 0, 0, time.UTC)
	for i, job := range [][2]string{{"30 2 * * *", "Europe/Paris"}, {"30 1 * * *", "America/New_York"}, {"30 2 * * *", "America/New_York"}, {"15 2 * * *", "Australia/Lord_Howe"}, {"30 0 * * *", "America/Havana"}} {
		d := schedule.Definition{Schedule: agents.Schedule{Name: fmt.Sprint("job", i), Cron: job[0], Zone: job[1], Message: "go"}}
		matching, err := f.conn.Temporal().WorkflowService().ListScheduleMatchingTimes(f.ctx, &workflowservice.ListScheduleMatchingTimesRequest{
			Namespace: f.namespace, ScheduleId: signals.FiringPrefix + f.putSchedule(d.Schedule).ID(), StartTime: timestamppb.New(from), EndTime: timestamppb.New(from.Add(360 * 24 * time.Hour)),
		})
		require.NoError(t, err)
		slots, days := map[int64]bool{}, map[string]bool{}
		for _, at := range matching.GetStartTime() {
			slot, planned := d.Slot(at.AsTime())
			require.True(t, planned)
			require.False(t, at.AsTime().Before(slot), "%v fires early at %v", job, at.AsTime())
			slots[slot.Unix()], days[slot.In(d.Location()).Format(time.DateOnly)] = true, true
		}
		require.Len(t, slots, 360, job)
		require.Len(t, days, 360, job)
	}
}

func scheduling(policy agents.SchedulePolicy) func(*fixture) {
	return func(f *fixture) {
		f.agent.BuiltinTools, f.agent.SchedulePolicy = []agents.BuiltinTool{agents.BuiltinSchedule}, policy
	}
}

func TestAModelsScheduleNeedsApprovalActsForItsOwnerAndMakesNoMore(t *testing.T) {
	f := setUp(t, scheduling(agents.SchedulePolicy{}))
	session := f.startFor("ada")
	require.Contains(t, f.complete(session, `call agents.schedule {"name": "often", "message": "go", "cron": "0,30 9 29 2 *"}`).Text, "at least 1h0m0s apart")
	turn, blocked := f.block(session, `call agents.schedule {"name": "again", "cron": "`+yearly+`", "new_session": true, "message": "call agents.schedule {\"name\": \"more\", \"message\": \"go\", \"every_seconds\": 86400}"}`)
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Contains(t, f.end(turn).Info().Text, "The schedule is made.")
	f.awaitScheduleNames("again")
	info := rig.Collect(t, f.client.ListSchedules(f.ctx, &starter.ListSchedulesOptions{Agent: f.agent.Name, Owner: "ada"}))[0]
	require.Equal(t, session.ID(), info.MadeIn)
	require.Contains(t, f.complete(f.startFor("bob"), "call agents.list_schedules {}").Text, "There is no schedule.")

	made := f.client.Schedule(info.ID)
	require.NoError(t, made.Fire(f.ctx))
	firing := f.awaitFirings(made, starter.FiringCompleted, 1)[0]
	fired := f.client.Session(firing.SessionID)
	require.Equal(t, "ada", f.info(fired).Owner)
	require.Contains(t, f.result(fired.Turn(firing.TurnID)).Info().Text, "a turn that a schedule began cannot make schedules")

	require.Contains(t, f.complete(f.startFor("bob"), `call agents.unschedule {"id": "`+info.ID+`"}`).Text, "Nothing was done")
	require.Contains(t, f.complete(session, `call agents.unschedule {"id": "`+info.ID+`"}`).Text, "is deleted")
}

func TestModelsThatRaceCannotPassTheCapAndErasureStopsTheirSchedules(t *testing.T) {
	f := setUp(t, scheduling(agents.SchedulePolicy{Max: 2, WithoutApproval: true}))
	records := together(f, 4, func(int) (agents.Record, error) {
		message := agents.Text(`call agents.schedule {"name": "mine", "message": "go", "cron": "` + yearly + `"}`)
		return f.client.Run(f.ctx, f.agent.Name, message, &starter.FirstRunOptions{Session: starter.SessionOptions{Owner: "ada"}})
	})
	f.awaitScheduleNames("mine", "mine")
	made := rig.Collect(t, f.client.ListSchedules(f.ctx, &starter.ListSchedulesOptions{Agent: f.agent.Name}))
	for _, record := range records {
		session := f.client.Session(record.Info().SessionID)
		require.NoError(t, errors.Join(session.Cancel(f.ctx, nil), session.Erase(f.ctx)))
	}
	for _, info := range made {
		_, err := f.client.Schedule(info.ID).Info(f.ctx)
		require.ErrorIs(t, err, agents.ErrScheduleNotFound)
	}
}
