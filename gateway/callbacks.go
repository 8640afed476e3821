package gateway

import (
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

func (c *call) listCallbacks() (page[agents.Callback], error) {
	listed, err := newPager[agents.Callback](c)
	if err != nil {
		return listed.page, err
	}
	filter, err := c.filter()
	if err != nil {
		return listed.page, err
	}
	// Temporal can narrow the list by its owner, but not by its approvers.
	if filter.After = c.after(); !c.who.has(RoleOperator) && !c.who.has(RoleApprover) {
		filter.Owner = c.who.Name
	} else if !c.who.has(RoleOperator) && !c.who.has(RoleUser) {
		filter.Approver = c.who.Name
	}
	// An approver learns only that something cannot be read, since it may or may not be for them.
	var hidden []agents.Callback
	for callback, err := range c.client.ListCallbacks(c.ctx, &filter) {
		if err != nil {
			return listed.page, err
		} else if callback.Kind == agents.CallbackUnreadable {
			// The cause can name addresses and buckets.
			c.log(fmt.Errorf("reading session %q: %s", callback.SessionID, callback.Title))
			if callback.Title = "The gateway's log says why."; c.who.has(RoleApprover) && !c.reaches(&agents.SessionInfo{Owner: callback.Owner}) {
				hidden = []agents.Callback{{Kind: callback.Kind, Title: callback.Title, OpenedAt: callback.OpenedAt}}
				continue
			}
		}
		if !c.mayList(callback) {
			continue
		} else if added, err := listed.add(callback, string(callback.Cursor)); err != nil {
			return listed.page, err
		} else if !added {
			break
		}
	}
	listed.Items = append(listed.Items, hidden...)
	return listed.page, nil
}

func (c *call) mayList(callback agents.Callback) bool {
	if c.approves(callback) || c.reaches(&agents.SessionInfo{Owner: callback.Owner}) {
		return true
	} else if callback.Owner != "" || !c.who.has(RoleUser) {
		return false
	}
	// Only an approval, a doubt or a question names its session's owner.
	info, err := c.client.Session(callback.SessionID).Info(c.ctx)
	return err == nil && c.reaches(info)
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

func (c *call) claim(claim agents.Claim) (*answered, error) {
	return c.counted(c.asker().Claim(c.ctx, c.callback.Callback.ID, claim))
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
