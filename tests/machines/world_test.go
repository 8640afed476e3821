// Package machines_test drives the session and turn machines together through a
// simulated Temporal that delays, reorders and loses whatever the real one may.
package machines_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
)

type signal struct {
	name    string
	payload []byte
}

// A world is one session with all that surrounds it.
type world struct {
	t   *rapid.T
	now time.Time
	// calm ends the faults, so that the work in flight can finish.
	calm bool
	// keepsTime has the model call only built-in tools, whose states would otherwise be rare.
	keepsTime bool
	// inFlight holds what may happen next, in any order.
	inFlight []func()

	start   journal.Session
	rules   session.Rules
	session *session.Machine
	// listed is the status that lists show.
	listed  string
	mailbox []signal
	wake    time.Time
	done    bool
	segment *segment

	items    []journal.Item
	at       map[journal.Position]int
	receipts map[string][]journal.Receipt
	pages    map[journal.Position][]journal.Item
	keys     map[string]*journal.KeyUse
	bodies   map[string][]byte
	entered  map[string]int
	children map[string]*child
	// accepted holds the requests about callbacks, each with a key of its own.
	accepted []acceptance
	notes    []journal.Note
	reported []session.EndedTurn
	// shown is the latest position that any query has shown.
	shown journal.Position
}

type segment struct {
	start     turn.Segment
	machine   *turn.Machine
	batches   []journal.Batch
	wake      time.Time
	cancelled bool
	closed    bool
}

func newWorld(t *rapid.T) *world {
	w := &world{
		t: t, now: time.Unix(1_800_000_000, 0).UTC(),
		at: map[journal.Position]int{}, receipts: map[string][]journal.Receipt{}, pages: map[journal.Position][]journal.Item{},
		keys: map[string]*journal.KeyUse{}, bodies: map[string][]byte{}, entered: map[string]int{}, children: map[string]*child{},
	}
	w.start = journal.Session{Scope: journal.Scope{ID: "s"}, CreatedAt: w.now}
	if w.keepsTime = w.chance(3, "keeps time"); w.chance(10, "idle limit") {
		w.start.IdleLimit = time.Minute
	}
	w.rules = session.Rules{Format: format.Current, MostWaiting: 1000, Linger: rapid.SampledFrom([]time.Duration{2 * time.Second, 0}).Draw(t, "linger")}
	w.session = session.Begin(w.start, nil, w.rules)
	w.stepSession()
	return w
}

func (w *world) chance(oneIn int, label string) bool {
	return !w.calm && rapid.IntRange(1, oneIn).Draw(w.t, label) == oneIn
}

func (w *world) later(f func()) { w.inFlight = append(w.inFlight, f) }

func (w *world) happen(i int) {
	f := w.inFlight[i]
	w.inFlight = slices.Delete(w.inFlight, i, i+1)
	f()
}

// viaJSON passes a value as Temporal would.
func viaJSON[T any](w *world, value T) (copied T) {
	data, err := json.Marshal(value)
	require.NoError(w.t, err)
	require.Less(w.t, len(data), 512<<10, "a payload is too large")
	require.NoError(w.t, json.Unmarshal(data, &copied))
	return copied
}

func (w *world) load(hash string) ([]byte, error) {
	require.Contains(w.t, w.bodies, hash)
	return w.bodies[hash], nil
}

// record checks that all writers agree on the journal, and that it has no gap.
func (w *world) record(batch journal.Batch) {
	batch = viaJSON(w, batch)
	for _, receipt := range batch.Receipts {
		if receipt.Verdict == journal.Busy {
			require.Equal(w.t, receipt.Turn, max(receipt.Turn, w.next().Turn), "a turn that had ended made a start busy")
		}
		w.receipts[receipt.RequestID] = append(w.receipts[receipt.RequestID], receipt)
	}
	for _, item := range batch.Items {
		if i, ok := w.at[item.Position]; ok {
			require.Equal(w.t, w.items[i], item, "two writers disagree")
			continue
		}
		require.Equal(w.t, w.next(), item.Position)
		w.at[item.Position], w.items = len(w.items), append(w.items, item)
	}
}

func (w *world) next() journal.Position {
	if len(w.items) == 0 {
		return journal.ChapterStart(1)
	}
	return w.items[len(w.items)-1].Next()
}

func (w *world) seal(items []journal.Item) (next journal.Position) {
	items = viaJSON(w, items)
	first := 0
	for i, item := range items {
		if item.Key() != "" {
			w.keys[item.Key()] = item.KeyUse()
		}
		if item.EndsPage() {
			page := items[first : i+1]
			if earlier, ok := w.pages[page[0].Position]; ok {
				require.Equal(w.t, earlier, page, "a page was written twice, differently")
			}
			w.pages[page[0].Position], first, next = page, i+1, item.Next()
		}
	}
	return next
}

// toSession queues an input for this run of the session. A later run never gets it.
func (w *world) toSession(input func(*session.Machine)) {
	run := w.session
	w.later(func() {
		if run == w.session && !w.done {
			input(run)
			if !w.chance(4, "share a workflow task") {
				w.stepSession()
			} else {
				w.later(w.stepSession)
			}
		}
	})
}

func (w *world) stepSession() {
	if w.done {
		return
	}
	w.mailbox = slices.DeleteFunc(w.mailbox, func(s signal) bool {
		wanted := w.session.Wants(s.name)
		if wanted {
			w.session.Signal(s.name, s.payload)
		}
		return wanted
	})
	ready := w.session.Ready(w.now, len(w.mailbox) == 0)
	w.record(ready.Batch)
	w.wake, w.listed = ready.Wake, cmp.Or(ready.Status, w.listed)
	if ready.Admit != nil {
		w.admit(*ready.Admit)
	}
	if delivery := w.session.Checking(); ready.Check != nil {
		w.toSession(func(m *session.Machine) { m.Checked(delivery, w.checked(*ready.Check)) })
	}
	if ready.Seal != nil {
		w.toSession(func(m *session.Machine) { m.Sealed(w.seal(ready.Seal)) })
	}
	if ready.Start != nil {
		w.startSegment(viaJSON(w, *ready.Start))
	}
	if s := w.segment; ready.Forward != nil {
		forward := viaJSON(w, *ready.Forward)
		w.toSegment(s, func() { s.machine.Forward(forward) })
	}
	if ready.Cancel {
		w.cancelSegment(w.segment)
	}
	w.recall(ready.Recall)
	w.notes = append(w.notes, ready.News.Notes...)
	w.reported = append(w.reported, ready.Ended...)
	w.done = ready.Done != nil
	if ready.RollOver != nil {
		w.session = session.Resume(viaJSON(w, *ready.RollOver), w.rules)
		w.later(w.stepSession)
	} else if slices.ContainsFunc(w.mailbox, func(s signal) bool { return w.session.Wants(s.name) }) {
		w.later(w.stepSession)
	}
}

func (w *world) admit(admission session.Admission) {
	// The archive is read at one moment, and its answer arrives at another.
	w.toSession(func(*session.Machine) {
		answer := session.Admitted{Prior: w.keys[admission.Key], Traceparent: admission.Traceparent}
		if data := admission.Message.JSON; len(data) > 8<<10 || admission.Event != nil {
			answer.Stored = journal.Hash(data)
			w.bodies[answer.Stored] = data
		}
		w.toSession(func(m *session.Machine) { m.Admitted(answer) })
	})
}

func (w *world) startSegment(start turn.Segment) {
	require.True(w.t, w.segment == nil || w.segment.closed, "two turns are active")
	s := &segment{start: start, machine: turn.New(start, format.Current)}
	w.segment = s
	w.toSession(func(m *session.Machine) {
		m.SegmentStarted()
		s.wake = w.now // its first workflow task
		w.toSegment(s, func() {})
	})
}

func (w *world) toSegment(s *segment, input func()) {
	w.later(func() {
		if !s.closed {
			s.machine.Tick(w.now)
			input()
			if !w.chance(4, "share a workflow task") {
				w.stepSegment(s)
			} else {
				w.toSegment(s, func() {})
			}
		}
	})
}

func (w *world) cancelSegment(s *segment) {
	w.toSegment(s, func() {
		s.cancelled = true
		s.machine.Stop()
	})
}

func (w *world) terminateSegment(s *segment) {
	s.closed = true
	w.toSession(func(m *session.Machine) {
		state := viaJSON(w, s.start.State)
		for _, batch := range s.batches {
			state.Replay(&batch)
		}
		state.Tail.Merge(w.seal(state.Tail.Whole()), nil)
		m.SegmentLost(w.now, viaJSON(w, state))
	})
}

func (w *world) stepSegment(s *segment) {
	ready := s.machine.Ready()
	w.record(ready.Batch)
	s.batches, s.wake = append(s.batches, viaJSON(w, ready.Batch)), ready.Wake
	for _, launch := range ready.Launches {
		w.launch(s, launch)
	}
	for _, pass := range ready.Passes {
		w.passOn(pass)
	}
	w.recall(ready.Recall)
	w.notes = append(w.notes, ready.News.Notes...)
	if ready.Done != nil {
		s.closed = true
		w.toSession(func(m *session.Machine) { m.SegmentEnded(w.now, viaJSON(w, *ready.Done)) })
		return
	}
	if ready.Model != nil {
		w.callModel(s, viaJSON(w, *ready.Model))
	}
	for _, call := range ready.Tools {
		w.runTool(s, viaJSON(w, call))
	}
	for _, collection := range ready.Collections {
		w.collect(s, collection.WorkflowID)
	}
	if ready.Hook != nil {
		w.hook(s, viaJSON(w, *ready.Hook))
	}
	if ready.Judge != nil {
		w.judge(s, viaJSON(w, *ready.Judge))
	}
	for _, overdue := range ready.Overdue {
		w.findPunctual(s, overdue)
	}
	if ready.Check != nil {
		w.toSegment(s, func() { s.machine.Checked(w.checked(viaJSON(w, *ready.Check))) })
	}
	if ready.Seal != nil {
		w.toSegment(s, func() { s.machine.Sealed(w.seal(ready.Seal)) })
	}
	if ready.Progress != nil {
		w.toSession(func(m *session.Machine) { m.Progress(*ready.Progress) })
	}
}

// query reads the latest turn's record as Turn.Get does.
func (w *world) query() {
	answer, err := w.session.Query(nil)
	if answer.Ask != "" && !w.segment.closed {
		answer, err = viaJSON(w, w.viewAt(w.segment)).Query("s", nil)
	}
	require.NoError(w.t, err)
	if answer.Record == nil {
		return
	}
	record, err := agents.UnmarshalRecord(answer.Record)
	require.NoError(w.t, err)
	cursor, err := journal.ParseCursor("s", record.Position())
	require.NoError(w.t, err)
	require.False(w.t, cursor.Before(w.shown), "a later read showed an earlier state")
	w.shown = cursor.Position
}

// viewAt returns a segment's view as of its last marker.
func (w *world) viewAt(s *segment) *journal.View {
	state := viaJSON(w, s.start.State)
	for _, batch := range s.batches {
		state.Replay(&batch)
	}
	return &state.View
}

func (w *world) send(name string, payload []byte) {
	w.mailbox = append(w.mailbox, signal{name, payload})
	w.later(w.stepSession)
}

func (w *world) answer(callbackID string, answer agents.Answer) {
	w.accept(signals.AnswerSignal, journal.Inline(signals.Answer{CallbackID: callbackID, Answer: answer, Key: w.nextKey()}).JSON)
}

func (w *world) pass(d time.Duration) {
	w.now = w.now.Add(d)
	if !w.wake.IsZero() && !w.now.Before(w.wake) {
		w.later(w.stepSession)
	}
	if s := w.segment; s != nil && !s.wake.IsZero() && !w.now.Before(s.wake) {
		w.toSegment(s, func() {})
	}
}
