package agentstest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestAServerDropsItsOldestRequestsButNeverTheLatest(t *testing.T) {
	var s Server
	a, b, c := &agents.ModelRequest{Model: "a"}, &agents.ModelRequest{Model: "b"}, &agents.ModelRequest{Model: "c"}
	for _, req := range []*agents.ModelRequest{a, b, c} {
		s.record(received{req, maxHeld / 2})
	}
	require.Equal(t, []*agents.ModelRequest{b, c}, s.Requests())
	s.record(received{a, 2 * maxHeld})
	require.Equal(t, []*agents.ModelRequest{a}, s.Requests())
}
