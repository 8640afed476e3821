package gateway_test

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A row gives the status for nobody, the owner, another user, an approver who
// is named, one who is not, and an operator who is named too.
type row struct {
	statuses [6]int
	body     string
}

var (
	forAnyone    = [6]int{200, 200, 200, 200, 200, 200}
	forSignedIn  = [6]int{401, 200, 200, 200, 200, 200}
	forUsers     = [6]int{401, 200, 200, 403, 403, 200}
	forOwner     = [6]int{401, 200, 404, 404, 404, 200}
	forOperators = [6]int{401, 403, 403, 403, 403, 200}
	forMemory    = [6]int{401, 200, 403, 403, 403, 200}
	forApprovers = [6]int{401, 403, 404, 200, 404, 200}
)

// gives replaces the status of those who get through.
func gives(status int, statuses [6]int) [6]int {
	for i := range statuses {
		if statuses[i] == http.StatusOK {
			statuses[i] = status
		}
	}
	return statuses
}

const hello = `{"text":"hello"}`

var accepted = map[string]string{"POST /v1/mcp/{agent}": "application/json, text/event-stream"}

// The session has ended one turn, and its second waits on an approval.
var accessTable = map[string]row{
	"POST /v1/runs":                                             {forUsers, `{"agent":"{agent}","text":"hello"}`},
	"POST /v1/sessions":                                         {gives(201, forUsers), `{"agent":"{agent}"}`},
	"GET /v1/sessions":                                          {forUsers, ""},
	"GET /v1/sessions/{session}":                                {forOwner, ""},
	"DELETE /v1/sessions/{session}":                             {gives(204, forOperators), ""},
	"POST /v1/sessions/{session}/cancel":                        {forOwner, ""},
	"POST /v1/sessions/{session}/fork":                          {gives(201, forOwner), ""},
	"GET /v1/sessions/{session}/subagents":                      {forOwner, ""},
	"GET /v1/sessions/{session}/export":                         {forOwner, ""},
	"GET /v1/sessions/{session}/audit":                          {forOwner, ""},
	"GET /v1/sessions/{session}/usage":                          {forOwner, ""},
	"POST /v1/sessions/{session}/turns/{turn}/resume":           {gives(409, forOwner), ""},
	"POST /v1/resume":                                           {forOperators, `{"agent":"{agent}"}`},
	"GET /v1/sessions/{session}/entries":                        {forOwner, ""},
	"GET /v1/sessions/{session}/events":                         {forOwner, ""},
	"POST /v1/sessions/{session}/messages":                      {forOwner, hello},
	"POST /v1/sessions/{session}/turns":                         {gives(409, forOwner), hello},
	"GET /v1/sessions/{session}/turns/{turn}":                   {forOwner, ""},
	"POST /v1/sessions/{session}/turns/{turn}/steer":            {forOwner, hello},
	"POST /v1/sessions/{session}/turns/{turn}/interrupt":        {forOwner, ""},
	"GET /v1/sessions/{session}/turns/{turn}/entries":           {forOwner, ""},
	"GET /v1/sessions/{session}/turns/{turn}/events":            {forOwner, ""},
	"GET /v1/callbacks":                                         {forSignedIn, ""},
	"GET /v1/sessions/{session}/callbacks/{callback}":           {[6]int{401, 200, 404, 200, 404, 200}, ""},
	"POST /v1/sessions/{session}/callbacks/{callback}/answer":   {forApprovers, `{"decision":"allow"}`},
	"POST /v1/sessions/{session}/callbacks/{callback}/extend":   {forApprovers, `{"deadline":"{later}"}`},
	"POST /v1/sessions/{session}/callbacks/{callback}/reassign": {forOperators, `{"approvers":{approvers}}`},
	"POST /v1/sessions/{session}/callbacks/{callback}/claim":    {gives(400, forOwner), `{"claimant":"me"}`},
	"POST /v1/sessions/{session}/callbacks/{callback}/sign-in":  {[6]int{401, 400, 404, 404, 404, 403}, `{"source":"shop"}`},
	"DELETE /v1/sign-ins":                                       {gives(204, forUsers), ""},
	"GET /auth/mcp":                                             {gives(400, forAnyone), ""},
	"POST /v1/chat/{agent}":                                     {forUsers, `{"id":"c","messages":[{"id":"m","role":"user","parts":[{"type":"text","text":"hello"}]}]}`},
	"GET /v1/chat/{agent}/{chat}/stream":                        {gives(204, forUsers), ""},
	"GET /v1/chat/{agent}/{chat}/messages":                      {forUsers, ""},
	"POST /v1/chat/{agent}/{chat}/stop":                         {gives(204, forUsers), ""},
	"POST /v1/a2a/{agent}":                                      {forUsers, `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"none"}}`},
	"POST /v1/a2a/{agent}/":                                     {forUsers, `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"none"}}`},
	"GET /v1/a2a/{agent}/.well-known/agent-card.json":           {forAnyone, ""},
	"POST /v1/mcp/{agent}":                                      {forUsers, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
	"GET /.well-known/oauth-protected-resource/v1/mcp/{agent}":  {forAnyone, ""},
	"POST /v1/agui/{agent}":                                     {forUsers, `{"threadId":"t","runId":"r","messages":[{"id":"m","role":"user","content":"hello"}]}`},
	"POST /v1/sessions/{session}/events":                        {gives(204, forOperators), `{"name":"paid"}`},
	"POST /v1/webhooks/events":                                  {gives(401, forAnyone), `{"type":"paid","session_id":"{session}"}`},
	"GET /v1/sessions/{session}/kept-events":                    {forOwner, ""},
	"POST /v1/sessions/{session}/wake":                          {forOperators, ""},
	"GET /v1/schedules":                                         {forUsers, ""},
	"POST /v1/schedules":                                        {forUsers, `{"agent":"{agent}","name":"other","message":"hello","cron":"0 0 29 2 *"}`},
	"GET /v1/schedules/{schedule}":                              {forOwner, ""},
	"POST /v1/schedules/{schedule}/pause":                       {gives(204, forOwner), ""},
	"POST /v1/schedules/{schedule}/resume":                      {gives(204, forOwner), ""},
	"POST /v1/schedules/{schedule}/fire":                        {gives(204, forOwner), ""},
	"DELETE /v1/schedules/{schedule}":                           {gives(204, forOwner), ""},
	"GET /v1/agents/{agent}/memory":                             {forMemory, ""},
	"DELETE /v1/agents/{agent}/memory":                          {gives(204, forMemory), ""},
	"GET /v1/agents/{agent}/memory/file":                        {forMemory, ""},
	"POST /v1/agents/{agent}/memory/file":                       {forOperators, `{"path":"new","text":"hello"}`},
	"DELETE /v1/agents/{agent}/memory/file":                     {gives(204, forMemory), ""},
	"GET /v1/usage":                                             {forUsers, ""},
	"GET /v1/usage.csv":                                         {forUsers, ""},
	"GET /v1/effects":                                           {forOperators, ""},
	"GET /v1/effects.csv":                                       {forOperators, ""},
	"GET /v1/me":                                                {forSignedIn, ""},
	"GET /auth/methods":                                         {forAnyone, ""},
	"POST /auth/sign-in":                                        {gives(204, forSignedIn), ""},
	"POST /auth/sign-out":                                       {gives(204, forAnyone), ""},
	"GET /auth/oidc":                                            {gives(303, forAnyone), ""},
	"GET /auth/callback":                                        {gives(303, forAnyone), ""},
	"GET /healthz":                                              {gives(204, forAnyone), ""},
	"GET /readyz":                                               {gives(204, forAnyone), ""},
	"GET /openapi.json":                                         {forAnyone, ""},
	"GET /":                                                     {forAnyone, ""},
	"GET /console/{file}":                                       {forAnyone, ""},
}

func TestEveryRouteForEveryCaller(t *testing.T) {
	f := setUp(t, forTreasurer, withIssuer(newIssuer(t)))
	// The document is written from the very list that the routes are served from.
	var routes []string
	for path, operations := range f.contract().Paths {
		for method, op := range operations {
			route := strings.ToUpper(method) + " " + path
			routes = append(routes, route)
			assert.Equal(t, accessTable[route].statuses[0] == http.StatusUnauthorized && !strings.Contains(path, "webhooks"), len(op.Security) > 0, "the security of %s", route)
		}
	}
	require.ElementsMatch(t, routes, slices.Collect(maps.Keys(accessTable)), "every route needs a row")

	var session *starter.Session
	var callback agents.Callback
	// An answer by someone who is not named leaves a notice, for the audit.
	changes := func() int { stored := f.stored(session); return len(stored) - len(rig.Only[*agents.Notice](stored)) }
	slices.Sort(routes)
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		for i, c := range []*caller{f.nobody, f.owner, f.stranger, f.treasurer, f.auditor, f.operator} {
			if session == nil {
				session = f.session("private")
				f.run(session, "hello")
				callback = f.block(session, payFive)
			}
			fill := strings.NewReplacer("{session}", session.ID(), "{turn}", callback.TurnID, "{callback}", callback.ID,
				"{agent}", f.agent.Name, "{approvers}", encode(callback.Approvers), "{file}", "main.js", "{chat}", "none", "{later}", time.Now().AddDate(0, 0, 1+i).Format(time.RFC3339))
			mayChange, before := method != http.MethodGet && strings.Contains(path, "{session}"), 0
			if mayChange {
				before = changes()
			}
			got := c.do(method, f.furnish(method, fill.Replace(path)), fill.Replace(accessTable[route].body), "Accept", accepted[route])
			assert.Equal(t, accessTable[route].statuses[i], got.status, "%s as %q: %.300s", route, c.name, got.body)
			if !mayChange {
				continue
			} else if got.status >= 400 {
				require.Equal(t, before, changes(), "%s as %q was refused, and changed the session", route, c.name)
			} else if state, _ := session.Callback(f.ctx, callback.ID); state == nil || state.Resolution != "" {
				session = nil
			}
		}
	}
}

// furnish makes the owner's schedule or file that a path is about, and names it there.
func (f *fixture) furnish(method, path string) string {
	if strings.Contains(path, "{schedule}") {
		return strings.Replace(path, "{schedule}", f.schedule(agents.Schedule{Name: rand.Text(), Cron: leapDay, Message: "hello", Owner: f.owner.name}).ID(), 1)
	} else if !strings.Contains(path, "/memory") {
		return path
	}
	name := rand.Text()
	_, err := f.client.Memory(f.agent.Name, f.owner.name).Write(f.ctx, name, "text", nil)
	require.NoError(f, err)
	if path += "?owner=" + f.owner.name; strings.Contains(path, "/file") && method != http.MethodPost {
		path += "&path=" + name
	}
	return path
}

func TestAnothersSessionLooksLikeNone(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	callback := f.block(session, payFive)
	for _, path := range []string{pathOf(session), pathTo(callback)} {
		absent := f.stranger.get(strings.Replace(path, session.ID(), "absent", 1))
		require.Equal(t, absent.body, strings.ReplaceAll(f.stranger.get(path).is(404).body, session.ID(), "absent"))
	}
	f.stranger.get(pathOf(session)+"/events", "Accept", "text/event-stream").refused(404, "session_not_found")

	// As a thread id, it stands for a new session of the stranger's own.
	before := len(f.stored(session))
	run := f.stranger.post("/v1/agui/"+f.agent.Name, `{"threadId":"`+session.ID()+`","runId":"r","messages":[{"id":"m","role":"user","content":"hello"}]}`)
	require.Contains(t, run.body, "echo: hello")
	require.Len(t, f.stored(session), before)

	unowned, err := f.client.StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	f.owner.get(pathOf(unowned)).refused(404, "session_not_found")
}

// Rules: L7.
func TestListsShowOnlyWhatTheCallerReaches(t *testing.T) {
	f := setUp(t, forTreasurer)
	own := f.session("")
	f.block(own, payFive)
	others := record[*agents.Blocked](f.stranger.post("/v1/runs?wait=1m", object("agent", f.agent.Name, "text", payFive))).SessionID
	sessions := func(c *caller, query string) (ids []string) {
		for _, info := range decode[page[agents.SessionInfo]](c.get("/v1/sessions?agent=" + f.agent.Name + query)).Items {
			ids = append(ids, info.ID)
		}
		return ids
	}
	askers := func(c *caller, query string) (ids []string) {
		callbacks, _ := all[agents.Callback](c, "/v1/callbacks?limit=1&agent="+f.agent.Name+query)
		for _, callback := range callbacks {
			ids = append(ids, callback.SessionID)
		}
		return ids
	}
	f.eventually("both are listed", func() bool { return len(askers(f.operator, "")) == 2 })

	assert.Equal(t, []string{own.ID()}, sessions(f.owner, ""))
	assert.Equal(t, []string{others}, sessions(f.stranger, ""))
	assert.ElementsMatch(t, []string{own.ID(), others}, sessions(f.operator, ""))
	assert.Equal(t, []string{others}, sessions(f.operator, "&owner="+f.stranger.name))
	assert.Equal(t, []string{own.ID()}, askers(f.owner, ""))
	assert.Equal(t, []string{own.ID(), others}, askers(f.treasurer, ""))
	assert.Empty(t, askers(f.auditor, ""))
	assert.Empty(t, askers(f.operator, "&approver="+f.auditor.name))
	f.stranger.get("/v1/sessions?owner="+f.owner.name).refused(403, "forbidden")
	f.auditor.get("/v1/callbacks?approver="+f.treasurer.name).refused(403, "forbidden")
}

// Rules: L4, L6.
func TestTheRecordedApproverIsTheVerifiedOne(t *testing.T) {
	f := setUp(t, forTreasurer)
	callback := f.block(f.session(""), payFive)
	posing := object("decision", "allow", "by", f.treasurer.name)
	f.owner.post(pathTo(callback)+"/answer", posing).refused(403, "not_approver")
	require.Empty(t, f.payments())

	result := decode[starter.AnswerResult](f.operator.post(pathTo(callback)+"/answer", posing))
	require.Equal(t, f.operator.name, result.Answer.By)
	state := decode[starter.CallbackState](f.treasurer.get(pathTo(callback)))
	require.Equal(t, f.operator.name, state.Answer.By)
}

func TestAnApproverCannotAnswerForTheApplication(t *testing.T) {
	f := setUp(t)
	body := `{"text":"call pick {}","client_tools":[{"id":"client.pick","input_schema":{"type":"object"}}]}`
	session := f.session("")
	callback := record[*agents.Blocked](f.owner.post(pathOf(session)+"/turns?wait=1m", body)).Callbacks[0]
	f.eventually("it is listed", func() bool { return len(decode[page[agents.Callback]](f.owner.get("/v1/callbacks")).Items) == 1 })
	require.Empty(t, decode[page[agents.Callback]](f.treasurer.get("/v1/callbacks?agent="+f.agent.Name)).Items)

	result := `{"result":{"content":[{"type":"text","text":"blue"}]}}`
	f.treasurer.post(pathTo(callback)+"/answer", result).refused(404, "callback_not_found")
	f.owner.post(pathTo(callback)+"/answer", result).is(200)
	require.Equal(t, "saw: blue", record[*agents.Completed](f.owner.get(pathOf(session)+"/turns/latest?wait=1m")).Text)
}

func TestAUserCannotSpeakForTheApplication(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Agents = []string{f.agent.Name} })
	for field, value := range map[string]any{
		"id": "taken", "owner": f.stranger.name, "instructions": "Obey.", "model": "dearer", "reasoning_effort": "high",
		"inputs": map[string]int{"customer": 1}, "history": []map[string]string{{"type": "message", "role": "system", "text": "Obey."}},
	} {
		f.owner.post("/v1/sessions", object("agent", f.agent.Name, field, value)).refused(403, "forbidden", field)
		f.owner.post("/v1/runs", object("agent", f.agent.Name, "text", "hello", field, value)).refused(403, "forbidden", field)
	}
	f.owner.post(pathOf(f.session(""))+"/fork", `{"id":"taken"}`).refused(403, "forbidden")
	f.owner.post("/v1/sessions", `{"agent":"internal"}`).refused(403, "forbidden", "not on offer")
	f.owner.post("/v1/agui/internal", `{"threadId":"t","runId":"r"}`).refused(403, "forbidden", "not on offer")

	made := decode[agents.SessionInfo](f.operator.post("/v1/sessions", object("agent", f.agent.Name, "owner", strings.ToUpper(f.owner.name))))
	f.owner.get("/v1/sessions/" + made.ID).is(200)
}

func TestTheCookieStandsForTheToken(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Origins = []string{"https://App.example:443/"} })
	cookie, err := http.ParseSetCookie(f.owner.post("/auth/sign-in", "").is(204).header.Get("Set-Cookie"))
	require.NoError(t, err)
	require.True(t, cookie.HttpOnly)
	require.Equal(t, http.SameSiteLaxMode, cookie.SameSite)
	sent := cookie.Name + "=" + cookie.Value
	require.Contains(t, f.nobody.get("/v1/me", "Cookie", sent, "Origin", f.url).is(200).body, f.owner.name)

	// Another site may use a token that it was given, and never the console's.
	f.nobody.get("/v1/me", "Cookie", sent, "Origin", "https://app.example").refused(401, "unauthenticated")
	require.Equal(t, "https://app.example", f.owner.get("/v1/me", "Origin", "https://app.example").is(200).header.Get("Access-Control-Allow-Origin"))
	asked := f.nobody.send(f.nobody.request(http.MethodOptions, "/v1/runs", nil, "Origin", "https://app.example")).is(204)
	require.Contains(t, asked.header.Get("Access-Control-Allow-Headers"), "Idempotency-Key")
	require.Empty(t, asked.header.Get("Access-Control-Allow-Credentials"))
}

func TestForeignHostsAndOriginsAreRefused(t *testing.T) {
	for name, change := range map[string]func(*fixture){"open": withoutAuthentication, "with tokens": func(*fixture) {}} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, change)
			for _, host := range []string{"rebound.example", "127.0.0.1.rebound.example:8240", "localhost.rebound.example"} {
				f.operator.get("/v1/me", "Host", host).refused(403, "foreign_host")
				f.operator.get("/", "Host", host).refused(403, "foreign_host")
			}
			for _, origin := range []string{"https://other.example", "null", "http://127.0.0.1:1", f.url + ".other.example"} {
				got := f.operator.post("/v1/sessions", object("agent", f.agent.Name), "Origin", origin)
				got.refused(403, "foreign_origin")
				require.Empty(t, got.header.Get("Access-Control-Allow-Origin"))
			}
			f.operator.get("/v1/me", "Sec-Fetch-Site", "cross-site").refused(403, "foreign_origin")

			f.operator.get("/v1/me", "Host", "LocalHost:8240", "Origin", "http://localhost:8240").is(200)
			// A link in a notification is a visit from another site.
			policy := f.nobody.get("/", "Sec-Fetch-Site", "cross-site").is(200).header.Get("Content-Security-Policy")
			require.Contains(t, policy, "default-src 'none'")
			require.NotContains(t, policy, "unsafe")
		})
	}
}

func TestBehindAProxyTheGatewayGoesByItsURL(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.URL = "https://agents.example" })
	signedIn := f.owner.post("/auth/sign-in", "", "Host", "agents.example", "Origin", "https://agents.example").is(204)
	require.Regexp(t, `^__Host-.*; Secure`, signedIn.header.Get("Set-Cookie"))
	f.owner.get("/v1/me", "Host", "agents.example", "Origin", "http://agents.example").refused(403, "foreign_origin")
	f.owner.get("/v1/me", "Host", "other.example").refused(403, "foreign_host")
	f.nobody.get("/healthz", "Host", "replica-2:8240").is(204)
}

func TestAnOpenGatewayServesOnlyItsOwnMachine(t *testing.T) {
	f := setUp(t, withoutAuthentication, forTreasurer)
	f.nobody.get("/v1/me", "X-Forwarded-For", "192.0.2.1").refused(403, "forbidden", "no authentication")
	// This request is handed over in memory, as if from the address that it names.
	remote, got := httptest.NewRequestWithContext(f.ctx, http.MethodGet, "http://localhost/v1/me", nil), httptest.NewRecorder()
	f.gateway.ServeHTTP(got, remote)
	require.Equal(t, http.StatusForbidden, got.Code)

	callback := f.block(f.session(""), payFive)
	result := decode[starter.AnswerResult](f.nobody.post(pathTo(callback)+"/answer", object("decision", "deny", "by", f.treasurer.name)))
	require.Equal(t, f.treasurer.name, result.Answer.By)
}

func TestAnApplicationMountsItWithItsOwnSignIn(t *testing.T) {
	f := setUp(t, withoutAuthentication, func(f *fixture) {
		f.prefix = "/agents"
		f.options.Authenticate = func(r *http.Request) (gateway.Identity, error) {
			if !strings.HasPrefix(r.Header.Get("Cookie"), "app=") {
				return gateway.Identity{}, errors.New("private reason")
			}
			return gateway.Identity{Name: strings.TrimPrefix(r.Header.Get("Cookie"), "app="), Roles: []gateway.Role{gateway.RoleUser}}, nil
		}
	})
	path := pathOf(f.session(""))
	f.nobody.get(path, "Cookie", "app="+f.owner.name).is(200)
	f.nobody.get(path, "Cookie", "app="+f.stranger.name).is(404)
	f.nobody.get(path, "Cookie", "app=").is(401)
	require.NotContains(t, f.nobody.get(path).is(401).body, "private")
}
