package gateway

import (
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/starter"
)

func (c *call) listCallbacks() (page[agents.Callback], error) {
	listed, err := newPager[agents.Callback](c)
	if err != nil {
		return listed.page, err
	}
	after, err := journal.ParseInboxCursor(string(c.after()))
	if err != nil {
		return listed.page, err
	}
	// One more than a page tells whether there is a next.
	open, err := c.reachableCallbacks(after, listed.size+1)
	if err != nil {
		return listed.page, err
	}
	slices.SortFunc(open, journal.InboxOrder)
	for _, callback := range slices.CompactFunc(open, func(a, b agents.Callback) bool { return journal.InboxOrder(a, b) == 0 }) {
		if added, err := listed.add(callback, journal.InboxCursor(callback)); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}

// reachableCallbacks returns the first n after a place for each of the caller's roles, and so may hold one twice.
func (c *call) reachableCallbacks(after agents.Callback, n int) (open []agents.Callback, _ error) {
	filter, err := c.filter()
	take := func(which starter.ListOptions) error {
		left := n
		for callback, err := range c.client.ListCallbacks(c.ctx, &which) {
			if err != nil || left == 0 {
				return err
			}
			if journal.InboxOrder(callback, after) > 0 && (c.who.has(RoleOperator) || which.Owner != "" || c.approves(callback)) {
				open, left = append(open, callback), left-1
			}
		}
		return nil
	}
	if err == nil && c.who.has(RoleOperator) {
		err = take(filter)
		return open, err
	}
	if err == nil && c.who.has(RoleApprover) {
		err = take(starter.ListOptions{Agent: filter.Agent, Approver: c.who.Name})
	}
	if err == nil && c.who.has(RoleUser) {
		err = take(starter.ListOptions{Agent: filter.Agent, Owner: c.who.Name})
	}
	return open, err
}

func (c *call) getCallback() (*starter.CallbackState, error) { return c.callback, nil }

// asker returns the session that asks, which alone knows a repeat once a subagent's callback is settled.
func (c *call) asker() *starter.Session { return c.client.Session(c.callback.Callback.SessionID) }

func (c *call) answer(answer agents.Answer) (*answered, error) {
	answer.By, answer.At = c.signer(answer.By), time.Time{}
	if answer.By == agents.ByLateReturn || answer.By == agents.ByReconciler {
		return nil, forbidden.because("only the runtime answers as %s", answer.By)
	}
	return c.counted(c.asker().Answer(c.ctx, c.callback.Callback.ID, answer, &starter.AnswerOptions{IdempotencyKey: c.ownKey()}))
}

func (c *call) extend(extension agents.Extension) (*answered, error) {
	extension.By, extension.At = c.signer(extension.By), time.Time{}
	return c.counted(c.asker().Extend(c.ctx, c.callback.Callback.ID, extension, &starter.AnswerOptions{IdempotencyKey: c.ownKey()}))
}

func (c *call) reassign(to agents.Reassignment) (*answered, error) {
	to.By, to.At = c.signer(to.By), time.Time{}
	return c.counted(c.asker().Reassign(c.ctx, c.callback.Callback.ID, to, &starter.AnswerOptions{IdempotencyKey: c.ownKey()}))
}

// answered has the form that the command line prints.
type answered struct {
	starter.AnswerResult
	SessionID  string `json:"session_id"`
	CallbackID string `json:"callback_id"`
}

// counted makes an error of a request that changed nothing, so that no denial that came too late looks like a success.
func (c *call) counted(result *starter.AnswerResult, err error) (*answered, error) {
	switch {
	case err != nil:
		return nil, err
	case result.Status == starter.AlreadySettled:
		p := alreadySettled.because("%s was settled before this arrived", c.callback.Callback.ID)
		p.Resolution, p.Answer = result.Resolution, result.Answer
		return nil, p
	}
	return &answered{*result, c.session.ID(), c.callback.Callback.ID}, nil
}

// audit pages by callback id, which is unique in a tree of sessions.
func (c *call) audit() (page[*starter.AuditedApproval], error) {
	listed, err := newPager[*starter.AuditedApproval](c)
	if err != nil {
		return listed.page, err
	}
	begun := c.after() == ""
	for approval, err := range c.session.Audit(c.ctx) {
		if err != nil {
			return listed.page, err
		}
		if !begun {
			begun = approval.Callback.ID == string(c.after())
		} else if added, err := listed.add(approval, approval.Callback.ID); !added {
			return listed.page, err
		}
	}
	if !begun {
		return listed.page, fmt.Errorf("%w: %.80q is not the next of a page of this audit", agents.ErrInvalidCursor, c.after())
	}
	return listed.page, nil
}
