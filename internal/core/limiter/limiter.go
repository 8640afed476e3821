// Package limiter decides whose turn it is to ask a model that has a limit. It does no I/O and reads no clock.
//
// Temporal's own limits on a task queue cannot bound the calls that run at once across workers, and its fairness needs a setting of the server's.
package limiter

import (
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// The signals. The first takes a [Request], and the second goes to a turn with a [Permit].
const (
	RequestSignal = "perdure.limit"
	PermitSignal  = "perdure.permit"
)

const (
	// Lease is how long a place is kept for a caller that has fallen silent, and RenewEvery how often one that is at work speaks.
	Lease      = time.Minute
	RenewEvery = 10 * time.Second
	// slack is how late a timer may fire with no request lost to that. The pace allows for it, so that no minute has too many.
	slack = 2 * time.Second
	// mostWaiting bounds the state. A caller that is turned away asks again.
	mostWaiting = 5000
	// mostGrants is well under the signals that Temporal lets a workflow have on their way.
	mostGrants = 200
)

// A Request is from a session, which has at most one model call.
type Request struct {
	Waiter
	// Party stands for its owner. A request with a Turn asks for a permit.
	Party string            `json:"party,omitempty"`
	Limit agents.ModelLimit `json:"limit"`
	// Holds keeps the caller's place, which any other request gives up. Extra counts the requests that it made beyond its permit's one.
	Holds bool `json:"holds,omitempty"`
	Extra int  `json:"extra,omitempty"`
}

// A Waiter is a session, the workflow of its turn, and which of its agent's models it wants: 0 for its own, and from 1 for a fallback.
type Waiter struct {
	Caller   string `json:"caller"`
	Turn     string `json:"turn,omitempty"`
	Fallback int    `json:"fallback,omitempty"`
}

// A Permit lets a model call begin until a time.
type Permit struct {
	// Limiter is the id of the workflow that gave it.
	Limiter  string    `json:"limiter"`
	Fallback int       `json:"fallback,omitempty"`
	Until    time.Time `json:"until"`
}

// NewPermit leaves its holder time to renew the lease.
func NewPermit(limiterID string, to Waiter, now time.Time) Permit {
	return Permit{Limiter: limiterID, Fallback: to.Fallback, Until: now.Add(Lease - RenewEvery - RenewEvery/2)}
}

// State is all of a limiter.
type State struct {
	// Limit is the latest that a worker gave.
	Limit agents.ModelLimit `json:"limit"`
	// Parties take turns. The first is next.
	Parties []Party  `json:"parties,omitempty"`
	Holders []Holder `json:"holders,omitempty"`
	// Next is when the pace allows another request.
	Next time.Time `json:"next,omitzero"`
}

// A Party is the sessions of one owner that wait, oldest first.
type Party struct {
	Key     string   `json:"key"`
	Waiters []Waiter `json:"waiters"`
}

// A Holder has a place among the calls that run at once.
type Holder struct {
	Caller string    `json:"caller"`
	Until  time.Time `json:"until"`
}

// Take applies a request.
func (s *State) Take(r Request, now time.Time) {
	s.Limit = r.Limit
	if s.Free(r.Caller); r.Holds {
		s.Holders = append(s.Holders, Holder{r.Caller, now.Add(Lease)})
	}
	if s.pace(r.Extra, now); r.Turn == "" {
		return
	}
	i := slices.IndexFunc(s.Parties, func(p Party) bool { return p.Key == r.Party })
	if i < 0 {
		i, s.Parties = len(s.Parties), append(s.Parties, Party{Key: r.Party})
	}
	party := &s.Parties[i]
	if j := slices.IndexFunc(party.Waiters, func(w Waiter) bool { return w.Caller == r.Caller }); j >= 0 {
		party.Waiters[j] = r.Waiter
	} else if party.Waiters = append(party.Waiters, r.Waiter); s.Waiting() > mostWaiting {
		s.turnAway()
	}
}

// turnAway drops the newest of the party that has most.
func (s *State) turnAway() {
	most := 0
	for i, party := range s.Parties {
		if len(party.Waiters) >= len(s.Parties[most].Waiters) {
			most = i
		}
	}
	s.Parties[most].Waiters = s.Parties[most].Waiters[:len(s.Parties[most].Waiters)-1]
	s.Parties = slices.DeleteFunc(s.Parties, func(p Party) bool { return len(p.Waiters) == 0 })
}

// Free gives a caller's place up.
func (s *State) Free(caller string) {
	s.Holders = slices.DeleteFunc(s.Holders, func(h Holder) bool { return h.Caller == caller })
}

// Waiting counts those that wait.
func (s *State) Waiting() (n int) {
	for _, party := range s.Parties {
		n += len(party.Waiters)
	}
	return n
}

func (s *State) pace(requests int, now time.Time) {
	if perMinute := s.Limit.RequestsPerMinute; perMinute > 0 && requests > 0 {
		if earliest := now.Add(-slack); s.Next.Before(earliest) {
			s.Next = earliest
		}
		s.Next = s.Next.Add(time.Duration(requests) * ((time.Minute+slack)/time.Duration(perMinute) + 1))
	}
}

func (s *State) hasPlace() bool {
	return s.Limit.Concurrent == 0 || len(s.Holders) < s.Limit.Concurrent
}

// Grant returns those whose turn it is.
func (s *State) Grant(now time.Time) (granted []Waiter) {
	s.Holders = slices.DeleteFunc(s.Holders, func(h Holder) bool { return !now.Before(h.Until) })
	for len(s.Parties) > 0 && s.hasPlace() && !now.Before(s.Next) && len(granted) < mostGrants {
		party := s.Parties[0]
		next := party.Waiters[0]
		if s.Parties = s.Parties[1:]; len(party.Waiters) > 1 {
			s.Parties = append(s.Parties, Party{party.Key, party.Waiters[1:]})
		}
		if s.pace(1, now); s.Limit.Concurrent > 0 {
			s.Holders = append(s.Holders, Holder{next.Caller, now.Add(Lease)})
		}
		granted = append(granted, next)
	}
	return granted
}

// Wake returns when Grant may next give any, while some wait. Paced says that only the pace is in the way.
func (s *State) Wake() (at time.Time, paced bool) {
	if s.hasPlace() {
		return s.Next, true
	}
	return slices.MinFunc(s.Holders, func(a, b Holder) int { return a.Until.Compare(b.Until) }).Until, false
}
