package behaviour_test

import (
	"context"
	"crypto/rand"
	"path"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc"

	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/worker"
)

// Rules: S1.
func TestASessionCanStartAsSoonAsItsWorkerHas(t *testing.T) {
	f := setUp(t)
	// The first polls reach the server later than a client would look for them, as on a busy machine.
	arrival, arrive := context.WithCancel(f.ctx)
	defer arrive()
	holdPolls := func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		if path.Base(method) == "PollWorkflowTaskQueue" {
			time.AfterFunc(4*time.Second, arrive)
			<-arrival.Done()
		}
		return invoke(ctx, method, request, reply, conn, opts...)
	}
	to, err := target.Locate(dataDir)
	require.NoError(t, err)
	to.Temporal.ConnectionOptions.DialOptions = append(to.Temporal.ConnectionOptions.DialOptions, grpc.WithChainUnaryInterceptor(holdPolls))
	to.Temporal.Logger = log.NewStructuredLogger(logger())
	slow, err := client.DialContext(f.ctx, to.Temporal)
	require.NoError(t, err)
	t.Cleanup(slow.Close)

	// Temporal remembers the fixture's worker, so this agent needs a name of its own.
	late := *f.agent
	late.Name = "late-" + rand.Text()
	w, err := worker.New(f.ctx, slow, &worker.Options{Archive: f.bucket(), Tuning: f.tuning}, &late)
	require.NoError(t, err)
	require.NoError(t, w.Start())
	t.Cleanup(w.Stop)
	session, err := f.client.StartSession(f.ctx, late.Name, nil)
	require.NoError(t, err)
	require.Equal(t, "echo: hello", f.complete(session, "hello").Text)
}
