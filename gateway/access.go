package gateway

import (
	"cmp"
	"errors"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

// An access is a route's rule for who may call it.
type access struct {
	// who is for the OpenAPI document.
	who    string
	public bool
	// free routes cost next to nothing. Counted, a flood through a proxy would close them to everyone behind it.
	free  bool
	check func(*call) error
}

var (
	anyone      = access{who: "anyone", public: true, free: true}
	visitors    = access{who: "anyone", public: true}
	signedIn    = access{who: "any role"}
	users       = access{who: "users and operators", check: (*call).mustBeUser}
	guests      = access{who: users.who, check: func(c *call) error { return cmp.Or(c.mustBeUser(), c.mustNameAgent()) }}
	enquirers   = access{who: "anyone", public: true, free: true, check: (*call).mustNameAgent}
	owners      = access{who: "the session's owner, and operators", check: (*call).mustReachSession}
	answerers   = access{who: "the session's owner, approvers who may answer, and operators", check: (*call).mustReachCallback}
	claimants   = access{who: owners.who, check: func(c *call) error { return cmp.Or(c.mustReachSession(), c.mustReachCallback()) }}
	signatories = access{who: "the session's owner", check: func(c *call) error {
		if err := claimants.check(c); err != nil {
			return err
		}
		return c.mustBeOwner()
	}}
	dispatchers = access{who: "operators", check: func(c *call) error { return cmp.Or(c.mustBeOperator(), c.mustReachCallback()) }}
	// Outside events are not for owners, who could forge what another system is to say.
	senders    = access{who: "operators", check: func(c *call) error { return cmp.Or(c.mustBeOperator(), c.mustReachSession()) }}
	signers    = access{who: "those who sign with a webhook's secret", public: true}
	schedulers = access{who: "the schedule's owner, and operators", check: (*call).mustReachSchedule}
	remembered = access{who: "the memory's owner, and operators", check: (*call).mustReachMemory}
	scribes    = access{who: "operators", check: func(c *call) error { return cmp.Or(c.mustBeOperator(), c.mustReachMemory()) }}
	operators  = access{who: "operators", check: (*call).mustBeOperator}
)

func (c *call) mustBeUser() error {
	if !c.who.has(RoleUser) && !c.who.has(RoleOperator) {
		return forbidden.because("this needs the role user")
	}
	return nil
}

func (c *call) mustBeOperator() error {
	if !c.who.has(RoleOperator) {
		return forbidden.because("this needs the role operator")
	}
	return nil
}

func (c *call) mayStart(agent string) error {
	if len(c.agents) > 0 && !slices.Contains(c.agents, agent) && !c.who.has(RoleOperator) {
		return forbidden.because("the agent %.120q is not on offer here", agent)
	}
	return nil
}

func (c *call) reaches(info *agents.SessionInfo) bool {
	return c.who.has(RoleOperator) || (c.who.has(RoleUser) && names.SamePerson(info.Owner, c.who.Name))
}

// approves reports whether the caller's role as an approver covers a callback.
func (c *call) approves(callback agents.Callback) bool {
	callback.Owner = "" // one who is its owner too may withdraw it, and is told why no more
	return c.who.has(RoleApprover) && slices.Contains(forPeople, callback.Kind) && callback.MayAnswer(c.who.Name)
}

var forPeople = []agents.CallbackKind{agents.CallbackApproval, agents.CallbackDoubt, agents.CallbackQuestion}

// isOwner is false without authentication, where nobody has signed in.
func (c *call) isOwner(owner string) bool {
	return c.who.Name != "" && names.SamePerson(owner, c.who.Name)
}

func (c *call) mustReachSession() (err error) {
	c.session, c.info, err = c.reach(c.r.PathValue("session"))
	return err
}

// reach says the same of another's session as of one that does not exist.
func (c *call) reach(id string) (*starter.Session, *agents.SessionInfo, error) {
	session := c.client.Session(id)
	info, err := session.Info(c.ctx)
	if (errors.Is(err, agents.ErrSessionNotFound) && !c.who.has(RoleOperator)) || (err == nil && !c.reaches(info)) {
		err = noSession.because("you have no session %.200q", id)
	}
	return session, info, err
}

func (c *call) mustReachCallback() (err error) {
	id := c.r.PathValue("callback")
	hidden := noCallback.because("session %.200q has no callback %.200q for you", c.r.PathValue("session"), id)
	c.session = c.client.Session(c.r.PathValue("session"))
	if c.info, err = c.session.Info(c.ctx); err == nil {
		c.callback, err = c.session.Callback(c.ctx, id)
	}
	switch {
	case errors.Is(err, agents.ErrSessionNotFound):
		return hidden
	case err != nil:
		return err
	case c.callback == nil || (!c.reaches(c.info) && !c.approves(c.callback.Callback)):
		return hidden
	}
	return nil
}

// signer returns the name to record. Only a gateway with no authentication takes the caller's word.
func (c *call) signer(claimed string) string {
	if c.auth.open() {
		return claimed
	}
	return c.who.Name
}
