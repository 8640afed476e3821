package notify_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/notify"
)

func ExampleWebhook() {
	const secret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA" // a real one comes from the environment
	verifier, _ := standardwebhooks.NewWebhook(secret)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var payload notify.Payload
		if verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &payload) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		fmt.Println(payload.Type, payload.URL)
	}))
	defer receiver.Close()

	webhook, err := notify.Webhook(receiver.URL, secret, &notify.Options{ConsoleURL: "https://agents.example"})
	if err != nil {
		fmt.Println(err)
		return
	}
	// With webhook among an agent's Notifiers, the runtime does the rest.
	fmt.Println(webhook.Notify(context.Background(), agents.Notification{
		ID: "n1", Kind: agents.NotifyOpened, Callback: agents.Callback{SessionID: "alert/4711", ID: "c1"},
	}))
	// Output:
	// callback.opened https://agents.example/#/approvals/alert%2F4711/c1
	// <nil>
}
