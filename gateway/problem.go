package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

// A problem is an error in the form of RFC 9457.
type problem struct {
	Type   string `json:"type" jsonschema:"urn:perdure: and a code, such as urn:perdure:busy."`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`

	SessionID      string            `json:"session_id,omitempty"`
	ActiveTurnID   string            `json:"active_turn_id,omitempty"`
	IdempotencyKey string            `json:"idempotency_key,omitempty" jsonschema:"The key with which to repeat a request that may have taken effect."`
	Resolution     agents.Resolution `json:"resolution,omitempty"`
	Answer         *agents.Answer    `json:"answer,omitempty" jsonschema:"The answer that stands, or that waits ahead of this one."`
}

func (p *problem) Error() string { return p.Detail }

const problemPrefix = "urn:perdure:"

// A fault is a type of problem.
type fault struct {
	status      int
	code, title string
}

var (
	invalid         = fault{http.StatusBadRequest, "invalid_argument", "Invalid argument"}
	unauthenticated = fault{http.StatusUnauthorized, "unauthenticated", "Not signed in"}
	forbidden       = fault{http.StatusForbidden, "forbidden", "Not allowed"}
	foreignHost     = fault{http.StatusForbidden, "foreign_host", "Foreign host"}
	foreignOrigin   = fault{http.StatusForbidden, "foreign_origin", "Foreign origin"}
	noRoute         = fault{http.StatusNotFound, "no_route", "No such route"}
	noSession       = fault{http.StatusNotFound, "session_not_found", "Session not found"}
	noCallback      = fault{http.StatusNotFound, "callback_not_found", "Callback not found"}
	noSchedule      = fault{http.StatusNotFound, "schedule_not_found", "Schedule not found"}
	wrongMethod     = fault{http.StatusMethodNotAllowed, "wrong_method", "Method not allowed"}
	stalled         = fault{http.StatusRequestTimeout, "stalled", "The body did not arrive"}
	busy            = fault{http.StatusConflict, "busy", "A turn is active"}
	turnConflict    = fault{http.StatusConflict, "turn_conflict", "The turn is not active"}
	otherCaller     = fault{http.StatusConflict, "other_caller", "Signed in as someone else"}
	alreadySettled  = fault{http.StatusConflict, "already_settled", "Already settled"}
	tooLarge        = fault{http.StatusRequestEntityTooLarge, "too_large", "The body is too large"}
	notJSON         = fault{http.StatusUnsupportedMediaType, "not_json", "The body must be JSON"}
	tooMany         = fault{http.StatusTooManyRequests, "too_many_requests", "Too many requests"}
	unavailable     = fault{http.StatusServiceUnavailable, "unavailable", "Unavailable"}
	pending         = fault{http.StatusGatewayTimeout, "pending", "Stored, and waiting for a worker"}
	unconfirmed     = fault{http.StatusGatewayTimeout, "outcome_unknown", "Not confirmed"}
)

// refusals are the client's errors whose own text is meant for the caller.
var refusals = []struct {
	err error
	fault
}{
	{agents.ErrSessionExists, fault{http.StatusConflict, "session_exists", "The session exists"}},
	{agents.ErrSessionNotFound, noSession},
	{agents.ErrScheduleNotFound, noSchedule},
	{agents.ErrFileNotFound, fault{http.StatusNotFound, "file_not_found", "File not found"}},
	{agents.ErrVersionConflict, fault{http.StatusConflict, "version_conflict", "The file is at another version"}},
	{agents.ErrInvalidArgument, invalid},
	{agents.ErrInvalidCursor, fault{http.StatusBadRequest, "invalid_cursor", "Invalid cursor"}},
	{agents.ErrNotApprover, fault{http.StatusForbidden, "not_approver", "Not an approver"}},
	{agents.ErrClaimed, fault{http.StatusConflict, "claimed", "Another process runs the call"}},
	{agents.ErrTurnNotFound, fault{http.StatusNotFound, "turn_not_found", "Turn not found"}},
	{agents.ErrNotResumable, fault{http.StatusConflict, "not_resumable", "Nothing to resume"}},
	{agents.ErrSessionTerminated, fault{http.StatusConflict, "session_terminated", "The session has ended"}},
	{agents.ErrIdempotencyConflict, fault{http.StatusUnprocessableEntity, "idempotency_conflict", "The key was used for another request"}},
	{agents.ErrSignInFailed, fault{http.StatusUnprocessableEntity, "sign_in_failed", "The sign-in failed"}},
	{agents.ErrUnsupported, fault{http.StatusUnprocessableEntity, "unsupported", "Unsupported"}},
	{agents.ErrSessionBusy, fault{http.StatusTooManyRequests, "session_overloaded", "The session is overloaded"}},
	{agents.ErrNoWorker, fault{http.StatusServiceUnavailable, "no_worker", "No worker hosts the agent"}},
}

func (f fault) because(format string, args ...any) *problem {
	return &problem{Type: problemPrefix + f.code, Title: f.title, Status: f.status, Detail: limits.Clip(fmt.Sprintf(format, args...), limits.ErrorBytes)}
}

// explain is the one place where errors become what a caller reads.
func (c *call) explain(err error) *problem {
	p := c.classify(err)
	if p.Status >= http.StatusInternalServerError {
		p.IdempotencyKey = c.key
	}
	return p
}

func (c *call) classify(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*starter.BusyError](err); ok {
		return busy.because("%v", e).about(e.SessionID, e.ActiveTurnID)
	}
	if e, ok := errors.AsType[*agents.TurnConflictError](err); ok {
		return turnConflict.because("%v", e).about(e.SessionID, e.ActiveTurnID)
	}
	if e, ok := errors.AsType[*agents.PendingError](err); ok && e.Ahead != nil {
		p := pending.because("it is stored, but behind an earlier answer that waits for a worker too; unless that is refused, this one will not count").about(e.SessionID, "")
		p.Answer = e.Ahead
		return p
	} else if ok {
		return pending.because("the request is stored, and takes effect when a worker for agent %q runs; repeat it with the same key for its result", e.Agent).about(e.SessionID, "")
	}
	if e, ok := errors.AsType[*agents.UnconfirmedError](err); ok {
		c.log(err)
		return unconfirmed.because("the request may or may not have arrived; repeat it with the same key").about(e.SessionID, "")
	}
	for _, refusal := range refusals {
		if errors.Is(err, refusal.err) {
			return refusal.because("%v", err)
		}
	}
	if c.stopping.Err() != nil {
		return unavailable.because("this gateway is stopping; try again")
	}
	// The rest can name addresses and buckets.
	c.log(err)
	return unavailable.because("the gateway could not reach the runtime, and its log has the cause; try again")
}

func (c *call) log(err error) {
	if c.ctx.Err() == nil {
		c.logger.ErrorContext(c.ctx, "serving a request", "route", c.r.Pattern, "error", err)
	}
}

func (p *problem) about(sessionID, activeTurnID string) *problem {
	p.SessionID, p.ActiveTurnID = sessionID, activeTurnID
	return p
}

func (p *problem) write(w http.ResponseWriter, r *http.Request) {
	visitOf(r).problem = strings.TrimPrefix(p.Type, problemPrefix)
	switch p.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", cmp.Or(w.Header().Get("WWW-Authenticate"), "Bearer"))
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // a failure means that the caller has gone
}
