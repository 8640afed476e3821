package soak_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"

	"github.com/tmaxmax/go-sse"

	"github.com/perdure-run/agents"
)

// stream reads as a browser behind a load balancer does: from any gateway, with the last id that it saw.
func (r *reader) stream(ctx context.Context, random *rand.Rand) error {
	for !r.ended {
		if err := r.streamFrom(ctx, pick(random, r.cluster.gatewayURLs)); err != nil {
			return err
		} else if err := sleep(ctx, retryPause); err != nil {
			return err
		}
	}
	return nil
}

// streamFrom returns no error for a gateway that is down or hangs up.
func (r *reader) streamFrom(ctx context.Context, gateway string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, gateway+"/v1/sessions/"+r.sessionID+"/events", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "text/event-stream")
	request.Header.Set("Last-Event-ID", string(r.cursor))
	response, down := http.DefaultClient.Do(request)
	if down != nil {
		return ctx.Err()
	}
	defer response.Body.Close()
	r.ended = response.StatusCode == http.StatusNoContent
	if response.StatusCode/100 == 4 {
		return fmt.Errorf("the gateway answered %s", response.Status)
	}
	for sent, broken := range sse.Read(response.Body, nil) {
		if broken != nil || sent.Type == "problem" {
			break
		}
		event, err := agents.UnmarshalEvent([]byte(sent.Data))
		if err != nil {
			return err
		}
		r.seen, r.cursor = append(r.seen, event), agents.Cursor(sent.LastEventID)
	}
	return nil
}
