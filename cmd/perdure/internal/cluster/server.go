package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/perdure-run/agents/internal/host/target"
)

func (v *visit) locate(context.Context) Finding {
	var err error
	switch v.target, err = target.Locate(v.dataDir); {
	case errors.Is(err, target.ErrNoRuntime):
		return found(Failed, "%v", err).mend("For a cluster, set TEMPORAL_ADDRESS and %s, and leave out --data.", target.ArchiveVariable)
	case err != nil:
		return found(Failed, "%v", err).mend("docs/deployment.md lists the settings.")
	case v.isLocal():
		return found(OK, "a local runtime, from its data folder")
	}
	return found(OK, "a cluster, from the environment")
}

func (v *visit) isLocal() bool { return v.target.Bucket == "" }

func (v *visit) dial(ctx context.Context) Finding {
	options := v.target.Temporal
	options.Logger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))
	address := cmp.Or(options.HostPort, client.DefaultHostPort)
	if options.ConnectionOptions.TLS != nil {
		address += " over TLS"
	}
	var info *workflowservice.GetSystemInfoResponse
	c, err := client.DialContext(ctx, options)
	if err == nil {
		v.temporal, v.namespace = c, cmp.Or(options.Namespace, client.DefaultNamespace)
		info, err = c.WorkflowService().GetSystemInfo(ctx, &workflowservice.GetSystemInfoRequest{})
	}
	switch {
	case err == nil:
		return found(OK, "Temporal %s at %s", info.GetServerVersion(), address)
	case v.isLocal():
		return found(Failed, "no answer at %s: %v", address, err).mend("Start `perdure dev` again.")
	case isRefused(err):
		return found(Failed, "Temporal at %s refuses this client: %v", address, err).mend("Check TEMPORAL_API_KEY, or the client certificate.")
	}
	return found(Failed, "no answer at %s: %v", address, err).
		mend("Check that the server runs, and TEMPORAL_ADDRESS. For TLS, check TEMPORAL_TLS and TEMPORAL_TLS_SERVER_CA_CERT_PATH.")
}

// code returns the gRPC code of an error from Temporal, however it is wrapped.
func code(err error) codes.Code {
	if known, ok := errors.AsType[serviceerror.ServiceError](err); ok {
		return known.Status().Code()
	}
	return status.Code(err)
}

// isRefused reports a call that the server does not offer to these credentials.
func isRefused(err error) bool {
	c := code(err)
	return c == codes.PermissionDenied || c == codes.Unauthenticated || c == codes.Unimplemented
}

// unanswered is the finding for an error that no setting of ours explains.
func unanswered(what string, err error) Finding {
	f := found(Failed, "%s: %v", what, err)
	if isRefused(err) {
		return f.mend("Give these credentials access to the namespace, or check TEMPORAL_NAMESPACE.")
	}
	return f.mend("Look in the log of the Temporal server, and try again.")
}

// settle repeats a call until it works: the server's caches take some seconds to show a change.
func settle(ctx context.Context, call func() error) (last error) {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		last = call()
		return struct{}{}, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(250*time.Millisecond)))
	return cmp.Or(last, err)
}
