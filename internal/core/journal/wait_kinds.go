package journal

import "github.com/perdure-run/agents"

// A Kind says what a wait is for.
type Kind string

// The kinds of wait.
const (
	Approval   = Kind(agents.CallbackApproval)
	ClientTool = Kind(agents.CallbackClientTool)
	SignIn     = Kind(agents.CallbackSignIn)
	Doubt      = Kind(agents.CallbackDoubt)
	Pause      = Kind(agents.WaitPause)
	Hold       = Kind(agents.WaitHold)
	Asked      = Kind(agents.CallbackQuestion)
	Sleep      = Kind(agents.WaitSleep)
	Event      = Kind(agents.WaitEvent)
	Tasks      = Kind(agents.WaitTasks)
)

// Rules are all that sets one kind of wait apart from the others.
type Rules struct {
	// Blocks: the turn reads as Blocked, and a caller's wait for it ends.
	Blocks bool
	// Inbox: it is a callback. It takes an answer, is listed and notifies.
	Inbox bool
	// Idle: the time that it takes counts towards the session's idle limit.
	Idle bool
	// Outlives: it stays open when its turn ends, and belongs to the root session.
	Outlives bool
	// Parks: its call does nothing until it is settled, and ends if it is abandoned.
	Parks bool
	// Entered: that call may have had its effect meanwhile.
	Entered bool
	// Wakes: the model chose to wait. The call has an ordinary result when the time is up, or a message comes.
	Wakes bool
	// Dormant: a turn that is in no other wait, and no work, is dormant. An operator can wake it.
	Dormant bool
	// Expired tells the model why the call ended when the time ran out. Without it, whoever waits keeps the time.
	Expired string
	// aside: format 1 took every wait for a question that blocks, so its readers must not see this one.
	aside bool
}

var rules = map[Kind]Rules{
	Approval:   {Blocks: true, Inbox: true, Idle: true, Parks: true, Expired: "its approval expired with no answer."},
	ClientTool: {Blocks: true, Inbox: true, Idle: true, Parks: true, Entered: true, Expired: "its time ran out with no answer."},
	SignIn:     {Blocks: true, Inbox: true, Idle: true, Parks: true, Expired: "the user did not sign in in time."},
	Doubt:      {Inbox: true, Outlives: true, aside: true},
	Hold:       {Blocks: true, Idle: true, Parks: true, aside: true},
	Pause:      {aside: true},
	Asked:      {Blocks: true, Inbox: true, Idle: true, Parks: true, Expired: "nobody answered in time."},
	Sleep:      {Parks: true, Wakes: true, Dormant: true, aside: true},
	Event:      {Parks: true, Wakes: true, Dormant: true, aside: true},
	Tasks:      {Parks: true, Wakes: true, Idle: true, aside: true},
}

// Rules returns what the kind does. One from a later release is a question like an approval.
func (k Kind) Rules() Rules {
	if known, ok := rules[k]; ok {
		return known
	}
	return rules[Approval]
}

// TakesAnswer reports whether this release knows the kind as that of a callback.
func (k Kind) TakesAnswer() bool { return rules[k].Inbox }

// WaitKind returns the kind of the waits that a fact opens, changes or ends, if it does.
func (f *Fact) WaitKind() (Kind, bool) {
	switch {
	case f.Wait != nil && len(f.Wait.Waits) > 0:
		return f.Wait.Waits[0].Kind, true
	case f.Update != nil:
		return KindOf(f.Update.Callback), true
	case f.Resolve != nil:
		return KindOf(f.Resolve.Callback), true
	}
	return "", false
}

// Aside reports whether a fact is about waits that format 1 does not have.
func (f *Fact) Aside() bool {
	kind, ok := f.WaitKind()
	return ok && kind.Rules().aside
}
