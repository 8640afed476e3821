// Package history reads the journal's markers out of workflow histories.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents/internal/core/journal"
)

// callTimeout is above the 20 s after which the server ends a long-poll by itself.
const callTimeout = 40 * time.Second

// A Source reads from one namespace. It uses the service directly, because the
// SDK's iterator can be neither paused nor resumed after an error.
type Source struct {
	Namespace string
	client    client.Client
	service   workflowservice.WorkflowServiceClient
	converter converter.DataConverter
}

// NewSource returns a source. The namespace and converter may be left to their defaults.
func NewSource(c client.Client, namespace string, dc converter.DataConverter) *Source {
	return &Source{
		Namespace: cmp.Or(namespace, client.DefaultNamespace),
		client:    c,
		service:   c.WorkflowService(),
		converter: cmp.Or(dc, converter.GetDefaultDataConverter()),
	}
}

// A Place is a point in one run's history. Without a Token it is the start.
type Place struct {
	WorkflowID, RunID string
	Token             []byte
}

// Describe returns the state of a run, or of the current one if runID is empty.
func (s *Source) Describe(ctx context.Context, workflowID, runID string) (*workflowpb.WorkflowExecutionInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := s.service.DescribeWorkflowExecution(ctx, &workflowservice.DescribeWorkflowExecutionRequest{
		Namespace: s.Namespace,
		Execution: &commonpb.WorkflowExecution{WorkflowId: workflowID, RunId: runID},
	})
	return response.GetWorkflowExecutionInfo(), err
}

// Read returns the events after a place, and the token that follows them. With
// wait it blocks until there are some; the token is then empty only once the run has closed.
func (s *Source) Read(ctx context.Context, at Place, wait bool) ([]*historypb.HistoryEvent, []byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	response, err := s.service.GetWorkflowExecutionHistory(ctx, &workflowservice.GetWorkflowExecutionHistoryRequest{
		Namespace:     s.Namespace,
		Execution:     &commonpb.WorkflowExecution{WorkflowId: at.WorkflowID, RunId: at.RunID},
		NextPageToken: at.Token,
		WaitNewEvent:  wait,
		SkipArchival:  true,
	})
	return response.GetHistory().GetEvents(), response.GetNextPageToken(), err
}

// Events yields the events that a run has so far. An error is yielded last.
func (s *Source) Events(ctx context.Context, at Place) iter.Seq2[*historypb.HistoryEvent, error] {
	return func(yield func(*historypb.HistoryEvent, error) bool) {
		for first := true; first || len(at.Token) > 0; first = false {
			events, token, err := s.Read(ctx, at, false)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, event := range events {
				if !yield(event, nil) {
					return
				}
			}
			at.Token = token
		}
	}
}

// Batch returns the journal marker that an event holds, or nil.
func (s *Source) Batch(workflowID string, event *historypb.HistoryEvent) (*journal.Batch, error) {
	marker := event.GetMarkerRecordedEventAttributes()
	payloads := marker.GetDetails()["data"].GetPayloads()
	if marker.GetMarkerName() != "SideEffect" || len(payloads) != 1 {
		return nil, nil
	}
	var raw json.RawMessage
	if err := s.Decode(workflowID, payloads[0], &raw); err != nil {
		return nil, err
	}
	// Interceptors may record side effects of any shape beside the journal's.
	var batch journal.Batch
	if err := json.Unmarshal(raw, &batch); batch.Format != 0 {
		return &batch, err
	}
	return nil, nil
}

// Decode reads one of a workflow's payloads.
func (s *Source) Decode(workflowID string, payload *commonpb.Payload, into any) error {
	scope := converter.WorkflowSerializationContext{Namespace: s.Namespace, WorkflowID: workflowID}
	if err := converter.WithDataConverterSerializationContext(s.converter, scope).FromPayload(payload, into); err != nil {
		if locked := Locked(payload); locked != nil {
			return fmt.Errorf("cannot read the history of %q: %w", workflowID, locked)
		}
		return fmt.Errorf("cannot decode the history of %q; use the data converter of its workers: %w", workflowID, err)
	}
	return nil
}

// Superseded returns the run that a reset took this one's beginning from, or "" if the run is
// no reset. A run that the first release let go on after a reset counts as none: it has a journal of its own.
func (s *Source) Superseded(ctx context.Context, workflowID, runID string) (base string, _ error) {
	for event, err := range s.Events(ctx, Place{WorkflowID: workflowID, RunID: runID}) {
		if err != nil {
			return "", err
		}
		if batch, err := s.Batch(workflowID, event); err != nil {
			return "", err
		} else if batch != nil {
			base = ""
		} else if IsReset(event) {
			base = event.GetWorkflowTaskFailedEventAttributes().GetBaseRunId()
		}
	}
	return base, nil
}

// IsReset reports whether an event is where a reset run parts from its original.
func IsReset(event *historypb.HistoryEvent) bool {
	return event.GetWorkflowTaskFailedEventAttributes().GetCause() == enumspb.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW
}

// SignalAnyWorker signals a workflow, and frees its next task from the worker that has it in memory.
func (s *Source) SignalAnyWorker(ctx context.Context, workflowID, name string, payload any) error {
	if _, err := s.service.ResetStickyTaskQueue(ctx, &workflowservice.ResetStickyTaskQueueRequest{
		Namespace: s.Namespace, Execution: &commonpb.WorkflowExecution{WorkflowId: workflowID},
	}); err != nil {
		return err
	}
	return s.client.SignalWorkflow(ctx, workflowID, "", name, payload)
}
