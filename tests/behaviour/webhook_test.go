package behaviour_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/notify"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const webhookSecret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// A webhookReceiver is ailing until it is cured. It is also the notifier's transport, so as to see the attempts that never arrive.
type webhookReceiver struct {
	ailment string
	cured   atomic.Bool
	// attempted holds each webhook-id tried while ailing, and taken each notify.Payload by the id that it came with.
	attempted, taken sync.Map
}

func (r *webhookReceiver) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	if !r.cured.Load() {
		defer r.attempted.Store(req.Header.Get("webhook-id"), true)
		if r.ailment == "down" {
			transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }
		}
	}
	return transport.RoundTrip(req)
}

func (r *webhookReceiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	verifier, _ := standardwebhooks.NewWebhook(webhookSecret)
	var payload notify.Payload
	switch cured := r.cured.Load(); {
	case !cured && r.ailment == "slow":
		<-req.Context().Done()
	case !cured || verifier.Verify(body, req.Header) != nil || json.Unmarshal(body, &payload) != nil:
		w.WriteHeader(http.StatusInternalServerError)
	default:
		r.taken.Store(req.Header.Get("webhook-id"), payload)
	}
}

func webhookIDs(seen *sync.Map) (ids []string) {
	for id := range seen.Range {
		ids = append(ids, id.(string))
	}
	return ids
}

// Rules: L3.
func TestAWebhookReceiverThatIsAilingGetsItLaterAndDelaysNoTurn(t *testing.T) {
	for _, ailment := range []string{"down", "slow", "500"} {
		t.Run(ailment, func(t *testing.T) {
			receiver := &webhookReceiver{ailment: ailment}
			server := httptest.NewServer(receiver)
			t.Cleanup(server.Close)
			webhook, err := notify.Webhook(server.URL, webhookSecret, &notify.Options{
				ConsoleURL: "https://agents.example", Timeout: 2 * time.Second, Transport: receiver,
			})
			require.NoError(t, err)
			f := setUp(t, asking, func(f *fixture) { f.agent.Notifiers = []agents.Notifier{webhook} })

			// The turn ends, and the next one too, while nothing can be delivered.
			session := f.start()
			turn, blocked := f.block(session, `call pay {"amount":9800}`)
			asked := blocked.Callbacks[0]
			f.answer(turn, asked, agents.Answer{Decision: agents.DecisionAllow, By: "treasurer"})
			assert.Equal(t, "saw: paid", rig.As[*agents.Completed](f, f.end(turn)).Text)
			f.complete(session, "next")
			f.eventually("all are tried", func() bool { return len(webhookIDs(&receiver.attempted)) >= 3 })
			require.Empty(t, webhookIDs(&receiver.taken))

			receiver.cured.Store(true)
			f.eventually("all arrive", func() bool { return len(webhookIDs(&receiver.taken)) >= 3 })
			assert.ElementsMatch(t, webhookIDs(&receiver.attempted), webhookIDs(&receiver.taken))
			byType := map[string]notify.Payload{}
			for _, payload := range receiver.taken.Range {
				byType[payload.(notify.Payload).Type] = payload.(notify.Payload)
			}
			opened := byType["callback.opened"]
			assert.JSONEq(t, `{"amount":9800}`, string(opened.Data.Callback.Input))
			assert.Equal(t, "https://agents.example/#/approvals/"+session.ID()+"/"+asked.ID, opened.URL)
			require.NotNil(t, byType["callback.resolved"].Data.Answer)
			assert.Equal(t, "treasurer", byType["callback.resolved"].Data.Answer.By)
			assert.Equal(t, agents.OutcomeRan, byType["callback.ended"].Data.Outcome)
		})
	}
}
