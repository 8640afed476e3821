package gateway

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/felixge/httpsnoop"
)

// health does not ask Temporal, whose outage would otherwise have every replica restarted.
func (c *call) health() (nothing, error) { return nothing{}, c.stopping.Err() }

// readiness remembers its answer for a moment, since anyone may ask.
type readiness struct {
	mu      sync.Mutex
	checked time.Time
	err     error
}

func (c *call) ready() (nothing, error) {
	r := &c.readiness
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.checked) > time.Second {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), 2*time.Second)
		defer cancel()
		if r.err = c.client.Check(ctx); r.err != nil {
			c.logger.ErrorContext(ctx, "not ready", "error", r.err)
		}
		r.checked = time.Now()
	}
	if cmp.Or(c.stopping.Err(), r.err) != nil {
		return nothing{}, unavailable.because("this replica is stopping, or cannot reach Temporal or the archive; its log says which")
	}
	return nothing{}, nil
}

// A visit is what the log says of a request beside its status.
type visit struct{ caller, problem string }

type visitKey struct{}

func visitOf(r *http.Request) *visit { return r.Context().Value(visitKey{}).(*visit) }

// ServeHTTP serves the API and the console.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var v visit
	r = r.WithContext(context.WithValue(r.Context(), visitKey{}, &v))
	served := httpsnoop.CaptureMetricsFn(w, func(w http.ResponseWriter) { g.route(w, r) })
	level := slog.LevelInfo
	switch {
	case served.Code == http.StatusUnauthorized && r.URL.Path == "/v1/me": // so a console learns that it must sign in
		level = slog.LevelDebug
	case served.Code == http.StatusUnauthorized, served.Code == http.StatusForbidden, served.Code >= http.StatusInternalServerError:
		level = slog.LevelWarn
	case served.Code < http.StatusBadRequest && reads(r): // every open console polls
		level = slog.LevelDebug
	}
	// The query is left out: it can hold a sign-in's code, or words from a title.
	g.logger.Log(r.Context(), level, "request", "method", r.Method, "path", r.URL.Path[:min(len(r.URL.Path), 512)], "status", served.Code,
		"problem", v.problem, "caller", v.caller, "from", r.RemoteAddr, "took", served.Duration.Round(time.Millisecond))
}
