package worker

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/internal/core/turn"
)

const (
	// linger is how long after a turn its sealing and listing wait for another.
	linger = 2 * time.Second
	// flushWait bounds the wait for a session, whose next task may have gone to another worker.
	flushWait = linger + 2*time.Second
)

// lingering knows the sessions whose last turn ended on this worker and is not yet sealed and listed.
type lingering struct {
	mu sync.Mutex
	// sessions holds what ends the wait for each, by its workflow's id.
	sessions map[string]*debt
}

type debt struct {
	open   context.Context
	settle context.CancelFunc
}

func (l *lingering) note(workflowID string, owes bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := l.sessions[workflowID]; earlier != nil {
		earlier.settle()
	}
	if !owes {
		return
	}
	d := &debt{}
	d.open, d.settle = context.WithTimeout(context.Background(), flushWait)
	l.sessions[workflowID] = d
	context.AfterFunc(d.open, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.sessions[workflowID] == d {
			delete(l.sessions, workflowID)
		}
	})
}

// flush has them finish now, since there may be no worker for a long while.
func (l *lingering) flush(c client.Client) {
	var flushing sync.WaitGroup
	l.mu.Lock()
	for workflowID, d := range l.sessions {
		flushing.Go(func() {
			if c.SignalWorkflow(d.open, workflowID, "", turn.FlushSignal, nil) == nil {
				<-d.open.Done()
			}
		})
	}
	l.mu.Unlock()
	flushing.Wait()
}
