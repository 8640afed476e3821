package turn

import (
	"cmp"
	"hash/fnv"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = time.Minute
)

// An outage is what a call has met, and how long it is waited out; zero means for ever.
type outage struct {
	key      string
	failure  agents.Failure
	patience time.Duration
}

// pause returns the pause of a call, or of the model call if the id is empty. It
// opens one unless the call is in one for the same thing, whose time then runs on.
func (m *Machine) pause(callID string, o outage) journal.Wait {
	view := &m.log.View
	for _, open := range view.Pauses() {
		if open.IsOwn() && open.Call == callID && open.Key == o.key {
			return open
		}
	}
	m.log.EndPauses(callID)
	o.failure.Message = limits.Clip(o.failure.Message, limits.KiB/2)
	wait := journal.Wait{
		ID: m.waitID(journal.Pause, cmp.Or(callID, journal.CallID(view.At.Turn, view.Steps, 0))), Key: o.key, Call: callID, Error: &o.failure,
		Prompt: journal.Prompt{Kind: journal.Pause, Title: o.failure.Message},
	}
	if o.patience > 0 {
		wait.Until = m.log.Now.Add(o.patience)
	}
	m.open(wait)
	return *view.Wait(wait.ID)
}

// nextAttempt returns when to try again in a pause, or false if its time is up.
// Each gap is about as long as the pause has lasted, and no shorter than was asked for.
func (m *Machine) nextAttempt(pause journal.Wait, asked time.Duration) (time.Time, bool) {
	now := m.log.Now
	gap := min(max(now.Sub(pause.OpenedAt), firstBackoff), longestBackoff)
	// Sessions that met one outage together must not return together.
	noise := fnv.New32a()
	noise.Write([]byte(m.scope.ID + pause.ID + now.Format(time.RFC3339Nano)))
	jitter := gap / 4 * time.Duration(noise.Sum32()%1024) / 1024
	at := now.Add(max(gap-jitter, asked+min(jitter, asked/4)))
	if !pause.Until.IsZero() && at.After(pause.Until) {
		at = pause.Until
	}
	return at, pause.Until.IsZero() || now.Before(pause.Until)
}

// Stalled shows that a call in flight waits for the archive.
func (m *Machine) Stalled(stall Stall) {
	call := m.log.View.Call(stall.Call)
	if m.log.Format >= format.Two && ((stall.Call == "" && m.calling) || (call != nil && slices.Contains([]journal.Stage{journal.Settled, journal.Running, journal.Hooking}, call.Stage))) {
		m.pause(stall.Call, archiveOutage(stall.Message))
	}
}

func archiveOutage(message string) outage {
	return outage{key: agents.PauseArchive, failure: agents.Failure{Code: agents.CodeTurnFailed, Message: message, Retryable: true}}
}
