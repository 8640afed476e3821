package purge

import (
	"context"
	"errors"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/metadata"

	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/signals"
)

// ScrubHeader, on a request to describe a session's workflow, has the embedded
// server first clear its files of that session. Any other server ignores it. It
// goes through Temporal because every eraser has a connection to that, and may have nothing else.
const ScrubHeader = "perdure-scrub"

// scrub has no time limit of its own, since it takes as long as the databases are large.
func (p *purge) scrub(ctx context.Context) error {
	_, err := p.client.WorkflowService().DescribeWorkflowExecution(metadata.AppendToOutgoingContext(ctx, ScrubHeader, "1"), &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: p.source.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: signals.SessionWorkflowID(p.sessionID)},
	})
	if history.IsNotFound(err) {
		return nil
	}
	return err
}

func isNotReady(err error) bool {
	_, ok := errors.AsType[*serviceerror.WorkflowNotReady](err)
	return ok
}
