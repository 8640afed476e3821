package starter

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/money"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/history"
)

// addBackground completes an approval, a doubt or a question that the session keeps. Its follower is in sync.
func (s *Session) addBackground(ctx context.Context, f *read.Follower, c *agents.Callback, resolvedAt time.Time) error {
	if c.Kind != agents.CallbackApproval && c.Kind != agents.CallbackDoubt && c.Kind != agents.CallbackQuestion {
		return nil
	}
	keeper, err := f.Found(ctx)
	if err != nil {
		return err
	}
	b := &agents.Background{Title: keeper.Title}
	if journal.CallbackTurn(c.ID) != journal.ImportedChapter {
		if b, err = s.client.Session(c.SessionID).background(ctx, c.ToolCallID, s.id); err != nil {
			return err
		}
	}
	if n := len(b.Request); n > 0 {
		b.Requester = b.Request[n-1].By
	}
	c.Owner, c.Background, b.Requester = keeper.Owner, b, cmp.Or(b.Requester, keeper.Owner)
	if resolvedAt.IsZero() {
		if b.Queued, err = s.queued(ctx, f, c.ID, c.Private); err == nil && c.Kind == agents.CallbackApproval && (c.Owner == "" || !names.SamePerson(c.Owner, s.client.person)) {
			b.Mandates, err = s.client.balances(ctx, f, c.ID)
		}
	} else {
		b.Since = slices.DeleteFunc(b.Since, func(r agents.Remark) bool { return r.At.After(resolvedAt) })
	}
	return err
}

// balances returns how the mandates of an open approval's call stand.
func (c *Client) balances(ctx context.Context, f *read.Follower, callbackID string) (balances []agents.MandateBalance, _ error) {
	view, err := f.View(ctx)
	wait := view.Wait(callbackID)
	for i := 0; err == nil && wait != nil && i < len(wait.Charges); i++ {
		var balance journal.Balance
		claim, until := wait.Charges[i].At(history.Now(c.temporal))
		balance, _, err = c.archive.Balance(ctx, claim)
		shown := agents.MandateBalance{
			Name: claim.Mandate, Max: claim.Max, Currency: claim.Currency, MaxCalls: claim.MaxCalls, CallsLeft: max(0, claim.MaxCalls-balance.Calls), Until: until.UTC(), Beyond: wait.Charges[i].Beyond,
		}
		if claim.Max != "" {
			shown.Left = money.Left(claim.Max, balance.Used)
		}
		balances = append(balances, shown)
	}
	return balances, err
}

// background reads what led to a call: in a subagent its task, and in its root the request.
func (s *Session) background(ctx context.Context, callID, inSync string) (*agents.Background, error) {
	f, session, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	defer f.Release()
	if s.id != inSync {
		if err := f.Sync(ctx); err != nil {
			return nil, err
		}
	}
	// The turn before has the agent's last words, if this one has none.
	turn := journal.CallbackTurn(callID)
	own, err := s.excerpt(ctx, f, callID, max(1, turn-1))
	if own.Title = session.Title; err != nil || session.Subagent == nil {
		return &own, err
	}
	root, err := s.client.Session(session.Parent()).background(ctx, session.Subagent.Call, inSync)
	if err != nil {
		return nil, err
	}
	if root.Edits, root.LastWords = own.Edits, cmp.Or(own.LastWords, root.LastWords); len(own.Request) > 0 {
		root.Task = own.Request[0].Text
	}
	return root, nil
}

func (s *Session) excerpt(ctx context.Context, f *read.Follower, callID string, from int) (agents.Background, error) {
	excerpt, turn := journal.Excerpt{Call: callID}, journal.CallbackTurn(callID)
	for item, err := range s.reader(f, from, journal.Cursor{}).Items(ctx, false) {
		if err != nil {
			return agents.Background{}, err
		} else if item.Turn > turn {
			break
		} else if input := item.Input; item.Turn == turn && input != nil && input.Resumes > 0 && input.Resumes < from {
			return s.excerpt(ctx, f, callID, input.Resumes)
		}
		excerpt.Add(item)
	}
	return excerpt.Background(s.client.archive.Session(s.id).Loader(ctx))
}

// queued returns the answers to an open callback that wait for a worker.
func (s *Session) queued(ctx context.Context, f *read.Follower, callbackID string, private bool) (answers []agents.Answer, _ error) {
	session, err := f.Found(ctx)
	if err != nil {
		return nil, err
	}
	requests, err := f.Queued(ctx, callbackID)
	for _, request := range requests {
		if request.Answer == nil {
			continue
		}
		answer := request.Answer.Answer
		if answer.At = request.Accepted; session.Owner != "" && names.SamePerson(session.Owner, s.client.person) {
			answer = journal.Veil{Owner: session.Owner}.Answer(answer, private)
		}
		answers = append(answers, answer)
	}
	return answers, err
}

// ahead returns the queued answer that will settle a callback before a later one is looked at, as far as a client can tell.
func ahead(c agents.Callback, later agents.Answer) *agents.Answer {
	for _, earlier := range c.Background.Queued {
		withdraws := earlier.Decision == agents.DecisionDeny && c.Owner != "" && names.SamePerson(c.Owner, earlier.By)
		switch isAllow := earlier.Decision == agents.DecisionAllow; {
		case earlier.By == later.By && earlier.Decision == later.Decision && earlier.Text == later.Text && reflect.DeepEqual(earlier.Happened, later.Happened):
			return nil
		case !withdraws && (!c.Awaits(earlier.By) || (isAllow && earlier.Revision != c.Revision)):
		case isAllow && len(c.Allows)+1 < c.Quorum:
			c.Allows = append(slices.Clip(c.Allows), earlier)
		default:
			return &earlier
		}
	}
	return nil
}
