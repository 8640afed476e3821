package step

import (
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

const (
	// A tool is quick once so many of its calls in a row have each taken less than quickCall.
	quickStreak = 3
	quickCall   = 10 * time.Millisecond
)

// Paces learns which tools are quick on this worker. A nil one knows of none.
type Paces struct {
	mu    sync.Mutex
	tools map[paceKey]pace
}

type paceKey struct{ agent, tool string }

type pace struct {
	streak int
	// erratic says that it once passed for quick and was far from it.
	erratic bool
}

// IsQuick reports whether a tool may be run in the turn's own workflow task, which waits for it.
func (p *Paces) IsQuick(scope journal.Scope, toolID string) bool {
	if p == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.tools[paceKey{scope.Member(), toolID}]
	return known.streak >= quickStreak && !known.erratic
}

// note learns only of functions that have no effect, since a call that outstays its welcome is made again.
func (p *Paces) note(scope journal.Scope, t *tool, took time.Duration) {
	if p == nil || t.spec.Kind != agents.ToolFunction || t.source != "" || !t.readOnly() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tools == nil {
		p.tools = map[paceKey]pace{}
	}
	key := paceKey{scope.Member(), t.spec.ID}
	known := p.tools[key]
	if took < quickCall {
		known.streak++
	} else {
		known = pace{erratic: known.erratic || (known.streak >= quickStreak && took > 10*quickCall)}
	}
	p.tools[key] = known
}
