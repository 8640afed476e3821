package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// A flakyProvider carries the demo's requests to its model, and answers them itself while it is down.
type flakyProvider struct{ down atomic.Bool }

func (p *flakyProvider) RoundTrip(request *http.Request) (*http.Response, error) {
	if !p.down.Load() {
		return http.DefaultTransport.RoundTrip(request)
	}
	return &http.Response{
		StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Content-Type": {"application/json"}}, Request: request,
		Body: io.NopCloser(strings.NewReader(`{"message": "Service unavailable."}`)),
	}, request.Body.Close()
}

// A flakyBank books every payment that it is sent, and loses its answer to the first.
type flakyBank struct {
	// beforeLosing is called between that booking and the loss.
	beforeLosing func()

	mu       sync.Mutex
	receipts []string
}

func (b *flakyBank) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var order struct {
		Account string `json:"account"`
		Amount  int    `json:"amount"`
	}
	if err := json.NewDecoder(request.Body).Decode(&order); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	b.mu.Lock()
	number := len(b.receipts) + 1
	receipt := fmt.Sprintf("Payment %d: %d EUR to %s.", number, order.Amount, order.Account)
	b.receipts = append(b.receipts, receipt)
	b.mu.Unlock()
	if number == 1 {
		b.beforeLosing()
		panic(http.ErrAbortHandler) // which drops the connection
	}
	_, _ = io.WriteString(w, receipt) // the payment stands, whoever hears of it
}

func (b *flakyBank) statement() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.receipts)
}
