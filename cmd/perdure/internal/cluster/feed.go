package cluster

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/perdure-run/agents/internal/host/target"
)

func (v *visit) checkFeed(ctx context.Context) Finding {
	if v.target.NATS == "" {
		return found(Warning, "none, so replies reach other processes whole and not as they are written").
			mend("Set %s to the URL of a NATS server, for workers and clients alike.", target.NATSVariable)
	}
	// The default handler would print what the finding says.
	conn, err := v.target.ConnectNATS(nats.NoReconnect(), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	if err != nil {
		return found(Failed, "%v", err).mend("Check that NATS runs, and the address and credentials in %s. Meanwhile only live text is lost.", target.NATSVariable)
	}
	defer conn.Close()
	if err := roundTrip(ctx, conn); err != nil {
		return found(Failed, "NATS at %s did not pass a message on: %v", conn.ConnectedAddr(), err).mend("Let this user publish and subscribe to perdure.>")
	}
	return found(OK, "NATS at %s passed a message on", conn.ConnectedAddr())
}

func roundTrip(ctx context.Context, conn *nats.Conn) error {
	// Shaped like a session's subject, so that the same permissions apply.
	subject := "perdure." + rand.Text() + ".text"
	subscription, err := conn.SubscribeSync(subject)
	if err != nil {
		return err
	}
	// A refusal arrives before the answer to the flush.
	if err := errors.Join(conn.Publish(subject, nil), conn.FlushWithContext(ctx), conn.LastError()); err != nil {
		return err
	}
	_, err = subscription.NextMsgWithContext(ctx)
	return err
}
