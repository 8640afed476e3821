package guest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

// ToolPrefix is left off the names that a front end sees, so that its tools keep their own.
const ToolPrefix = "client."

const pageClaimant = "page-"

// Hand reports whether a front end may be told to run a client tool's call. Only one is, unless a repeat
// is harmless. A page cannot renew a claim, and its user may take days, so the claim is a long one.
func Hand(ctx context.Context, session *starter.Session, call agents.Callback) (bool, error) {
	switch {
	case call.Claim != nil, !call.Offered:
		return false, nil
	case call.Tool.Annotations.ReadOnly || call.Tool.Annotations.Idempotent:
		return true, nil
	}
	return claim(ctx, session, call, limits.LongestClaimSeconds)
}

func claim(ctx context.Context, session *starter.Session, call agents.Callback, seconds int) (bool, error) {
	result, err := session.Claim(ctx, call.ID, agents.Claim{Claimant: pageClaimant + rand.Text(), Seconds: seconds})
	if errors.Is(err, agents.ErrClaimed) {
		return false, nil
	}
	return err == nil && result.Status == starter.Claimed, err
}

// Pass returns the answer to a call that the user has talked past, or nil if it is not a page's to end.
func Pass(ctx context.Context, session *starter.Session, call agents.Callback) (*agents.Answer, error) {
	answer := &agents.Answer{Error: "The user sent a message instead.", Uncertain: call.Claim != nil}
	switch {
	case !call.Offered, call.Claim != nil && !strings.HasPrefix(call.Claim.Claimant, pageClaimant):
		return nil, nil
	case call.Claim != nil:
		return answer, nil
	}
	// Nobody may begin it while the model is told that it did not run.
	if won, err := claim(ctx, session, call, limits.UsualClaimSeconds); !won {
		return nil, err
	}
	return answer, nil
}
