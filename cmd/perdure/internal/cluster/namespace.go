package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	namespacepb "go.temporal.io/api/namespace/v1"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/perdure-run/agents/internal/host/target"
)

const (
	day = 24 * time.Hour
	// shortRetention is what an outage over a holiday could outlast.
	shortRetention = 7 * day
)

func (v *visit) describeNamespace(ctx context.Context) error {
	response, err := v.temporal.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: v.namespace})
	v.config = response.GetConfig()
	return err
}

func (v *visit) checkNamespace(ctx context.Context) Finding {
	switch err := v.describeNamespace(ctx); {
	case code(err) == codes.NotFound:
		return found(Failed, "%q does not exist", v.namespace).mend("Run `perdure setup` to create it, or correct TEMPORAL_NAMESPACE.")
	case err != nil:
		return unanswered(fmt.Sprintf("cannot read %q", v.namespace), err)
	}
	return found(OK, "%q", v.namespace)
}

func (v *visit) setUpNamespace(ctx context.Context) Finding {
	if code(v.describeNamespace(ctx)) != codes.NotFound {
		return v.checkNamespace(ctx)
	}
	_, err := v.temporal.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
		Namespace: v.namespace, WorkflowExecutionRetentionPeriod: durationpb.New(cmp.Or(v.retention, target.Retention)),
	})
	switch {
	case isRefused(err):
		return found(Failed, "%q does not exist, and the server refuses to create it: %v", v.namespace, err).
			mend("Have an administrator create it (on Temporal Cloud, in its UI), then run `perdure setup` again.")
	case code(err) == codes.InvalidArgument:
		return found(Failed, "cannot create %q: %v", v.namespace, err).mend("Correct TEMPORAL_NAMESPACE or --retention.")
	case err == nil || code(err) == codes.AlreadyExists: // another setup was first
		err = settle(ctx, func() error { return cmp.Or(v.describeNamespace(ctx), v.tryQuery(ctx, "")) })
	}
	if err != nil {
		return unanswered(fmt.Sprintf("cannot create %q", v.namespace), err)
	}
	return found(Changed, "created %q", v.namespace)
}

func (v *visit) checkRetention(context.Context) Finding {
	retention := v.config.GetWorkflowExecutionRetentionTtl().AsDuration()
	if retention < shortRetention {
		return found(Warning, "only %s: ended sessions then leave the lists, and a terminated one loses what was not yet archived", inDays(retention)).
			mend("Keep at least %s, such as with `perdure setup --retention %d`.", inDays(shortRetention), target.Retention/day)
	}
	return found(OK, "%s", inDays(retention))
}

// setUpRetention changes nothing unasked, since other applications may share the namespace.
func (v *visit) setUpRetention(ctx context.Context) Finding {
	before := v.config.GetWorkflowExecutionRetentionTtl().AsDuration()
	if v.retention == 0 || v.retention == before {
		return v.checkRetention(ctx)
	}
	_, err := v.temporal.WorkflowService().UpdateNamespace(ctx, &workflowservice.UpdateNamespaceRequest{
		Namespace: v.namespace, Config: &namespacepb.NamespaceConfig{WorkflowExecutionRetentionTtl: durationpb.New(v.retention)},
	})
	if err != nil {
		return found(Failed, "still %s: %v", inDays(before), err).mend("Have an administrator change it (on Temporal Cloud, in its UI), or leave out --retention.")
	}
	return found(Changed, "%s, from %s", inDays(v.retention), inDays(before))
}

func inDays(d time.Duration) string {
	switch {
	case d == day:
		return "1 day"
	case d%day == 0:
		return fmt.Sprintf("%d days", d/day)
	}
	return d.String()
}
