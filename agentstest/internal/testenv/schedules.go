package testenv

import (
	"maps"
	"slices"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	schedulepb "go.temporal.io/api/schedule/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	service "go.temporal.io/api/workflowservice/v1"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// A schedule is a Temporal Schedule that skips a firing while the last is running, as all of Perdure's do.
type schedule struct {
	*schedulepb.Schedule
	info       *schedulepb.ScheduleInfo
	attributes *commonpb.SearchAttributes
	alarm      *alarm
	last       *run
}

// remembered is how many firings a server tells of, before now and after.
const remembered = 10

func (e *Env) createSchedule(q *service.CreateScheduleRequest) error {
	if e.schedules[q.GetScheduleId()] != nil {
		return serviceerror.NewWorkflowExecutionAlreadyStarted("the schedule exists", "", "")
	}
	s := &schedule{Schedule: q.GetSchedule(), attributes: q.GetSearchAttributes(), info: &schedulepb.ScheduleInfo{CreateTime: timestamppb.New(e.Now())}}
	e.schedules[q.GetScheduleId()] = s
	e.plan(s)
	return nil
}

func (e *Env) answerForSchedule(id, method string, request proto.Message) (proto.Message, error) {
	s := e.schedules[id]
	if s == nil {
		return nil, serviceerror.NewNotFoundf("schedule not found: %s", id)
	}
	switch q := request.(type) {
	case *service.DescribeScheduleRequest:
		return e.describeSchedule(s), nil
	case *service.UpdateScheduleRequest:
		s.Schedule, s.info.UpdateTime = q.GetSchedule(), timestamppb.New(e.Now())
		e.plan(s)
	case *service.PatchScheduleRequest:
		if patch := q.GetPatch(); patch.GetTriggerImmediately() != nil {
			e.fireFor(s, e.Now())
		} else {
			s.State = &schedulepb.ScheduleState{Paused: patch.GetPause() != "", Notes: patch.GetPause() + patch.GetUnpause()}
		}
	case *service.DeleteScheduleRequest:
		e.clock.clear(func(a *alarm) bool { return a == s.alarm })
		delete(e.schedules, id)
	default:
		return nil, unsupported(method)
	}
	return nil, nil
}

func (e *Env) plan(s *schedule) {
	e.clock.clear(func(a *alarm) bool { return a == s.alarm })
	if next := nextFiring(s.GetSpec(), e.Now()); !next.IsZero() {
		s.alarm = e.clock.set(nil, next.Sub(e.Now()), func() {
			if !s.GetState().GetPaused() {
				e.fireFor(s, next)
			}
			e.plan(s)
		})
	}
}

func (e *Env) fireFor(s *schedule, due time.Time) {
	if s.last != nil && !s.last.gone {
		s.info.OverlapSkipped++
		return
	}
	action := s.GetAction().GetStartWorkflow()
	s.last = e.launch(origin{
		workflowID: action.GetWorkflowId() + "-" + due.UTC().Format(time.RFC3339), workflowType: action.GetWorkflowType().GetName(),
		taskQueue: action.GetTaskQueue().GetName(), attributes: action.GetSearchAttributes(),
	})
	fired := &schedulepb.ScheduleActionResult{ScheduleTime: timestamppb.New(due), ActualTime: timestamppb.New(e.Now()), StartWorkflowResult: s.last.execution()}
	s.info.RecentActions = append(s.info.RecentActions[max(0, len(s.info.RecentActions)+1-remembered):], fired)
}

func (e *Env) describeSchedule(s *schedule) *service.DescribeScheduleResponse {
	s.info.FutureActionTimes, s.info.RunningWorkflows = nil, nil
	for at := nextFiring(s.GetSpec(), e.Now()); !at.IsZero() && len(s.info.FutureActionTimes) < remembered; at = nextFiring(s.GetSpec(), at) {
		s.info.FutureActionTimes = append(s.info.FutureActionTimes, timestamppb.New(at))
	}
	if s.last.isOpen() {
		s.info.RunningWorkflows = append(s.info.RunningWorkflows, s.last.execution())
	}
	return &service.DescribeScheduleResponse{Schedule: s.Schedule, Info: s.info, SearchAttributes: s.attributes}
}

func (e *Env) listSchedules(query string) (*service.ListSchedulesResponse, error) {
	matches, err := parseFilter(query)
	if err != nil {
		return nil, serviceerror.NewInvalidArgumentf("the test kit cannot read the query %q: %v", query, err)
	}
	listed := &service.ListSchedulesResponse{}
	for _, id := range slices.Sorted(maps.Keys(e.schedules)) {
		if info := (&workflowpb.WorkflowExecutionInfo{SearchAttributes: e.schedules[id].attributes}); matches(func(field string) []string { return valuesOf(info, field) }) {
			listed.Schedules = append(listed.Schedules, &schedulepb.ScheduleListEntry{ScheduleId: id, Info: &schedulepb.ScheduleListInfo{}})
		}
	}
	return listed, nil
}
