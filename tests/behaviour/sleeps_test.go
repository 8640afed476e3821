package behaviour_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const sleepADay = `call agents.sleep {"seconds": 86400}`

func having(tools ...agents.BuiltinTool) func(*fixture) {
	return func(f *fixture) { f.agent.BuiltinTools = tools }
}

// doze returns a turn that has come to rest in a sleep or a wait for an event.
func (f *fixture) doze(session *starter.Session, text string) (*starter.Turn, *agents.Running) {
	f.Helper()
	turn := f.begin(session, text)
	return turn, rig.As[*agents.Running](f, f.resultWith(turn, &starter.ResultOptions{UntilDormant: true}))
}

func (f *fixture) awaitStanding(standing agents.Standing) (listed *agents.SessionInfo) {
	f.Helper()
	f.eventually("the session is listed as "+string(standing), func() bool {
		all := rig.Collect(f, f.client.ListSessions(f.ctx, &starter.ListOptions{Agent: f.agent.Name}))
		if i := slices.IndexFunc(all, func(s *agents.SessionInfo) bool { return s.Standing == standing }); i >= 0 {
			listed = all[i]
		}
		return listed != nil
	})
	return listed
}

func TestASleepOutlastsItsWorkerAndIsNeverEarly(t *testing.T) {
	f := setUp(t, having(agents.BuiltinSleep))
	session := f.start()
	turn := f.begin(session, `call agents.sleep {"seconds": 2}`)
	f.readUntil(turn.Events(f.ctx, nil), has[*agents.WaitStarted](1))
	f.redeploy()
	require.Regexp(t, `^saw: Slept for \d+ seconds.* It is now \w+day 20`, rig.As[*agents.Completed](t, f.result(turn)).Text)
	events := f.stored(session)
	began, ended := rig.Only[*agents.WaitStarted](events)[0].Wait, rig.Only[*agents.WaitEnded](events)
	require.Len(t, ended, 1)
	require.Equal(t, agents.EndedByTime, ended[0].EndedBy)
	require.GreaterOrEqual(t, ended[0].At.Sub(began.Since), 2*time.Second)
}

func TestASleepingTurnSaysSoEverywhereAndAsksNobody(t *testing.T) {
	f := setUp(t, having(agents.BuiltinSleep))
	session := f.start()
	turn, record := f.doze(session, sleepADay)
	require.True(t, record.Dormant)
	require.Len(t, record.Waits, 1)
	wait := record.Waits[0]
	require.Equal(t, agents.WaitSleep, wait.Kind)
	require.Equal(t, wait.Since.Add(24*time.Hour), wait.Until)
	require.Equal(t, record.Waits, f.awaitStanding(agents.StandingSleeping).Waits)
	require.Empty(t, rig.Collect(t, f.client.ListCallbacks(f.ctx, &starter.ListOptions{Agent: f.agent.Name})))
	f.eventually("Temporal lists both workflows as sleeping", func() bool {
		return len(f.runs(session, signals.StatusAttribute+" = '"+signals.StatusSleeping+"'")) == 2
	})

	f.signal(session, signals.WakeSignal, "")
	require.Contains(t, f.end(turn).Info().Text, "An operator ended the wait early.")
}

func TestASleepEndsEarly(t *testing.T) {
	f := setUp(t, having(agents.BuiltinSleep), rollingOver)
	session := f.start()

	turn, _ := f.doze(session, sleepADay)
	require.NoError(t, turn.Steer(f.ctx, agents.Text("wake up"), nil))
	require.Equal(t, "echo: wake up", f.end(turn).Info().Text)
	require.Regexp(t, `^Slept for \d+ seconds.* A message from the user ended the wait early. It is now `, text(last(f.toolResults(session))))

	turn, record := f.doze(session, sleepADay)
	opts := &starter.WakeOptions{WaitID: record.Waits[0].ID, By: "ops"}
	woken, err := session.Wake(f.ctx, opts)
	require.NoError(t, err)
	require.Equal(t, record.Waits, woken)
	rig.As[*agents.Completed](t, f.end(turn))
	require.Equal(t, "ops", last(rig.Only[*agents.WaitEnded](f.stored(session))).By)

	turn, _ = f.doze(session, sleepADay)
	woken, err = session.Wake(f.ctx, opts)
	require.NoError(t, err)
	require.Empty(t, woken, "a repeat ended the next sleep")
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	rig.As[*agents.Interrupted](t, f.end(turn))
}

func TestASubagentsSleepShowsAtTheRootAndIsWokenThere(t *testing.T) {
	f := setUp(t, having(agents.BuiltinSleep, agents.BuiltinWaitForEvent), delegating)
	session := f.start()
	// The second turn's number is not its subagent's.
	for _, wait := range []string{sleepADay, waitFor("")} {
		turn, record := f.doze(session, rig.Spawn("helper", rig.Spawn("helper", wait)))
		require.Len(t, record.Waits, 1)
		require.NotEqual(t, session.ID(), record.Waits[0].SessionID)
		woken, err := session.Wake(f.ctx, nil)
		require.NoError(t, err)
		require.Len(t, woken, 1)
		require.Regexp(t, "^saw: saw: saw: .* An operator ended the wait early", f.end(turn).Info().Text)
	}
}

func TestBuiltinToolsAreOffUntilNamedAndPassPermissionsAndHooks(t *testing.T) {
	var seen diary
	f := setUp(t, having(agents.BuiltinSleep), asking, hooked(agents.Hook{
		Name: "watch",
		PreToolCall: func(_ context.Context, call *agents.HookedCall) (*agents.Verdict, error) {
			seen.add("before %s", call.ToolID)
			return nil, nil
		},
		PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
			seen.add("after %s", result.ToolID)
			return nil
		},
	}))
	session := f.start()
	turn, blocked := f.block(session, `call agents.sleep {"seconds": 0}`)
	require.Equal(t, []string{"agents.sleep", "client.pay", "client.slow"}, slices.Sorted(slices.Values(f.toolsOffered())))
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	require.Contains(t, f.end(turn).Info().Text, "Slept for 0 seconds.")
	require.Equal(t, []string{"before agents.sleep", "after agents.sleep"}, slices.Compact(seen.read()))
}

func TestAWaitThatCannotBeIsRefusedWithItsCause(t *testing.T) {
	f := setUp(t, having(agents.BuiltinSleep, agents.BuiltinWaitForEvent), func(f *fixture) { f.agent.WaitLimit = time.Hour })
	session := f.start()
	for call, cause := range map[string]string{
		`sleep {"seconds": 3601}`: "over the limit of 3600",
		`sleep {"seconds": -1}`:   "seconds",
		`sleep {}`:                "either seconds or until",
		`sleep {"until": "2031-01-01T09:00", "zone": "Europe/Parris"}`: `"Europe/Parris" is not an IANA name`,
		`sleep {"until": "2031-01-01T09:00"}`:                          "needs a time zone",
		`sleep {"until": "2020-01-01T09:00Z"}`:                         "has passed",
		`sleep {"until": "2099-01-01T09:00Z"}`:                         "further off than the limit",
		`sleep {"until": "Friday"}`:                                    `"Friday" is not a time`,
		`wait_for_event {"names": []}`:                                 "needs at least 1",
		`wait_for_event {"names": ["a"], "timeout_seconds": 1e300}`:    "over the limit",
	} {
		require.Contains(t, f.complete(session, "call agents."+call).Text, cause, call)
		require.Equal(t, agents.OutcomeNotRun, last(f.toolResults(session)).Outcome)
	}
}
