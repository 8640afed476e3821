package a2a

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/internal/core/journal"
)

const (
	usualPage = 50
	// mostListed bounds a list, since it must be counted and each task must be read for that.
	mostListed = 100
)

// ListTasks lists the latest tasks of a context, or else the latest task of each of the caller's latest contexts.
func (s *server) ListTasks(ctx context.Context, req *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	size := cmp.Or(req.PageSize, usualPage)
	skipped, err := strconv.Atoi(cmp.Or(req.PageToken, "0"))
	if err != nil || skipped < 0 || size < 1 || size > mostListed {
		return nil, guest.Invalid("pageSize must be from 1 to %d, and pageToken that of a page", mostListed)
	}
	candidates, err := s.candidates(ctx, req.ContextID)
	if err != nil {
		return nil, err
	}
	found := []*a2a.Task{}
	for _, task := range candidates {
		record, err := task.Get(ctx)
		if err != nil {
			return nil, err
		} else if req.Status != "" && stateOf(record) != req.Status {
			continue
		}
		described, err := describe(ctx, task, record, cmp.Or(req.HistoryLength, new(0)))
		if err != nil {
			return nil, err
		} else if !req.IncludeArtifacts {
			described.Artifacts = nil
		}
		if req.StatusTimestampAfter == nil || !timeOf(described).Before(*req.StatusTimestampAfter) {
			found = append(found, described)
		}
	}
	slices.SortStableFunc(found, func(a, b *a2a.Task) int { return timeOf(b).Compare(timeOf(a)) })
	page := &a2a.ListTasksResponse{Tasks: found[min(skipped, len(found)):], TotalSize: len(found), PageSize: size}
	if len(page.Tasks) > size {
		page.Tasks, page.NextPageToken = page.Tasks[:size], strconv.Itoa(skipped+size)
	}
	return page, nil
}

func timeOf(task *a2a.Task) time.Time { return *cmp.Or(task.Status.Timestamp, &time.Time{}) }

func (s *server) candidates(ctx context.Context, thread string) (tasks []guest.Task, _ error) {
	if thread != "" {
		return s.latest(ctx, thread, mostListed)
	}
	sessions, err := s.host.Recent(ctx, mostListed)
	for _, session := range sessions {
		latest, err := s.latest(ctx, session.ID, 1)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, latest...)
	}
	return tasks, err
}

func (s *server) latest(ctx context.Context, thread string, most int) (tasks []guest.Task, _ error) {
	session, err := s.host.Find(ctx, thread)
	if session == nil {
		return nil, err
	}
	turn, err := session.LatestTurn(ctx)
	if errors.Is(err, agents.ErrTurnNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for n := journal.TurnNumber(turn.ID()); n > 0 && len(tasks) < most; n-- {
		tasks = append(tasks, guest.Task{Turn: session.Turn(journal.TurnID(n)), Thread: thread})
	}
	return tasks, nil
}
