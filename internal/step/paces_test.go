package step

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

func TestAToolIsQuickAfterAStreakUnlessItHasMisled(t *testing.T) {
	const fast, slow, stuck = time.Millisecond, 20 * time.Millisecond, time.Second
	reads := tool{spec: agents.ToolSpec{ID: "look", Kind: agents.ToolFunction, Annotations: agents.Annotations{ReadOnly: true}}}
	writes := tool{spec: agents.ToolSpec{ID: "look", Kind: agents.ToolFunction, Annotations: agents.Annotations{Idempotent: true}}}
	for name, c := range map[string]struct {
		tool  tool
		calls []time.Duration
		quick bool
	}{
		"a streak":                  {reads, []time.Duration{stuck, fast, fast, fast}, true},
		"too few":                   {reads, []time.Duration{fast, fast}, false},
		"a broken streak":           {reads, []time.Duration{fast, fast, fast, slow, fast}, false},
		"a new streak":              {reads, []time.Duration{fast, fast, fast, slow, fast, fast, fast}, true},
		"one that held up its turn": {reads, []time.Duration{fast, fast, fast, stuck, fast, fast, fast}, false},
		"one with an effect":        {writes, []time.Duration{fast, fast, fast}, false},
	} {
		var paces Paces
		for _, took := range c.calls {
			paces.note(journal.Scope{}, &c.tool, took)
		}
		assert.Equal(t, c.quick, paces.IsQuick(journal.Scope{}, "look"), name)
	}
}
