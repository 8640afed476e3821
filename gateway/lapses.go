package gateway

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/starter"
)

const (
	// lease is how long a schedule outlasts the last visit of an owner of whose access the gateway cannot ask.
	lease      = 30 * 24 * time.Hour
	lapseEvery = 10 * time.Minute
)

// lapses pauses the schedules of those who signed in here, and no longer can.
type lapses struct {
	*Gateway
	hasAccess func(ctx context.Context, name string) (bool, error)
	// visitors holds the folded names of the users who have come since the last sweep.
	visitors sync.Map
}

func (l *lapses) visit(who Identity) {
	if who.has(RoleUser) || who.has(RoleOperator) {
		l.visitors.Store(names.FoldPerson(who.Name), true)
	}
}

// run sweeps at once, since a token is taken away by a restart, and once more soon after, since lists lag.
func (l *lapses) run(ctx context.Context) {
	for gap := 5 * time.Second; ; gap = min(4*gap, lapseEvery) {
		if err := l.sweep(ctx); err != nil && ctx.Err() == nil {
			l.logger.WarnContext(ctx, "checking the owners of schedules", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(gap):
		}
	}
}

func (l *lapses) sweep(ctx context.Context) (failed error) {
	visited := map[string]bool{}
	l.visitors.Range(func(name, _ any) bool {
		visited[name.(string)] = true
		l.visitors.Delete(name)
		return true
	})
	for info, err := range l.client.ListSchedules(ctx, &starter.ListSchedulesOptions{Brief: true}) {
		if err == nil && info.SignedIn && !info.Paused {
			err = l.check(ctx, info, visited[names.FoldPerson(info.Owner)])
		}
		if !errors.Is(err, agents.ErrScheduleNotFound) {
			failed = errors.Join(failed, err)
		}
	}
	return failed
}

func (l *lapses) check(ctx context.Context, info *starter.ScheduleInfo, visited bool) error {
	schedule, age := l.client.Schedule(info.ID), time.Since(info.RenewedAt)
	switch {
	case l.auth.hasTokenOf(info.Owner):
		return nil
	case l.hasAccess != nil:
		if has, err := l.hasAccess(ctx, info.Owner); has || err != nil {
			return err
		}
	case l.auth.issuer == nil && l.auth.custom == nil:
	case visited && age > lease/30:
		return schedule.Renew(ctx)
	case age < lease:
		return nil
	default:
		return schedule.Pause(ctx, "Its owner has not signed in for 30 days.")
	}
	return schedule.Pause(ctx, "Its owner no longer has access.")
}
