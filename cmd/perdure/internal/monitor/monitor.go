// Package monitor serves what an operator's tools ask of a process: its metrics, and whether it is alive and ready.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/starter"
)

// patience keeps a probe or a scrape within the time that its asker usually allows.
const patience = 4 * time.Second

// A Monitor holds a process's metrics. A nil one does nothing.
type Monitor struct {
	registry *prometheus.Registry
	reader   sdkmetric.Reader
	listener net.Listener
}

// Listen returns nil for no address.
func Listen(ctx context.Context, address string) (m *Monitor, err error) {
	if address == "" {
		return nil, nil
	}
	m = &Monitor{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if m.reader, err = otelprometheus.New(otelprometheus.WithRegisterer(m.registry), otelprometheus.WithoutScopeInfo()); err != nil {
		return nil, err
	}
	if m.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
		return nil, fmt.Errorf("cannot serve metrics at %s: %w", address, err)
	}
	return m, nil
}

// Readers take a worker's measurements.
func (m *Monitor) Readers() []sdkmetric.Reader {
	if m == nil {
		return nil
	}
	return []sdkmetric.Reader{m.reader}
}

// Count counts a gateway's requests.
func (m *Monitor) Count(handler http.Handler) http.Handler {
	if m == nil {
		return handler
	}
	requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "perdure_gateway_requests_total", Help: "Requests that the gateway has answered."}, []string{"code"})
	m.registry.MustRegister(requests)
	return promhttp.InstrumentHandlerCounter(requests, handler)
}

// Serve answers until stop is called. The process is ready until ctx ends, and alive while it finishes its work after that.
func (m *Monitor) Serve(ctx context.Context, sessions *starter.Client, temporal client.Client, logger *slog.Logger) (stop func()) {
	if m == nil {
		return func() {}
	}
	m.registry.MustRegister(&census{sessions: sessions, temporal: temporal, logger: logger})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		checking, cancel := context.WithTimeout(r.Context(), patience)
		defer cancel()
		if err := errors.Join(context.Cause(ctx), sessions.Check(checking)); err != nil {
			logger.Error("The process is not ready.", "error", err)
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(m.listener) }() // it ends only when it is closed
	logger.Info("Serving metrics and probes.", "url", "http://"+m.listener.Addr().String())
	return func() { _ = server.Close() }
}
