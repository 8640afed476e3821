package main

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

// An office is the world around the agent, in March 2030. Paris moves its clocks on the 31st.
type office struct {
	*testing.T
	kit  *agentstest.Kit
	desk desk
}

// at moves the clock on to a time in UTC, such as "03-18 08:00".
func (o office) at(moment string) {
	at, err := time.Parse("2006-01-02 15:04", "2030-"+moment)
	require.NoError(o, err)
	o.kit.Skip(at.Sub(o.kit.Now()))
}

// sentAt wants a letter to go at that very minute.
func (o office) sentAt(letter, before, moment string) {
	o.at(before)
	require.NoFileExists(o, o.desk.path("letters", letter))
	o.at(moment)
	require.FileExists(o, o.desk.path("letters", letter))
}

func (o office) file(id, merchant string) {
	require.NoError(o, os.WriteFile(o.desk.path("new", id), []byte(merchant), 0o600))
}

func (o office) send(name, id, payload string) {
	session, err := os.ReadFile(o.desk.path("letters", id+".request"))
	require.NoError(o, err)
	require.NoError(o, o.kit.Client().Session(string(session)).SendEvent(o.Context(), agents.OutsideEvent{Name: name, Subject: id, Payload: []byte(payload)}, nil))
}

func (o office) inbox() (open []agents.Callback) {
	o.kit.Skip(0)
	for callback, err := range o.kit.Client().ListCallbacks(o.Context(), nil) {
		require.NoError(o, err)
		open = append(open, callback)
	}
	return open
}

func (o office) answer(about string, answer agents.Answer) {
	open := o.inbox()
	require.Len(o, open, 1)
	require.Contains(o, string(open[0].Input), about)
	_, err := o.kit.Client().Session(open[0].SessionID).Answer(o.Context(), open[0].ID, answer, nil)
	require.NoError(o, err)
}

func TestThreeWeeksOfDisputes(t *testing.T) {
	o := office{T: t, desk: desk(t.TempDir())}
	require.NoError(t, o.desk.open())
	saturday := time.Date(2030, time.March, 16, 12, 0, 0, 0, time.UTC)
	o.kit = agentstest.New(t, disputes(agentstest.NewModel(script(24*time.Hour)), o.desk), &agentstest.Options{Now: saturday, Patience: time.Minute})

	o.file("D-1", "acme")
	o.file("D-2", "acme")
	o.file("D-3", "globex")
	o.sentAt("D-1.request", "03-18 07:59", "03-18 08:00")
	o.at("03-19 15:00")
	o.send("evidence", "D-1", `{"proof": "delivered"}`)
	o.sentAt("D-2.reminder", "03-21 07:59", "03-21 08:00")
	require.NoFileExists(t, o.desk.path("letters", "D-1.reminder"))
	o.send("withdrawn", "D-3", "{}")

	o.at("03-28 07:59")
	require.Empty(t, o.inbox())
	o.at("03-28 08:00")
	o.answer("D-2", agents.Allow())

	o.at("03-30 12:00")
	o.file("D-4", "acme")
	o.sentAt("D-4.request", "04-01 06:59", "04-01 07:00")
	o.send("evidence", "D-4", `{"proof": "a blurred photo"}`)
	o.at("04-03 10:00")
	o.answer("Earlier refunds against acme: 1.", agents.Reply("Refund"))
	o.answer("D-4", agents.Allow())
	o.at("04-06 12:00")

	refunds, err := os.ReadFile(o.desk.path("refunds"))
	require.NoError(t, err)
	require.Equal(t, "D-2\nD-4\n", string(refunds))
	var records []string
	for file, err := range o.kit.Client().Memory("disputes", "").Files(t.Context(), "") {
		require.NoError(t, err)
		records = append(records, file.Text)
	}
	require.Equal(t, []string{"D-1 was rejected.\nD-2 was refunded.\nD-4 was refunded.", "D-3 was withdrawn."}, records)
	mornings := 0
	for session, err := range o.kit.Client().ListSessions(t.Context(), &starter.ListOptions{RootsOnly: true}) {
		require.NoError(t, err)
		require.Equal(t, agents.SessionWaiting, session.Status)
		mornings++
	}
	require.Equal(t, 15, mornings)
}
