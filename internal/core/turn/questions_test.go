package turn

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/core/journal"
)

// Stored histories have a progress signal for each edit.
func TestAQuestionChangesWithEachEditEvenIfItsArgumentsAreNotShown(t *testing.T) {
	wait := journal.Wait{ID: "approval-1-1-1", Revision: 1}
	wait.Arguments.Hash = "in the archive"
	before := question(&wait)
	wait.Revision++
	require.NotEqual(t, before, question(&wait))
}
