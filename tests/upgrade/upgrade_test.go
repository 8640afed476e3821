package upgrade_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/order"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const exitBlocked = 3

var long = strings.Repeat("long ", 5000)

// Rules: D7, D2, D1, C2, C4, S15.
func TestARollingUpgradeAndARollback(t *testing.T) {
	s := newSite(t)
	oldWorker := s.work(*released)
	s.old(0, "run", "clerk", long, "--session", "quiet", "--key", "first")
	s.old(0, "run", "clerk", "hello", "--session", "blocked")
	s.old(exitBlocked, "run", "clerk", calling("pay", "blocked"), "--session", "blocked")
	s.old(exitBlocked, "run", "clerk", rig.Spawn("helper", calling("pay", "delegated")), "--session", "delegated")
	s.old(0, "run", "clerk", "hello", "--session", "working")
	s.old(0, "send", "working", calling("wire", "slow"))
	s.eventually("the tool is entered", func() bool { return s.bank.times("slow") == 1 })
	ids := []string{"quiet", "blocked", "delegated", "working"}
	for i := range 4 {
		ids = append(ids, fmt.Sprint("busy-", i))
		s.old(0, "run", "clerk", "hello", "--session", ids[len(ids)-1])
	}
	before, watched := s.cursorsOfOld(ids), s.watch(ids)
	pages := s.pages()
	require.NotEmpty(t, pages)

	t.Log("Both releases work side by side.")
	newWorker := s.work(s.current)
	close(s.bank.letGo)
	var busy sync.WaitGroup
	for _, id := range ids[4:] {
		busy.Go(func() { s.keepBusy(s.Client().Session(id)) })
	}
	busy.Wait()
	require.Equal(t, "saw: paid", s.ended("working", "turn-2").Text)
	s.stop(oldWorker)

	t.Log("Only this release works.")
	s.serve(s.current)
	for _, id := range ids {
		s.eventually(id+" has moved to this format", func() bool { return s.formatOf(id) == format.Current })
	}
	require.Contains(t, s.old(0, "run", "clerk", long, "--session", "quiet", "--key", "first", "--json"), `"turn-1"`)
	s.allow("delegated", "turn-1")
	require.Equal(t, "saw: saw: paid", s.ended("delegated", "turn-1").Text)
	doubt := s.run(s.Client().Session("quiet"), calling("wire", "lost")).Info().Doubts[0]

	t.Log("Only the released one works.")
	s.stop(newWorker)
	s.serve(*released)
	oldWorker = s.work(*released)
	s.old(exitBlocked, "run", "clerk", calling("pay", "fresh"), "--session", "fresh")
	require.Contains(t, s.old(1, "approve", "blocked", "approval-2-1-1"), "has stored the request")
	require.Contains(t, s.old(1, "send", "quiet", calling("wire", "repeat")), "has stored the request")
	s.eventually("it says why it leaves them", func() bool { return strings.Contains(oldWorker.Output(), "waits for a newer worker") })
	require.Zero(t, s.bank.times("blocked")+s.bank.times("repeat"))
	for id, cursors := range s.cursorsOfOld(ids) {
		require.Equal(t, before[id], cursors[:len(before[id])], id)
	}

	t.Log("This release is back, and takes what was sent meanwhile.")
	s.stop(oldWorker)
	s.serve(s.current)
	s.work(s.current)
	require.Equal(t, "saw: paid", s.ended("blocked", "turn-2").Text)
	s.allow("fresh", "turn-1")
	require.Equal(t, "saw: paid", s.ended("fresh", "turn-1").Text)
	require.Equal(t, doubt.ID, s.blocked("quiet", "turn-3").Callbacks[0].ID)
	s.answer(doubt, agents.Happened("paid"))
	s.ended("quiet", "turn-3")
	require.Zero(t, s.bank.times("repeat"))

	for invoice, times := range s.bank.paid {
		assert.Equal(t, 1, times, invoice)
	}
	for name, page := range pages {
		assert.Equal(t, page, s.pages()[name], name)
	}
	for _, id := range ids {
		s.isWhole(id, before[id], watched[id])
	}
}

// keepBusy runs turns with each kind of fact that the released worker does not know, and with pages to seal.
func (s *site) keepBusy(session *starter.Session) {
	for round := range 3 {
		name := fmt.Sprint(session.ID(), "/", round)
		for _, text := range []string{"outage " + name, long + name, calling("pay", name), rig.Spawn("helper", calling("pay", "sub "+name)), calling("wire", "lost "+name)} {
			record := s.run(session, text)
			assert.IsType(s, &agents.Completed{}, record, "%.80s", text)
			for _, doubt := range record.Info().Doubts {
				s.answer(doubt, agents.Happened("paid"))
			}
		}
		assert.Equal(s, 3, s.bank.times(name)+s.bank.times("sub "+name)+s.bank.times("lost "+name))
	}
}

func (s *site) run(session *starter.Session, text string) agents.Record {
	record, err := session.Run(s.ctx, agents.Text(text), &starter.RunOptions{
		Handlers: starter.Handlers{agents.CallbackApproval: func(context.Context, agents.Callback) (agents.Answer, error) { return agents.Allow(), nil }},
	})
	require.NoError(s, err)
	return record
}

func (s *site) answer(callback agents.Callback, answer agents.Answer) {
	result, err := s.Client().Session(callback.SessionID).Answer(s.ctx, callback.ID, answer, nil)
	require.NoError(s, err)
	require.Equal(s, starter.Answered, result.Status)
}

func (s *site) blocked(id, turnID string) (blocked *agents.Blocked) {
	s.eventually(id+" is blocked", func() bool {
		record, _ := s.Client().Session(id).Turn(turnID).Get(s.ctx) // the turn may not have begun
		blocked, _ = record.(*agents.Blocked)
		return blocked != nil
	})
	return blocked
}

func (s *site) allow(id, turnID string) { s.answer(s.blocked(id, turnID).Callbacks[0], agents.Allow()) }

func (s *site) ended(id, turnID string) *agents.Completed {
	events := rig.Collect(s, s.Client().Session(id).Turn(turnID).Events(s.ctx, nil))
	return rig.As[*agents.Completed](s, rig.Only[*agents.TurnEnded](events)[0].State)
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		require.Less(s, time.Since(began), patience, "never: %s", what)
	}
}

func (s *site) formatOf(id string) format.Number {
	described, err := s.Temporal().DescribeWorkflowExecution(s.ctx, signals.SessionWorkflowID(id), "")
	var memo signals.Memo
	if err == nil { // else the client has yet to find the new server
		require.NoError(s, converter.GetDefaultDataConverter().FromPayload(described.GetWorkflowExecutionInfo().GetMemo().GetFields()[signals.SessionMemo], &memo))
	}
	return format.Number(memo.Format)
}

// cursorsOfOld returns the ids of each session's events, as the released client reads them.
func (s *site) cursorsOfOld(ids []string) map[string][]agents.Cursor {
	cursors := map[string][]agents.Cursor{}
	for _, id := range ids {
		for line := range strings.Lines(s.old(0, "events", id, "--json")) {
			var event agents.EventInfo
			require.NoError(s, json.Unmarshal([]byte(line), &event))
			cursors[id] = append(cursors[id], event.ID)
		}
	}
	return cursors
}

// watch follows each session to its end, mostly from its histories.
func (s *site) watch(ids []string) map[string]chan []agents.Event {
	watched := map[string]chan []agents.Event{}
	for _, id := range ids {
		seen := make(chan []agents.Event, 1)
		watched[id] = seen
		go func() {
			var events []agents.Event
			for event, err := range s.Client().Session(id).Events(s.ctx, nil) {
				if err == nil { // an error ends it short, which the comparison shows
					events = append(events, event)
				}
			}
			seen <- rig.Durable(events)
		}()
	}
	return watched
}

func (s *site) pages() map[string][]byte {
	archive, pages := os.DirFS(filepath.Join(s.dir, "archive")), map[string][]byte{}
	names, err := fs.Glob(archive, "sessions/*/page-*[0-9]")
	require.NoError(s, err)
	for _, name := range names {
		pages[name], err = fs.ReadFile(archive, name)
		require.NoError(s, err)
	}
	return pages
}

// isWhole ends a session, and holds what the archive has of it against what was seen on the way.
func (s *site) isWhole(id string, before []agents.Cursor, watched chan []agents.Event) {
	session := s.Client().Session(id)
	require.NoError(s, session.Cancel(s.ctx, nil))
	live := <-watched
	sealed := rig.Collect(s, session.Events(s.ctx, nil))
	require.Equal(s, live, sealed, id)
	require.NoError(s, order.Check(sealed), id)
	for i, cursor := range before {
		require.Equal(s, sealed[i+1:], rig.Collect(s, session.Events(s.ctx, &starter.EventsOptions{After: cursor})), id)
	}
}
