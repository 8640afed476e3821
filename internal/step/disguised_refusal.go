package step

import (
	"context"
	"math/bits"
	"net/http"

	"github.com/perdure-run/agents"
)

const (
	// firstProbe is the attempt, about half a minute into an outage, at which a server error is first put to the test.
	firstProbe = 8
	// proofs is how often in a row a provider must tell the two requests apart. One that fails at random seldom does.
	proofs = 3
)

// mayBeDisguised reports whether a failure could be about what is in the request, whatever its status
// says: a firewall answers 403 to some words, and a chat template 500 to some orders of messages.
func (s *modelStep) mayBeDisguised(failed *agents.ModelError) bool {
	status := failed.Details.Status
	isDue := s.Attempt >= firstProbe && bits.OnesCount(uint(s.Attempt)) == 1
	return !failed.Begun && ((status == http.StatusForbidden && failed.Code == agents.CodeCompletionUnauthorized) || (status == http.StatusInternalServerError && isDue))
}

// unmask makes a refusal of a failure that meets the step's request and never a trivial one. It returns the reply if the request is taken after all.
func (s *modelStep) unmask(ctx context.Context, failed *agents.ModelError) (*agents.ModelReply, error) {
	s.disguise = failed.Details.Status
	for range proofs {
		if reply, _ := s.try(ctx, []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("Say OK.").Content}}); reply == nil {
			return nil, ctx.Err()
		}
		if reply, err := s.try(ctx, s.transcript.Messages()); err != nil {
			return nil, err
		} else if reply != nil {
			s.useLast()
			return reply, nil
		}
	}
	failed.Code, failed.Retryable = agents.CodeCompletionRejected, false
	return nil, nil
}
