package crash_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestAResultOutlastsTheWorkersThatDieInItsHook(t *testing.T) {
	const hooked = "CRASH_TEST_HOOK=1"
	s := newStack(t, rig.Puppet, 3*time.Second)
	s.worker.Kill()
	s.startWorker(hooked)
	turn := s.begin("call pay", nil)
	for entered := 1; entered <= 4; entered++ {
		s.awaitLedger(entered)
		s.worker.Kill()
		s.startWorker(hooked)
	}
	s.release()
	record, err := turn.Result(s.ctx, nil)
	require.NoError(t, err)
	require.Equal(t, "saw: receipt 7", rig.As[*agents.Completed](t, record).Text)
}
