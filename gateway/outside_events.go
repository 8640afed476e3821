package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/starter"
)

type newEvent struct {
	Name    string          `json:"name"`
	Subject string          `json:"subject,omitempty" jsonschema:"What it is about, such as an order's number."`
	Payload json.RawMessage `json:"payload,omitempty"`
}

func (c *call) sendEvent(in newEvent) (nothing, error) {
	return nothing{}, c.session.SendEvent(c.ctx, agents.OutsideEvent{Name: in.Name, Subject: in.Subject, Payload: in.Payload}, &starter.SendOptions{IdempotencyKey: c.key})
}

func (c *call) keptEvents() (page[agents.OutsideEvent], error) {
	kept, err := c.session.KeptEvents(c.ctx)
	return page[agents.OutsideEvent]{Items: kept}, err
}

type wakeRequest struct {
	WaitID string `json:"wait_id,omitempty" jsonschema:"The one wait to end. By default, all."`
}

func (c *call) wake(in wakeRequest) (page[agents.Wait], error) {
	woken, err := c.session.Wake(c.ctx, &starter.WakeOptions{WaitID: in.WaitID})
	return page[agents.Wait]{Items: append([]agents.Wait{}, woken...)}, err
}

// A Webhook is an outside system that may send events to any session, signed as Standard Webhooks (standardwebhooks.com) lays down.
type Webhook struct {
	// Name is recorded as the sender. To rotate a secret, list both under one name.
	Name string
	// Secret is "whsec_" and at least 24 random bytes in base64.
	Secret string
}

type sender struct {
	name     string
	verifier *standardwebhooks.Webhook
}

func newSenders(webhooks []Webhook) (senders []sender, _ error) {
	for _, w := range webhooks {
		verifier, err := standardwebhooks.NewWebhook(w.Secret)
		if key, ok := strings.CutPrefix(w.Secret, "whsec_"); err != nil || !ok || len(strings.TrimRight(key, "=")) < 32 {
			err = errors.New(`its secret must be "whsec_" and at least 24 random bytes in base64`)
		}
		if err = errors.Join(err, checkName(w.Name)); err != nil {
			return nil, fmt.Errorf("the webhook of %.80q: %w", w.Name, err)
		}
		senders = append(senders, sender{w.Name, verifier})
	}
	return senders, nil
}

// A signedEvent names its session in its body, since a signature does not cover the address.
type signedEvent struct {
	Type      string          `json:"type" jsonschema:"The event's name."`
	SessionID string          `json:"session_id"`
	Subject   string          `json:"subject,omitempty"`
	Data      json.RawMessage `json:"data,omitempty" jsonschema:"The payload."`
	Timestamp json.RawMessage `json:"timestamp,omitempty" jsonschema:"It is not used."`
}

var signatureHeaders = []parameter{
	{In: "header", Name: "webhook-id", Description: "The idempotency key."},
	{In: "header", Name: "webhook-timestamp", Description: "When it was sent, in seconds since 1970. It must be within five minutes of now."},
	{In: "header", Name: "webhook-signature"},
}

func (c *call) takeWebhook() error {
	// Nobody is known yet, so little is read.
	c.r.Body = http.MaxBytesReader(innermost(c.w), c.r.Body, 2*limits.EventBytes)
	body, err := c.readBody()
	if p, ok := errors.AsType[*problem](err); ok && p.Status == tooLarge.status {
		return tooLarge.because("the limit for an event's payload is %s", limits.Size(limits.EventBytes))
	} else if err != nil {
		return err
	}
	i := slices.IndexFunc(c.senders, func(s sender) bool { return s.verifier.Verify(body, c.r.Header) == nil })
	if i < 0 {
		return unauthenticated.because("no secret of this gateway's fits the signature, or the timestamp is not within five minutes of now")
	}
	from, in := c.senders[i].name, signedEvent{}
	if visitOf(c.r).caller = from; json.Unmarshal(body, &in) != nil || in.SessionID == "" {
		return invalid.because("the body must be a JSON object with the texts type and session_id")
	}
	key := digest(from + "\x00" + c.r.Header.Get("webhook-id"))
	if err := c.client.As(from).Session(in.SessionID).SendEvent(c.ctx, agents.OutsideEvent{Name: in.Type, Subject: in.Subject, Payload: in.Data}, &starter.SendOptions{IdempotencyKey: key}); err != nil {
		return err
	}
	return c.reply(http.StatusNoContent, nothing{})
}
