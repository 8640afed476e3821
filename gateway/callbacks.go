package gateway

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// A place is a callback's in the list, which holds while others open and close.
type place struct {
	OpenedAt      time.Time
	SessionID, ID string
}

func placeOf(c agents.Callback) place { return place{c.OpenedAt, c.SessionID, c.ID} }

func (p place) compare(q place) int {
	return cmp.Or(p.OpenedAt.Compare(q.OpenedAt), cmp.Compare(p.SessionID, q.SessionID), cmp.Compare(p.ID, q.ID))
}

func (p place) cursor() string {
	data, _ := json.Marshal(p) // its time has been decoded once
	return base64.RawURLEncoding.EncodeToString(data)
}

func (c *call) listCallbacks() (page[agents.Callback], error) {
	listed, err := newPager[agents.Callback](c)
	if err != nil {
		return listed.page, err
	}
	var after place
	if c.after() != "" {
		if data, err := base64.RawURLEncoding.DecodeString(string(c.after())); err != nil || json.Unmarshal(data, &after) != nil {
			return listed.page, fmt.Errorf("%w: %.80q is not the next of a page of callbacks", agents.ErrInvalidCursor, c.after())
		}
	}
	open, err := c.reachableCallbacks()
	if err != nil {
		return listed.page, err
	}
	slices.SortFunc(open, func(a, b agents.Callback) int { return placeOf(a).compare(placeOf(b)) })
	for _, callback := range open {
		if placeOf(callback).compare(after) <= 0 {
			continue
		}
		after = placeOf(callback)
		if added, err := listed.add(callback, after.cursor()); !added {
			return listed.page, err
		}
	}
	return listed.page, nil
}

// reachableCallbacks may hold one twice, for a caller with two roles.
func (c *call) reachableCallbacks() (open []agents.Callback, err error) {
	filter, err := c.filter()
	if err != nil {
		return nil, err
	} else if c.who.has(RoleOperator) {
		return c.client.ListCallbacks(c.ctx, &filter)
	}
	if c.who.has(RoleApprover) {
		if open, err = c.client.ListCallbacks(c.ctx, &starter.ListOptions{Agent: filter.Agent, Approver: c.who.Name}); err != nil {
			return nil, err
		}
		open = slices.DeleteFunc(open, func(callback agents.Callback) bool { return !c.approves(callback) })
	}
	if !c.who.has(RoleUser) {
		return open, nil
	}
	own, err := c.client.ListCallbacks(c.ctx, &starter.ListOptions{Agent: filter.Agent, Owner: c.who.Name})
	return append(open, own...), err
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
