package gateway_test

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const key = "Idempotency-Key"

// Rules: S11, T10, T11.
func TestAKeyAppliesARequestOnce(t *testing.T) {
	f := setUp(t)
	run := object("agent", f.agent.Name, "text", "hello")
	first := record[*agents.Completed](f.owner.post("/v1/runs?wait=1m", run, key, "one"))
	require.Equal(t, "echo: hello", first.Text)
	require.Equal(t, first, record[*agents.Completed](f.owner.post("/v1/runs", run, key, "one")))
	f.owner.post("/v1/runs", object("agent", f.agent.Name, "text", "other"), key, "one").refused(422, "idempotency_conflict")
	// One caller's keys are nothing to another's.
	require.NotEqual(t, first.SessionID, record[*agents.Completed](f.stranger.post("/v1/runs?wait=1m", run, key, "one")).SessionID)

	turns := "/v1/sessions/" + first.SessionID + "/turns?wait=1m"
	for range 2 {
		require.Equal(t, "turn-2", record[*agents.Completed](f.owner.post(turns, hello, key, "two")).TurnID)
	}
	f.owner.post(turns, `{"text":"other"}`, key, "two").refused(422, "idempotency_conflict")
	f.owner.post(turns, hello, key, strings.Repeat("k", 257)).refused(400, "invalid_argument", "256")
}

// Rules: T4, T5, T6, T15, T17, W2, S6.
func TestATurnIsJoinedSteeredAndInterrupted(t *testing.T) {
	f := setUp(t)
	path := pathOf(f.session(""))
	f.owner.get(path+"/turns/latest").refused(404, "turn_not_found")
	running := record[*agents.Running](f.owner.post(path+"/turns?wait=50ms", `{"text":"hang"}`))

	busy := f.owner.post(path+"/turns", hello).refused(409, "busy")
	require.Equal(t, []string{running.SessionID, "turn-1"}, []string{busy.SessionID, busy.ActiveTurnID})
	joined := object("type", "sent", "session_id", running.SessionID, "turn_id", "turn-1", "started", false)
	require.JSONEq(t, joined, f.owner.post(path+"/messages", hello).is(200).body)
	require.JSONEq(t, joined, f.owner.post(path+"/turns/turn-1/steer", hello).is(200).body)
	record[*agents.Running](f.owner.get(path + "/turns/turn-1?wait=10ms&after=" + string(running.Cursor)))

	require.Equal(t, agents.CauseInterrupted, record[*agents.Interrupted](f.owner.post(path+"/turns/turn-1/interrupt", "")).Cause)
	require.Contains(t, f.owner.post(path+"/messages", `{"text":"hang"}`).body, `"started":true`)
	require.Equal(t, "turn-2", f.owner.post(path+"/turns/turn-1/steer", hello).refused(409, "turn_conflict").ActiveTurnID)

	require.Equal(t, agents.SessionTerminated, decode[agents.SessionInfo](f.owner.post(path+"/cancel", "")).Status)
	f.owner.post(path+"/messages", hello).refused(409, "session_terminated")
}

// Rules: A5, L2, L5, L6.
func TestAnApprovalIsExtendedEditedAndCounted(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.treasurer.name, f.auditor.name}, Quorum: 2, Timeout: time.Hour}
	})
	session := f.session("")
	path := pathTo(f.block(session, payFive))
	later := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	f.auditor.post(path+"/extend", `{"deadline":"tomorrow"}`).refused(400, "invalid_argument", `"tomorrow" is not a time like`)
	f.auditor.post(path+"/extend", object("deadline", later)).is(200)
	require.True(t, later.Equal(decode[starter.CallbackState](f.auditor.get(path)).Callback.Deadline))

	f.treasurer.post(path+"/answer", `{"decision":"allow","arguments":{"amount":"all"}}`).refused(400, "invalid_argument")
	edit := `{"decision":"allow","arguments":{"amount":9007199254740993,"to":"supplier"}}`
	require.Equal(t, starter.Counted, decode[starter.AnswerResult](f.treasurer.post(path+"/answer", edit, key, "k")).Status)
	f.auditor.post(path+"/answer", `{"decision":"allow"}`).refused(400, "invalid_argument")
	for range 2 {
		require.Equal(t, starter.Answered, decode[starter.AnswerResult](f.auditor.post(path+"/answer", `{"decision":"allow","revision":1}`, key, "k")).Status)
	}
	late := f.treasurer.post(path+"/answer", `{"decision":"deny"}`).refused(409, "already_settled")
	require.Equal(t, agents.DecisionAllow, late.Answer.Decision)

	record[*agents.Completed](f.owner.get(pathOf(session) + "/turns/latest?wait=1m"))
	require.Equal(t, []payment{{9007199254740993, "supplier"}}, f.payments())

	f.block(session, payFive)
	audit, pages := all[starter.AuditedApproval](f.owner, pathOf(session)+"/audit?limit=1")
	require.Equal(t, 2, pages)
	require.JSONEq(t, encode(rig.Collect(t, session.Audit(f.ctx))), encode(audit))
	require.Contains(t, string(audit[0].ArgumentsRun), "9007199254740993")
}

func TestEveryMethodOfTheGoClientHasARoute(t *testing.T) {
	const session, turn, local = "/v1/sessions/{session}", "/v1/sessions/{session}/turns/{turn}", ""
	routes := map[string]string{
		"Client.Run": "POST /v1/runs", "Client.StartSession": "POST /v1/sessions", "Client.ListSessions": "GET /v1/sessions",
		"Client.ListSessionsPage": "GET /v1/sessions", "Client.Check": "GET /readyz", "Client.ListCallbacks": "GET /v1/callbacks", "Client.ListCallbacksPage": "GET /v1/callbacks",

		"Session.Info": "GET " + session, "Session.Erase": "DELETE " + session, "Session.Cancel": "POST " + session + "/cancel",
		"Session.Fork": "POST " + session + "/fork", "Session.Subagents": "GET " + session + "/subagents",
		"Session.Export": "GET " + session + "/export", "Session.Audit": "GET " + session + "/audit",
		"Session.Entries": "GET " + session + "/entries", "Session.Events": "GET " + session + "/events",
		"Session.Run": "POST " + session + "/turns", "Session.StartTurn": "POST " + session + "/turns",
		"Session.SendMessage": "POST " + session + "/messages", "Session.LatestTurn": "GET " + turn,
		"Session.Callback": "GET " + session + "/callbacks/{callback}", "Session.Answer": "POST " + session + "/callbacks/{callback}/answer",
		"Session.BeginSignIn": "POST " + session + "/callbacks/{callback}/sign-in", "Session.FinishSignIn": "GET /auth/mcp", "Client.SignOut": "DELETE /v1/sign-ins",
		"Session.TurnOf": "POST /v1/chat/{agent}", "Session.Options": "POST " + session + "/fork",
		"Session.Claim":  "POST " + session + "/callbacks/{callback}/claim",
		"Session.Extend": "POST " + session + "/callbacks/{callback}/extend", "Session.Reassign": "POST " + session + "/callbacks/{callback}/reassign",

		"Turn.Get": "GET " + turn, "Turn.Result": "GET " + turn, "Turn.Steer": "POST " + turn + "/steer", "Turn.Interrupt": "POST " + turn + "/interrupt",
		"Turn.Entries": "GET " + turn + "/entries", "Turn.Events": "GET " + turn + "/events", "Turn.Answer": "POST " + session + "/callbacks/{callback}/answer",
		"Turn.Resume": "POST " + turn + "/resume", "Session.Resume": "POST " + turn + "/resume", "Client.ListFailed": "POST /v1/resume",
		"Session.Attempts": "GET " + session + "/usage", "Client.Usage": "GET /v1/usage", "Client.ListEffects": "GET /v1/effects",

		"Session.SendEvent": "POST " + session + "/events", "Session.KeptEvents": "GET " + session + "/kept-events", "Session.Wake": "POST " + session + "/wake",
		"Client.ListSchedules": "GET /v1/schedules", "Client.PutSchedule": "POST /v1/schedules", "Client.Schedule": "GET /v1/schedules/{schedule}", "Client.Memory": "GET /v1/agents/{agent}/memory",

		// These make no request.
		"Client.As": local, "Client.Session": local, "Session.ID": local, "Session.Turn": local, "Turn.ID": local, "Turn.Session": local, "Turn.Started": local,
	}
	for _, handle := range []reflect.Type{reflect.TypeFor[*starter.Client](), reflect.TypeFor[*starter.Session](), reflect.TypeFor[*starter.Turn]()} {
		for method := range handle.Methods() {
			name := handle.Elem().Name() + "." + method.Name
			if route, listed := routes[name]; assert.True(t, listed, "%s needs a route", name) && route != local {
				assert.Contains(t, accessTable, route)
			}
		}
	}
}

// Rules: G8, G9.
func TestASubagentIsReachedThroughItsOwner(t *testing.T) {
	f := setUp(t, delegating)
	session := f.session("")
	callback := f.block(session, "delegate "+payFive)
	children := decode[struct{ Items []agents.SessionInfo }](f.owner.get(pathOf(session) + "/subagents")).Items
	require.Len(t, children, 1)
	require.Equal(t, []string{callback.SessionID, callback.Agent}, []string{children[0].ID, children[0].Agent})
	require.Empty(t, decode[struct{ Items []agents.SessionInfo }](f.owner.get(pathOf(session)+"/subagents?after="+url.QueryEscape(callback.SessionID))).Items)

	child := "/v1/sessions/" + url.PathEscape(callback.SessionID)
	require.Equal(t, session.ID(), decode[agents.SessionInfo](f.owner.get(child)).ParentID)
	f.stranger.get(child).is(404)
	f.owner.post(child+"/messages", hello).refused(422, "unsupported")
	f.owner.get(pathOf(session) + "/callbacks/" + url.PathEscape(callback.ID)).is(200)
	f.treasurer.post(pathTo(callback)+"/answer", `{"decision":"allow"}`).is(200)
	f.eventually("it pays", func() bool { return len(f.payments()) == 1 })
}

// Rules: H8, S8.
func TestListsComeInPages(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	f.run(session, `call look {"to":"supplier"}`)
	f.run(session, "hello")
	events, pages := all[json.RawMessage](f.owner, pathOf(session)+"/events?limit=5")
	require.JSONEq(t, encode(f.stored(session)), encode(events))
	require.Equal(t, (len(events)+4)/5, pages)
	exported, err := session.Export(f.ctx)
	require.NoError(t, err)
	entries, pages := all[json.RawMessage](f.owner, pathOf(session)+"/entries?limit=2")
	require.JSONEq(t, encode(exported), encode(entries))
	require.Equal(t, 3, pages)
	entries, _ = all[json.RawMessage](f.owner, pathOf(session)+"/turns/turn-2/entries?limit=1")
	require.JSONEq(t, encode(exported[4:]), encode(entries))

	want := []string{session.ID(), f.session("").ID(), f.session("").ID(), f.session("").ID()}
	require.NoError(t, session.Cancel(f.ctx, nil))
	listed := func(query string) (ids []string) {
		infos, _ := all[agents.SessionInfo](f.owner, "/v1/sessions?"+query)
		for _, info := range infos {
			ids = append(ids, info.ID)
		}
		return ids
	}
	f.eventually("the list catches up", func() bool { return len(listed("status=waiting")) == 3 && len(listed("status=terminated")) == 1 })
	assert.ElementsMatch(t, want, listed("limit=3"))
	assert.Len(t, decode[page[agents.SessionInfo]](f.owner.get("/v1/sessions?limit=3")).Items, 3)
	assert.Equal(t, want[:1], listed("status=terminated"))
	assert.Empty(t, listed("status=running"))
}

// Rules: D9, D10, H6.
func TestASessionIsExportedImportedForkedAndErased(t *testing.T) {
	f := setUp(t)
	session := f.session("original")
	f.run(session, `call look {"to":"supplier"}`)
	lines := strings.Split(strings.TrimSpace(f.owner.get(pathOf(session)+"/export").is(200).body), "\n")
	require.Len(t, lines, 4)

	// An id may hold what a path cannot.
	id := "a/b c?%#" + rand.Text()
	f.operator.post("/v1/sessions", object("agent", f.agent.Name, "id", id, "history", json.RawMessage("["+strings.Join(lines, ",")+"]"))).is(201)
	require.Contains(t, f.operator.get("/v1/sessions/"+url.PathEscape(id)+"/entries").body, "saw: found supplier")
	f.operator.post("/v1/sessions", object("agent", f.agent.Name, "id", id)).is(422)

	fork := decode[agents.SessionInfo](f.owner.post(pathOf(session)+"/fork", `{"title":"copy"}`).is(201))
	f.operator.do(http.MethodDelete, pathOf(session), "").is(204)
	f.owner.get(pathOf(session)).refused(404, "session_not_found")
	require.Contains(t, f.owner.get("/v1/sessions/"+fork.ID+"/entries").body, "saw: found supplier")
}

// Rules: X8.
func TestARequestWithNoWorkerComesBackWithItsKey(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.waits.Pending = 3 * time.Second })
	session, err := f.patientClient().StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Owner: f.owner.name})
	require.NoError(t, err)
	f.worker.Close()
	f.owner.post("/v1/sessions", `{"agent":"unhosted"}`).refused(503, "no_worker", "unhosted")
	stored := f.owner.post(pathOf(session)+"/messages", hello).refused(504, "pending", f.agent.Name)

	f.connect(f.agent)
	f.eventually("the repeat gets its result", func() bool {
		got := f.owner.post(pathOf(session)+"/turns?wait=1m", hello, key, stored.Key)
		return got.status != http.StatusGatewayTimeout && assert.Equal(t, "turn-1", record[*agents.Completed](got).TurnID)
	})
}
