package crash_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// The example's worker and the server are killed between its steps, and a day lasts two seconds.
func TestTheDisputesExampleThroughKills(t *testing.T) {
	s, desk := newStack(t, rig.Puppet, quickly), t.TempDir()
	program := filepath.Join(t.TempDir(), "disputes")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program, "./examples/disputes")
	build.Dir = rig.Root()
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.Mkdir(filepath.Join(desk, "new"), 0o700))
	for _, id := range []string{"silent", "unclear"} {
		require.NoError(t, os.WriteFile(filepath.Join(desk, "new", id), []byte("acme"), 0o600))
	}
	restart := func(server bool) {
		if s.worker.Kill(); server {
			s.server.Kill()
			s.startServer()
		}
		s.worker = s.started(rig.Start([]string{"PERDURE_DATA=" + s.dir}, program, "-desk", desk, "-day", "2s"))
	}
	await := func(what string, holds func() bool) {
		for ; !holds(); time.Sleep(100 * time.Millisecond) {
			require.NoError(t, s.ctx.Err(), "never: %s\n%s", what, s.worker.Output())
		}
	}
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(desk, name)) // it may not be there yet
		return string(text)
	}
	answer := func(kind agents.CallbackKind, about string, answer agents.Answer) {
		await("a question about "+about, func() bool {
			for callback, err := range s.client.ListCallbacks(s.ctx, nil) {
				if err == nil && callback.Kind == kind && strings.Contains(string(callback.Input), about) {
					result, err := s.client.Session(callback.SessionID).Answer(s.ctx, callback.ID, answer, nil)
					return err == nil && result.Status == starter.Answered
				}
			}
			return false
		})
	}

	restart(false)
	await("both merchants are asked", func() bool { return read("letters/silent.request") != "" && read("letters/unclear.request") != "" })
	morning := s.client.Session(read("letters/unclear.request"))
	require.NoError(t, morning.SendEvent(s.ctx, agents.OutsideEvent{Name: "evidence", Subject: "unclear"}, nil))
	restart(true)
	answer(agents.CallbackQuestion, "unclear", agents.Reply("Refund"))
	answer(agents.CallbackApproval, "unclear", agents.Allow())
	await("a refund and a reminder", func() bool { return read("refunds") != "" && read("letters/silent.reminder") != "" })
	restart(true)
	answer(agents.CallbackApproval, "silent", agents.Allow())

	await("the morning's turn ends", func() bool {
		record, _ := morning.Turn("turn-1").Get(s.ctx) // an error is tried again
		_, done := record.(*agents.Completed)
		return done
	})
	require.Equal(t, "unclear\nsilent\n", read("refunds"))
	require.Empty(t, read("letters/unclear.reminder"))
	record := rig.Collect(t, s.client.Memory("disputes", "").Files(s.ctx, ""))[0]
	require.ElementsMatch(t, []string{"unclear was refunded.", "silent was refunded."}, strings.Split(record.Text, "\n"))
}
