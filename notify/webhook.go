package notify

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-run/agents"
)

// minKeyBytes is the least that Standard Webhooks allows.
const minKeyBytes = 24

// A Payload is the body of a webhook's request.
type Payload struct {
	// Type is "callback." and the notification's kind, as in "callback.opened".
	Type string `json:"type"`
	// Timestamp is when it happened, not when it was sent.
	Timestamp time.Time           `json:"timestamp"`
	Data      agents.Notification `json:"data"`
	// URL is the callback's page, given [Options.ConsoleURL].
	URL string `json:"url,omitempty"`
}

type webhook struct {
	destination
	keys [][]byte
}

// Webhook returns a notifier that posts a [Payload] to a URL, signed as
// Standard Webhooks (standardwebhooks.com) lays down. The secret is "whsec_"
// and at least 24 random bytes in base64. To rotate it, give the new and the
// old with a space between them: each request is then signed with both.
func Webhook(url, secret string, opts *Options) (agents.Notifier, error) {
	to, err := newDestination("the webhook", url, opts)
	if err != nil {
		return nil, err
	}
	errSecret := fmt.Errorf(`%w: the webhook's secret must be whsec_ and at least %d bytes in base64; make one with: echo "whsec_$(openssl rand -base64 32)"`,
		agents.ErrInvalidArgument, minKeyBytes)
	w := &webhook{destination: to}
	for field := range strings.FieldsSeq(secret) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(field, "whsec_"))
		if err != nil || len(key) < minKeyBytes {
			return nil, errSecret
		}
		w.keys = append(w.keys, key)
	}
	if w.keys == nil {
		return nil, errSecret
	}
	return w, nil
}

func (w *webhook) Notify(ctx context.Context, n agents.Notification) error {
	body, err := json.Marshal(Payload{Type: "callback." + string(n.Kind), Timestamp: n.At, Data: n, URL: w.link(n.Callback)})
	if err != nil {
		return err
	}
	// Hashed, since the signed text is joined by dots and a session's id may hold some.
	sum := sha256.Sum256([]byte(n.ID))
	id, now := fmt.Sprintf("msg_%x", sum[:16]), strconv.FormatInt(time.Now().Unix(), 10)
	var signatures []string
	for _, key := range w.keys {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(id + "." + now + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	return w.post(ctx, body, http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {now}, "Webhook-Signature": {strings.Join(signatures, " ")}})
}
