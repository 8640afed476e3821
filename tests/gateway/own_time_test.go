package gateway_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const (
	leapDay      = "0 0 29 2 *"
	awaitReceipt = `call agents.wait_for_event {"names":["receipt"],"subject":"D-7"}`
)

func keepingTime(f *fixture) {
	f.agent.BuiltinTools = []agents.BuiltinTool{agents.BuiltinSleep, agents.BuiltinWaitForEvent, agents.BuiltinAskUser, agents.BuiltinMemory}
}

func (f *fixture) doze(session *starter.Session, text string) {
	f.Helper()
	record, err := session.Run(f.ctx, agents.Text(text), &starter.RunOptions{UntilDormant: true})
	require.NoError(f, err)
	require.True(f, rig.As[*agents.Running](f, record).Dormant)
}

func (f *fixture) schedule(s agents.Schedule) *starter.Schedule {
	f.Helper()
	made, err := f.client.PutSchedule(f.ctx, f.agent.Name, s, nil)
	require.NoError(f, err)
	f.Cleanup(func() { _ = made.Delete(f.ctx) })
	return made
}

func TestASignedWebhookIsTakenOnceAndAForgedOneNever(t *testing.T) {
	secret := func(fill string) string {
		return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(fill, 24)))
	}
	f := setUp(t, keepingTime, func(f *fixture) { f.options.Webhooks = []gateway.Webhook{{Name: "bank", Secret: secret("a")}} })
	session := f.session("")
	f.doze(session, awaitReceipt)
	body := fmt.Sprintf(`{"type":"receipt","session_id":%q,"subject":"D-7","timestamp":"2030-01-31T09:00:00Z","data":{"cents":9007199254740993}}`, session.ID())
	deliver := func(secret string, at time.Time, signed, sent string) response {
		signer, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		signature, err := signer.Sign("msg_1", at, []byte(signed))
		require.NoError(t, err)
		return f.nobody.post("/v1/webhooks/events", sent, "webhook-id", "msg_1", "webhook-timestamp", fmt.Sprint(at.Unix()), "webhook-signature", signature)
	}
	deliver(secret("b"), time.Now(), body, body).is(401)
	deliver(secret("a"), time.Now().Add(-time.Hour), body, body).is(401)
	deliver(secret("a"), time.Now(), body, strings.Replace(body, "D-7", "D-8", 1)).is(401)
	deliver(secret("a"), time.Now(), body, body+strings.Repeat(" ", 200<<10)).is(413)
	require.Empty(t, rig.Only[*agents.EventReceived](f.stored(session)))

	for range 2 {
		deliver(secret("a"), time.Now(), body, body).is(204)
	}
	require.Contains(t, record[*agents.Completed](f.owner.get(pathOf(session)+"/turns/latest?wait=1m")).Text, "9007199254740993")
	received := rig.Only[*agents.EventReceived](f.stored(session))
	require.Len(t, received, 1)
	require.Equal(t, "bank", received[0].Event.By)

	_, err := gateway.New(f.ctx, f.client, &gateway.Options{Webhooks: []gateway.Webhook{{Name: "bank", Secret: "whsec_AAAA"}}})
	require.ErrorContains(t, err, "24 random bytes")
}

func TestAUsersSchedulesAreTheirOwnAndBounded(t *testing.T) {
	f := setUp(t)
	put := func(c *caller, more string) response {
		return c.post("/v1/schedules", fmt.Sprintf(`{"agent":%q,"name":"mine","message":"hello",%s}`, f.agent.Name, more))
	}
	put(f.owner, `"every_seconds":60`).refused(403, "forbidden", "15m")
	put(f.owner, `"every_seconds":3600,"owner":"someone"`).is(403)
	put(f.owner, `"cron":"9 o'clock"`).refused(400, "invalid_argument", "cron line")
	put(f.stranger, `"every_seconds":3600,"session":`+encode(f.session("").ID())).is(404)
	own, others := decode[starter.ScheduleInfo](put(f.owner, `"every_seconds":3600`)), decode[starter.ScheduleInfo](put(f.stranger, `"every_seconds":7200`))
	require.NotEqual(t, own.ID, others.ID)
	f.eventually("the owner's list has one", func() bool {
		listed, _ := all[starter.ScheduleInfo](f.owner, "/v1/schedules?limit=5")
		return len(listed) == 1 && listed[0].ID == own.ID
	})
}

// The test is alone in its runtime, since a gateway pauses the schedules of all whom it does not know.
func TestAScheduleStopsWhenItsOwnersAccessEnds(t *testing.T) {
	f := setUp(t, onOwnRuntime)
	made := map[*caller]*starter.Schedule{}
	for _, c := range []*caller{f.owner, f.stranger} {
		made[c] = f.client.Schedule(decode[starter.ScheduleInfo](c.post("/v1/schedules", object("agent", f.agent.Name, "name", "mine", "message", "hello", "cron", leapDay))).ID)
	}
	typed := f.schedule(agents.Schedule{Name: "typed", Cron: leapDay, Message: "hello", Owner: "an account"})
	info := func(s *starter.Schedule) *starter.ScheduleInfo {
		info, err := s.Info(f.ctx)
		require.NoError(t, err)
		return info
	}
	f.eventually("all three are listed", func() bool { return len(rig.Collect(t, f.client.ListSchedules(f.ctx, nil))) == 3 })

	restarted, err := gateway.New(context.Background(), f.client, &gateway.Options{Tokens: f.options.Tokens[:1]})
	require.NoError(t, err)
	defer restarted.EndStreams()
	f.eventually("the stranger's is paused", func() bool { return info(made[f.stranger]).Paused })
	require.Contains(t, info(made[f.stranger]).Note, "no longer has access")
	require.False(t, info(made[f.owner]).Paused)
	require.False(t, info(typed).Paused)
}

func TestTheConsoleShowsWaitsAndQuestions(t *testing.T) {
	f := setUp(t, keepingTime, delegating)
	session := f.session("Dispute D-7")
	f.doze(session, `call agents.sleep {"seconds":86400}`)
	b := f.browse()
	b.visit("#/sessions/" + session.ID())
	b.signIn(f.operator)
	b.sees(".notice.wait", "Sleeping until")
	b.look("sleeping")
	b.click(".wake")
	b.sees(".pane", "An operator ended the wait early.")

	b.say("delegate " + awaitReceipt)
	b.sees(".notice.wait", "A subagent is waiting for the event receipt, about D-7")
	b.click(".send-event")
	b.sees("dialog", "Payload")
	b.look("send-event")
	b.click("dialog .primary")
	b.sees(".pane", "saw: saw: [An event came")

	b.say(`delegate call agents.ask_user {"question":"Refund <b>half</b> or all?","choices":["Half","All"]}`)
	b.sees(".question", "Refund <b>half</b> or all?")
	b.look("question")
	b.click(".question .choice")
	b.sees(".pane", "saw: saw: All")
	b.sees(".question", "Answered by "+f.operator.name)
	b.look("answered")
}

func TestTheConsoleManagesSchedulesAndMemory(t *testing.T) {
	f := setUp(t, keepingTime, onOwnRuntime, func(f *fixture) { f.options.Agents = []string{f.agent.Name} })
	session := f.session("")
	for _, line := range []string{"Pays late.", "<img src=x> Ships fast."} {
		f.run(session, `call agents.edit_memory `+object("path", "shops/acme.md", "new_text", line))
	}
	b := f.browse()
	b.visit("#/manage/schedules")
	b.signIn(f.owner)
	b.sees(".pane", "No schedules yet")
	b.click(".new-schedule")
	for name, text := range map[string]string{"name": "morning", "message": "List the new disputes.", "cron": "0 9 29 2 *"} {
		b.write("dialog [name="+name+"]", text)
	}
	b.look("new-schedule")
	b.click("dialog .primary")
	b.sees(".schedule", "Not yet")
	b.click(".schedule .fire")
	b.sees(".schedule", "completed")
	b.look("schedules")
	b.click(".schedule .pause")
	b.sees(".schedule", "Not while it is paused")
	b.click(".schedule .danger")
	b.click("dialog .danger")
	b.sees(".pane", "No schedules yet")

	b.goTo("#/manage/memory")
	b.sees(".file", "<img src=x> Ships fast.")
	b.click(".file .versions")
	b.sees(".file", "Version 1")
	b.look("memory")
	b.click(".file .danger")
	b.click("dialog .danger")
	b.sees(".pane", "Nothing is remembered here")
	require.Empty(t, rig.Collect(t, f.client.Memory(f.agent.Name, f.owner.name).Files(f.ctx, "")))
}
