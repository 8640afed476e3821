package notify_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/notify"
)

// Rules: L3.
func TestAReceiverSaysWhenToTryAgainOrNeverTo(t *testing.T) {
	agent := &agents.Agent{
		Name: "payer", Instructions: "Pay.", PermissionMode: agents.PermissionAsk,
		Tools: []agents.Tool{agents.NewTool("pay", "Pay.", func(context.Context, struct{}) (string, error) { return "paid", nil }, nil)},
		Model: agentstest.NewModel(agentstest.Sequence(agentstest.CallTool("client.pay", `{}`))),
	}
	refusing := func(status int, retryAfter string) *atomic.Int32 {
		attempts := new(atomic.Int32)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			attempts.Add(1)
			w.Header().Set("Retry-After", retryAfter)
			w.WriteHeader(status)
		}))
		t.Cleanup(server.Close)
		webhook, err := notify.Webhook(server.URL, oldSecret, nil)
		require.NoError(t, err)
		agent.Notifiers = append(agent.Notifiers, webhook)
		return attempts
	}
	gone, busy, absurd := refusing(http.StatusGone, "1"), refusing(http.StatusTooManyRequests, "7200"), refusing(http.StatusServiceUnavailable, "1e300")
	hasty, silent := refusing(http.StatusServiceUnavailable, "1"), refusing(http.StatusServiceUnavailable, "")

	kit := agentstest.New(t, agent, &agentstest.Options{Logger: slog.New(slog.DiscardHandler)})
	session, err := kit.Client().StartSession(t.Context(), agent.Name, nil)
	require.NoError(t, err)
	_, err = session.Run(t.Context(), agents.Text("Pay."), nil)
	require.NoError(t, err)

	// The kit makes the first few attempts without a pause.
	kit.Skip(0)
	prompt := silent.Load()
	kit.Skip(2*time.Hour - time.Minute)
	assert.Equal(t, prompt, busy.Load())
	kit.Skip(2 * time.Minute)
	assert.Equal(t, prompt+1, busy.Load())
	kit.Skip(23 * time.Hour)
	assert.EqualValues(t, 1, gone.Load())
	assert.Equal(t, prompt+1, absurd.Load(), "no wait is over a day")
	assert.Equal(t, silent.Load(), hasty.Load(), "a short wait does not use up the attempts of a week")
}
