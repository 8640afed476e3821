package gateway

import (
	"cmp"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/limits"
)

// Limits bound what one replica takes on. A zero field has its default.
type Limits struct {
	// BodyBytes bounds a request's body. The default is 16 MiB, which holds the
	// largest message in base64. One caller's open requests may hold twice as
	// much in bodies, and all callers' together eight times. Large responses have
	// as much again, for which they wait.
	BodyBytes int
	// RequestsPerSecond is for one caller, who may also send ten seconds' worth at once. The default is 200.
	RequestsPerSecond int
	// OpenRequests bounds one caller's requests in progress, streams and waits
	// included. The default is 2,000. All callers together may have ten times as many.
	OpenRequests int
	// Wait is the longest that a request may ask to wait for a turn. The default is 5 minutes.
	Wait time.Duration
	// Stall is how long a client may take to send its body, or to accept a
	// piece of the response, before it is dropped. The default is 30 seconds.
	// A reader has only a second while another waits for the memory that it holds.
	Stall time.Duration
}

func (l Limits) validate() error {
	if min(l.BodyBytes, l.RequestsPerSecond, l.OpenRequests) < 0 || min(l.Wait, l.Stall) < 0 {
		return errors.New("a limit of the gateway is negative")
	}
	return nil
}

func (l Limits) orDefaults() Limits {
	return Limits{
		BodyBytes: cmp.Or(l.BodyBytes, 16*limits.MiB), RequestsPerSecond: cmp.Or(l.RequestsPerSecond, 200),
		OpenRequests: cmp.Or(l.OpenRequests, 2000), Wait: cmp.Or(l.Wait, 5*time.Minute), Stall: cmp.Or(l.Stall, 30*time.Second),
	}
}

// pacedCallers bounds the memory of rates. One that is forgotten starts afresh.
const pacedCallers = 10_000

// traffic turns floods away.
type traffic struct {
	Limits
	mu    sync.Mutex
	rates *simplelru.LRU[string, *rate.Limiter]
	loads map[string]load
	total load
}

// A load is what open requests hold. Its bytes are those of their bodies.
type load struct{ requests, bytes int }

func (l load) plus(m load) load { return load{l.requests + m.requests, l.bytes + m.bytes} }

func newTraffic(l Limits) *traffic {
	rates, _ := simplelru.NewLRU[string, *rate.Limiter](pacedCallers, nil) // fails only for a size below 1
	return &traffic{Limits: l, rates: rates, loads: map[string]load{}}
}

// account names whom a request counts against: its caller, or else its address.
func account(r *http.Request, who Identity) string {
	if who.Name != "" {
		return "name " + names.FoldPerson(who.Name)
	}
	return "address " + hostOf(r.RemoteAddr)
}

func (t *traffic) pace(account string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	limiter, known := t.rates.Get(account)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(t.RequestsPerSecond), 10*t.RequestsPerSecond)
		t.rates.Add(account, limiter)
	}
	if !limiter.Allow() {
		return tooMany.because("the limit is %d requests a second for each caller", t.RequestsPerSecond)
	}
	return nil
}

func (t *traffic) take(account string, more load) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	own, total := t.loads[account].plus(more), t.total.plus(more)
	switch {
	case own.requests > t.OpenRequests:
		return tooMany.because("the limit is %d open requests for each caller", t.OpenRequests)
	case total.requests > 10*t.OpenRequests:
		return tooMany.because("this gateway is at its limit of %d open requests", 10*t.OpenRequests)
	case own.bytes > 2*t.BodyBytes:
		return tooMany.because("the limit is %d bytes held for each caller's open requests", 2*t.BodyBytes)
	case total.bytes > 8*t.BodyBytes:
		return tooMany.because("this gateway is at its limit of %d bytes held for open requests", 8*t.BodyBytes)
	}
	t.loads[account], t.total = own, total
	return nil
}

func (t *traffic) release(account string, held load) {
	t.mu.Lock()
	defer t.mu.Unlock()
	less := load{-held.requests, -held.bytes}
	t.loads[account], t.total = t.loads[account].plus(less), t.total.plus(less)
	if t.loads[account].requests == 0 {
		delete(t.loads, account)
	}
}
