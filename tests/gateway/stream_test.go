package gateway_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tmaxmax/go-sse"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const eventStream = "text/event-stream"

// open returns the body of a stream that has begun.
func (f *fixture) open(r *http.Request) io.ReadCloser {
	f.Helper()
	got, err := direct.Do(r)
	require.NoError(f, err)
	f.Cleanup(func() { _ = got.Body.Close() })
	require.Equal(f, http.StatusOK, got.StatusCode)
	require.Equal(f, eventStream, got.Header.Get("Content-Type"))
	return got.Body
}

func (c *caller) follow(path string, headers ...string) io.ReadCloser {
	c.f.Helper()
	return c.f.open(c.request(http.MethodGet, path, nil, append(headers, "Accept", eventStream)...))
}

type event struct {
	Type, ID, Text string
	Reset          bool
}

// readEvents gives each event to take, until that returns false or the stream ends.
func readEvents(stream io.Reader, take func(event) bool) error {
	for sent, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: 8 << 20}) {
		var e event
		switch {
		case err != nil:
			return err
		case sent.Data == "":
			continue
		case json.Unmarshal([]byte(sent.Data), &e) != nil || e.ID != sent.LastEventID || sent.Type != "":
			return fmt.Errorf("%w: %+v", errMalformed, sent)
		}
		if !take(e) {
			break
		}
	}
	return nil
}

var errMalformed = errors.New("not an event under its own id")

func (f *fixture) readUntil(stream io.Reader, isLast func(event) bool) (events []event) {
	f.Helper()
	require.NoError(f, readEvents(stream, func(e event) bool { events = append(events, e); return !isLast(e) }))
	return events
}

func never(event) bool { return false }

func durableIDs(events []event) (ids []string) {
	for _, e := range events {
		if e.Type != "text_delta" {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

func idsOf(events []agents.Event) (ids []string) {
	for _, e := range events {
		ids = append(ids, string(e.Position()))
	}
	return ids
}

// counting streams its reply a word at a time.
func counting(f *fixture) {
	f.script = func(context.Context, *agents.ModelRequest) agentstest.Reply {
		return agentstest.Reply{Chunks: []string{"one ", "two ", "three ", "four"}, Delay: 10 * time.Millisecond}
	}
}

// Rules: C2, E13, E15.
func TestAStreamResumesAfterAnyEventAndEndsForGood(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	f.run(session, "call look {}")
	firstTurn := durableIDs(f.readUntil(f.owner.follow(pathOf(session)+"/turns/turn-1/events"), never))
	require.Equal(t, idsOf(rig.Collect(t, session.Turn("turn-1").Events(f.ctx, nil)))[0], firstTurn[0])
	f.owner.get(pathOf(session)+"/turns/turn-1/events", "Accept", eventStream, "Last-Event-ID", firstTurn[len(firstTurn)-1]).is(204)
	f.run(session, "line one\n\ndata: forged\r\nid: forged")

	path, ids := pathOf(session)+"/events", idsOf(f.stored(session))
	var streams []io.Reader
	for _, id := range ids {
		// An EventSource repeats its first URL, and adds the header.
		streams = append(streams, f.owner.follow(path+"?after="+ids[0], "Last-Event-ID", id))
	}
	require.NoError(t, session.Cancel(f.ctx, nil))
	ids = idsOf(f.stored(session))
	for i, stream := range streams {
		require.Equal(t, ids[i+1:], durableIDs(f.readUntil(stream, never)))
	}
	f.owner.get(path, "Accept", eventStream).is(200)
	require.Equal(t, ids[len(ids)-1:], durableIDs(f.readUntil(f.owner.follow(path, "Last-Event-ID", ids[len(ids)-2]), never)))
	f.owner.get(path+"?after="+ids[len(ids)-1], "Accept", eventStream).is(204)
}

// Rules: E5, D12.
func TestLiveTextResumesInTheMiddleOfAReply(t *testing.T) {
	goOn := make(chan struct{})
	f := setUp(t, counting, func(f *fixture) { f.agent.Model = halting{f.agent.Model, "two", goOn} })
	path := pathOf(f.session(""))
	stream := f.owner.follow(path + "/events")
	f.owner.post(path+"/messages", hello).is(200)
	whole, shown := "one two three four", ""
	show := func(e event) {
		if e.Reset {
			shown = ""
		}
		shown += e.Text
	}
	before := f.readUntil(stream, func(e event) bool { show(e); return shown == "one two " })
	require.NoError(t, stream.Close())

	stream = f.owner.follow(path+"/events", "Last-Event-ID", before[len(before)-1].ID)
	close(goOn)
	f.readUntil(stream, func(e event) bool {
		show(e)
		require.True(t, strings.HasPrefix(whole, shown), shown)
		return e.Type == "turn_ended"
	})
}

// Rules: D12.
func TestAReaderThatStallsIsDroppedAndSlowsNobody(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.options.Limits.Stall = 3 * time.Second
		f.options.Limits.OpenRequests = 1
		f.script = agentstest.Sequence(agentstest.Say("ok"))
		f.agent.ContextTurns = 1
	})
	session := f.session("")
	stalled, quick := f.owner.follow(pathOf(session)+"/events"), f.operator.follow(pathOf(session)+"/events")
	var reading errgroup.Group
	var ids []string
	reading.Go(func() error {
		return readEvents(quick, func(e event) bool { ids = append(ids, durableIDs([]event{e})...); return true })
	})
	// Each message is sent four times over, which is more than the sockets between them hold.
	for range 4 {
		f.run(session, strings.Repeat("a", 100<<10))
	}
	require.NoError(t, session.Cancel(f.ctx, nil))
	require.NoError(t, reading.Wait())
	require.Equal(t, idsOf(f.stored(session)), ids)

	f.eventually("the stalled reader's request ends", func() bool { return f.owner.get("/v1/me").status == http.StatusOK })
	_, err := io.Copy(io.Discard, stalled)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestTheHeadOfAStreamLeavesNothingOpen(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Limits.OpenRequests = 1 })
	f.owner.send(f.owner.request(http.MethodHead, pathOf(f.session(""))+"/events", nil, "Accept", eventStream)).is(200)
	f.eventually("its place is free", func() bool { return f.owner.get("/v1/me").status == http.StatusOK })
}

func TestAStreamEndsWithItsToken(t *testing.T) {
	i := newIssuer(t)
	f := setUp(t, withIssuer(i))
	path := pathOf(f.session("")) + "/events"
	var brief *caller
	// On a loaded machine a token may expire before it is used.
	f.eventually("a brief token opens a stream", func() bool {
		brief = f.bearing(i.token(claims{"sub": f.owner.name, "exp": time.Now().Add(3 * time.Second).Unix()}))
		return brief.get(path, "Accept", eventStream).status == http.StatusOK
	})
	f.eventually("the token is refused", func() bool { return brief.get(path).status == http.StatusUnauthorized })
}

func TestAStoppingReplicaLetsItsClientsGo(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	served := f.serve("127.0.0.1:0", nil)
	f.url = served.url
	stream := f.nobody.follow(pathOf(session) + "/events")
	waited := make(chan response, 1)
	go func() { waited <- f.nobody.post(pathOf(session)+"/turns?wait=5m", `{"text":"hang"}`) }()
	f.readUntil(stream, func(e event) bool { return e.Type == "text_delta" })

	require.Zero(t, served.Stop(os.Interrupt))
	_, err := io.Copy(io.Discard, stream)
	require.NoError(t, err, "the stream ends cleanly")
	record[*agents.Running](<-waited)
}

// memory returns a field of the process's status in KiB, or 0 where there is no /proc.
func (r replica) memory(field string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.PID()))
	if found := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status); found != nil {
		size, _ := strconv.Atoi(string(found[1]))
		return size
	}
	return 0
}

// Rules: C2, E14.
func TestAThousandReadersOutliveAReplica(t *testing.T) {
	const readers = 1000
	goOn := make(chan struct{}, 3)
	f := setUp(t, counting, func(f *fixture) { f.agent.Model = halting{f.agent.Model, "two", goOn} })
	session := f.session("")
	replicas := []replica{f.serve("127.0.0.1:0", nil), f.serve("127.0.0.1:0", nil)}
	goOn <- struct{}{}
	f.run(session, "first")
	survivor, ids := replicas[1], make([][]string, readers)
	f.url = survivor.url
	f.nobody.get(pathOf(session) + "/events").is(200)
	idle := survivor.memory("VmRSS")

	var streams, turnsEnded, inSecondReply atomic.Int32
	group, ctx := errgroup.WithContext(f.ctx)
	for n := range readers {
		group.Go(func() error {
			last, ended, heard := "", 0, false
			// As an EventSource does behind a load balancer: come back with the last id, until told 204.
			for at := n % 2; ctx.Err() == nil; at = 1 {
				r, _ := http.NewRequestWithContext(ctx, http.MethodGet, replicas[at].url+pathOf(session)+"/events", nil)
				r.Header = http.Header{"Accept": {eventStream}, "Last-Event-Id": {last}}
				got, err := direct.Do(r)
				if err != nil {
					return err
				} else if got.StatusCode != http.StatusOK {
					body, _ := io.ReadAll(got.Body)
					if _ = got.Body.Close(); got.StatusCode == http.StatusNoContent {
						return nil
					}
					return fmt.Errorf("%s: %s", got.Status, body)
				}
				streams.Add(1)
				err = readEvents(got.Body, func(e event) bool {
					last, ids[n] = e.ID, append(ids[n], durableIDs([]event{e})...)
					if e.Type == "turn_ended" {
						ended++
						turnsEnded.Add(1)
					} else if e.Type == "text_delta" && ended == 1 && !heard {
						heard = true
						inSecondReply.Add(1)
					}
					return true
				})
				if _ = got.Body.Close(); err != nil && (at == 1 || errors.Is(err, errMalformed)) {
					return err
				}
			}
			return ctx.Err()
		})
	}
	reach := func(what string, count *atomic.Int32, want int32) {
		f.eventually(what, func() bool { require.NoError(t, context.Cause(ctx)); return count.Load() == want })
	}
	reach("all have the first turn", &turnsEnded, readers)
	_, err := session.StartTurn(f.ctx, agents.Text("second"), nil)
	require.NoError(t, err)
	reach("all are in the second reply", &inSecondReply, readers)

	replicas[0].Kill()
	goOn <- struct{}{}
	reach("all have the second turn", &turnsEnded, 2*readers)
	goOn <- struct{}{}
	f.run(session, "third")
	reach("all have the third turn", &turnsEnded, 3*readers)
	require.EqualValues(t, readers+readers/2, streams.Load(), "half had to move, and no others")
	each := float64(survivor.memory("VmRSS")-idle) / readers
	t.Logf("resident memory for each of %d readers: %.0f KiB", readers, each)
	require.Less(t, each, 200.0, "KiB, which is twice the aim, since the collector's timing varies")

	require.NoError(t, session.Cancel(f.ctx, nil))
	require.NoError(t, group.Wait())
	want := idsOf(f.stored(session))
	for n, got := range ids {
		require.True(t, slices.Equal(want, got), "reader %d got %v, not %v", n, got, want)
	}
}
