package gateway_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	foreign := f.run(f.session(""), "hello").Position()
	f.run(session, "hello")
	path, before := pathOf(session), len(f.stored(session))

	for body, says := range map[string]string{
		``:                               "empty",
		`{"text":"  "}`:                  "empty",
		`{"text":`:                       "unexpected EOF",
		`{"txt":"hello"}`:                `unknown field "txt"`,
		`{"text":5}`:                     "field text cannot be a JSON number",
		`["hello"]`:                      "the body cannot be a JSON array",
		`{"text":"a"} {"text":"b"}`:      "goes on",
		"{\"text\":\"\xff\"}":            "UTF-8",
		`{"content":[{"type":"video"}]}`: "block 1",
		strings.Repeat("[", 1_000_000):   "200 levels",
	} {
		f.owner.post(path+"/messages", body).refused(400, "invalid_argument", says)
	}
	f.owner.post(path+"/messages", `{"content":[`+strings.Repeat("{},", 200_000)+`{}]}`).refused(413, "too_large", "250000")
	f.owner.post(path+"/messages", hello, "Content-Type", "text/plain").refused(415, "not_json", "application/json")
	f.owner.post("/v1/sessions", `{}`).refused(400, "invalid_argument", "agent")
	f.owner.post("/v1/agui/"+f.agent.Name, `{"messages":[]}`).refused(400, "invalid_argument", "threadId")

	for query, says := range map[string]string{
		path + "/turns/latest?wait=30": "unit", path + "/turns/latest?wait=1h": "5m", path + "/turns/latest?wait=-1s": "5m",
		path + "/entries?limit=0": "1000", path + "/events?limit=1001": "1000", "/v1/sessions?agnet=a": "agnet",
		"/v1/sessions?status=asleep": "asleep", "/v1/sessions?agent=a'+OR+'1": "agent's name", "/v1/sessions?after=%zz": "malformed",
	} {
		f.owner.get(query).refused(400, "invalid_argument", says)
	}
	for _, cursor := range []string{"nonsense", string(foreign), strings.Repeat("a", 10_000)} {
		for _, list := range []string{path + "/events", path + "/entries", path + "/audit", path + "/turns/turn-1", "/v1/sessions", "/v1/callbacks"} {
			f.owner.get(list+"?after="+cursor).refused(400, "invalid_cursor")
		}
		f.owner.get(path+"/events", "Accept", "text/event-stream", "Last-Event-ID", cursor).refused(400, "invalid_cursor")
	}
	f.owner.get("/v1/sessions/"+strings.Repeat("s", 5000)).refused(404, "session_not_found")
	f.owner.get(path+"/turns/turn-9/events", "Accept", "text/event-stream").refused(404, "turn_not_found")
	f.owner.get("/console/..%2Fgateway.go").refused(404, "no_route")
	f.owner.send(f.owner.request(http.MethodGet, "/v2/sessions", nil)).refused(404, "no_route")
	f.owner.send(f.owner.request(http.MethodPut, "/v1/sessions", nil)).refused(405, "wrong_method", "GET and POST")
	require.Len(t, f.stored(session), before)

	saved := f.owner.request(http.MethodPost, path+"/turns?wait=1m", strings.NewReader("\uFEFF{\r\n\"text\": \"hello\"}\r\n"), "Content-Type", "Application/JSON; charset=utf-8")
	record[*agents.Completed](f.owner.send(saved))
}

func TestTheDefaultLimitsAreTheManuals(t *testing.T) {
	f := setUp(t)
	f.url = f.serve("127.0.0.1:0", nil).url
	path := pathOf(f.session("")) + "/messages"
	// The body fits, so that it is the message's own limit that is named.
	f.nobody.post(path, `{"text":"`+strings.Repeat("a", 11<<20)+`"}`).refused(400, "invalid_argument", "limit")
	declared := f.nobody.request(http.MethodPost, path, f.unfinished(strings.Repeat(" ", 8000)))
	declared.ContentLength = 16<<20 + 1
	f.nobody.send(declared).refused(413, "too_large", "16777216 bytes")
}

func TestServeMakesRoomForARaisedMessageLimit(t *testing.T) {
	f := setUp(t)
	f.url = f.serve("127.0.0.1:0", []string{"PERDURE_LIMITS=message=20MiB"}).url
	declared := f.nobody.request(http.MethodPost, pathOf(f.session(""))+"/messages", f.unfinished(strings.Repeat(" ", 8000)))
	declared.ContentLength = 32<<20 + 1
	f.nobody.send(declared).refused(413, "too_large", "33554432 bytes")
}

// unfinished is a body that gives its start, and then nothing until the test ends.
func (f *fixture) unfinished(start string) io.Reader {
	rest, hold := io.Pipe()
	f.Cleanup(func() { _ = hold.Close() })
	return io.MultiReader(strings.NewReader(start), rest)
}

func TestALargeBodyIsRefusedBeforeItHasArrived(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Limits = gateway.Limits{BodyBytes: 10_000, Stall: time.Hour} })
	declared := f.owner.request(http.MethodPost, "/v1/runs", f.unfinished(strings.Repeat(" ", 8000)))
	declared.ContentLength = 1 << 40
	f.owner.send(declared).refused(413, "too_large", "10000 bytes")
	f.owner.send(f.owner.request(http.MethodPost, "/v1/runs", f.unfinished(strings.Repeat(" ", 20_000)))).refused(413, "too_large", "10000 bytes")
}

func TestAStalledBodyIsDroppedAndAWaitIsNot(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Limits.Stall = 2 * time.Second })
	f.owner.send(f.owner.request(http.MethodPost, "/v1/runs", f.unfinished("{"))).refused(408, "stalled", "2s")
	f.nobody.send(f.nobody.request(http.MethodPost, "/v1/runs", f.unfinished("{"))).refused(401, "unauthenticated")
	began := time.Now()
	record[*agents.Running](f.owner.post(pathOf(f.session(""))+"/turns?wait=3s", `{"text":"hang"}`))
	require.GreaterOrEqual(t, time.Since(began), 3*time.Second)
}

func TestAFloodTurnsAwayOnlyItsSender(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Limits.RequestsPerSecond = 1 })
	f.contract()
	for _, c := range []*caller{f.owner, f.bearing("an-unknown-token")} {
		var last response
		f.eventually("it is turned away", func() bool { last = c.get("/v1/me"); return last.status == http.StatusTooManyRequests })
		last.refused(429, "too_many_requests", "1 requests a second")
		require.NotEmpty(t, last.header.Get("Retry-After"))
	}
	f.stranger.get("/v1/me").is(200)
	for range 5 {
		f.nobody.get("/healthz").is(204)
	}
	f.eventually("it is let in again", func() bool { return f.owner.get("/v1/me").status == http.StatusOK })
}

func TestOpenRequestsAndTheirBodiesAreBounded(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Limits = gateway.Limits{OpenRequests: 3, BodyBytes: 1000} })
	session := f.session("")
	hanging := `{"threadId":"` + session.ID() + `","runId":"r","messages":[{"id":"m","role":"user","content":"hang"}]}`
	padded := hanging + strings.Repeat(" ", 1000-len(hanging))
	for range 2 {
		f.open(f.owner.request(http.MethodPost, "/v1/agui/"+f.agent.Name, strings.NewReader(padded)))
	}
	f.owner.post(pathOf(session)+"/messages", hello).refused(429, "too_many_requests", "2000 bytes")

	third := f.owner.follow(pathOf(session) + "/events")
	f.owner.get("/v1/me").refused(429, "too_many_requests", "3 open requests")
	f.stranger.get("/v1/me").is(200)
	require.NoError(t, third.Close())
	f.eventually("its place is free", func() bool { return f.owner.get("/v1/me").status == http.StatusOK })
}

func TestAStalledReaderCostsNoOtherRequestARefusal(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.options.Limits = gateway.Limits{BodyBytes: 300_000, Stall: time.Hour}
		f.script = agentstest.Sequence(agentstest.Say("ok"))
	})
	session := f.session("")
	// Its event is more than the sockets between the two ends hold.
	large := strings.Repeat("a", 400<<10)
	f.run(session, large)
	require.NoError(t, session.Cancel(f.ctx, nil))
	path := pathOf(session) + "/events"
	// Two take all of the caller's room.
	stall := func() (streams []io.ReadCloser) {
		for range 2 {
			stream := f.owner.follow(path)
			_, err := io.CopyN(io.Discard, stream, 10_000)
			require.NoError(t, err)
			streams = append(streams, stream)
		}
		return streams
	}

	stalled := stall()
	f.owner.post(pathOf(f.session(""))+"/messages", hello).is(http.StatusOK)
	third, err := io.ReadAll(f.owner.follow(path))
	require.NoError(t, err)
	require.NotContains(t, string(third), "event: problem")
	require.Contains(t, string(third), large)
	_, first := io.ReadAll(stalled[0])
	_, second := io.ReadAll(stalled[1])
	require.Error(t, errors.Join(first, second), "the room is bounded, so one was dropped")

	stall()
	f.owner.get(path).is(http.StatusOK)
	// These give little, but load the body on their way.
	stall()
	f.owner.get(pathOf(session) + "/audit").is(http.StatusOK)
	f.owner.post(pathOf(session)+"/fork", "").is(http.StatusCreated)
}

func TestManyReadersOfALargeEventDoNotFillTheMemory(t *testing.T) {
	const readers = 400
	f := setUp(t, func(f *fixture) { f.script = agentstest.Sequence(agentstest.Say("ok")) })
	served := f.serve("127.0.0.1:0", nil)
	if served.memory("VmHWM") == 0 {
		rig.SkipWithout(t, "/proc")
	}
	f.url = served.url
	session := f.session("")
	f.run(session, strings.Repeat("a", 1<<20))
	path := pathOf(session) + "/events"

	reached := make(chan error, readers)
	var connecting errgroup.Group
	for range readers {
		r := f.nobody.request(http.MethodGet, path, nil, "Accept", eventStream)
		connecting.Go(func() error {
			got, err := direct.Do(r) //nolint:bodyclose // it stays open, until the request's context ends
			if err != nil {
				return err
			}
			assert.Equal(t, http.StatusOK, got.StatusCode)
			// Each reads as far as the large event's start, and then stalls.
			go func() {
				_, err := io.CopyN(io.Discard, got.Body, 10_000)
				reached <- err
			}()
			return nil
		})
	}
	require.NoError(t, connecting.Wait())
	// The room holds 16, so by then it has changed hands several times, with all the others waiting for it.
	for range 64 {
		require.NoError(t, <-reached)
	}
	peak := served.memory("VmHWM") >> 10
	t.Logf("resident memory at its peak: %d MiB", peak)
	require.Less(t, peak, 2000, "MiB; a copy for each reader makes about 5,000")
}

func TestAValueThatWentMissingIsNotTakenForNone(t *testing.T) {
	f := setUp(t)
	f.owner.get("/v1/sessions?status=").refused(400, "invalid_argument", "status is empty")
	f.owner.get("/v1/sessions?agent=a&agent=b").refused(400, "invalid_argument", "twice")
	f.owner.post("/v1/sessions", object("agent", f.agent.Name), "Idempotency-Key", "").refused(400, "invalid_argument", "Idempotency-Key is empty")
}
