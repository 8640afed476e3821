package history

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/signals"
)

// ErrHasSessions is why a namespace is given no new archive.
var ErrHasSessions = errors.New("the namespace has sessions, which are kept in their archive: mount or restore that one, or correct the setting that points to it")

// FirstStart returns a check that the client's namespace has no sessions, which alone allows an archive to be created.
func FirstStart(c client.Client) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		page, err := c.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("WorkflowType = '%s'", signals.SessionWorkflow), PageSize: 1,
		})
		if err != nil {
			return fmt.Errorf("if it is to be new, run `perdure setup`, since this process cannot tell whether the namespace has sessions: %w", err)
		} else if len(page.GetExecutions()) > 0 {
			return ErrHasSessions
		}
		return nil
	}
}
