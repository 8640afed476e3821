package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
	"github.com/perdure-run/agents/internal/base/calendar"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
)

// A mistake is one in a call's arguments that their schema cannot catch. The model reads it.
type mistake struct{ error }

func mistakeOf(err error) error {
	if err == nil {
		return nil
	}
	return mistake{errors.New(limits.Reason(err))}
}

// order returns what the turn is to do for a call of a built-in tool that needs no worker, and nil for any other.
func (r *review) order(ctx context.Context, tool *tool, arguments json.RawMessage) (*journal.Order, error) {
	switch tool.spec.ID {
	case builtin.Sleep:
		return ordered(arguments, r.sleep)
	case builtin.WaitForEvent:
		return ordered(arguments, r.waitForEvent)
	case builtin.WaitForTasks:
		return ordered(arguments, func(in builtin.TasksArguments) (_ *journal.Order, err error) {
			order := &journal.Order{Wait: &journal.Prompt{Kind: journal.Tasks, Title: "its background tasks"}, Names: in.Tasks}
			if in.TimeoutSeconds != nil {
				order.For, err = r.within(*in.TimeoutSeconds)
			}
			return order, err
		})
	case builtin.AskUser:
		return ordered(arguments, func(in builtin.QuestionArguments) (*journal.Order, error) {
			title := strings.Join(strings.Fields(in.Question), " ")
			prompt, err := r.prompt(ctx, journal.Asked, title, tool, agents.ApprovalTerms{Timeout: r.agent.Approvals.Timeout, OwnerMayAnswer: true})
			return &journal.Order{Wait: prompt}, err
		})
	case builtin.CancelTask:
		return ordered(arguments, func(in builtin.TaskArguments) (*journal.Order, error) {
			return &journal.Order{Cancel: true, Names: []string{in.Task}}, nil
		})
	case builtin.SteerTask:
		return ordered(arguments, func(in builtin.SteerArguments) (*journal.Order, error) {
			message := agents.Text(in.Message)
			if err := cmp.Or(message.Validate(), limits.CheckMessage(message, r.host.Limits)); err != nil {
				return nil, mistakeOf(err)
			}
			kept, err := keep(ctx, r.member, message, r.inline)
			return &journal.Order{Steer: kept, Names: []string{in.Task}}, err
		})
	}
	return nil, nil
}

func ordered[In any](arguments json.RawMessage, order func(In) (*journal.Order, error)) (*journal.Order, error) {
	var in In
	if err := json.Unmarshal(arguments, &in); err != nil {
		return nil, mistakeOf(err)
	}
	return order(in)
}

func (r *review) waitLimit() time.Duration { return cmp.Or(r.agent.WaitLimit, limits.WaitLimit) }

func (r *review) within(seconds float64) (*time.Duration, error) {
	if limit := r.waitLimit().Seconds(); seconds > limit {
		return nil, mistake{fmt.Errorf("a wait of %.15g seconds is over the limit of %.15g", seconds, limit)}
	}
	return new(time.Duration(seconds * float64(time.Second))), nil
}

func (r *review) sleep(in builtin.SleepArguments) (_ *journal.Order, err error) {
	order := &journal.Order{Wait: &journal.Prompt{Kind: journal.Sleep, Title: "the end of its sleep"}, Limit: r.waitLimit()}
	switch {
	// Some models fill in every argument, with zero for none.
	case in.Until != "" && *cmp.Or(in.Seconds, new(0.0)) == 0:
		order.Until, err = calendar.ParseTime(in.Until, in.Zone)
		if err == nil && (order.Until.IsZero() || order.Until.Year() < 1 || order.Until.Year() > 9999) {
			err = fmt.Errorf("the time %q is out of range", in.Until)
		}
		return order, mistakeOf(err)
	case in.Until != "" || in.Seconds == nil:
		return nil, mistake{errors.New("it needs either seconds or until")}
	}
	order.For, err = r.within(*in.Seconds)
	return order, err
}

func (r *review) waitForEvent(in builtin.EventArguments) (*journal.Order, error) {
	subject, err := valid.Subject(in.Subject)
	for _, name := range in.Names {
		err = cmp.Or(err, valid.EventName(name))
	}
	if err != nil {
		return nil, mistakeOf(err)
	}
	title := "the event " + strings.Join(in.Names, " or ")
	if subject != "" {
		title += ", about " + subject
	}
	order := &journal.Order{Wait: &journal.Prompt{Kind: journal.Event, Title: limits.Clip(title, titleBytes)}, Names: in.Names, Subject: subject, For: new(r.waitLimit())}
	if in.TimeoutSeconds != nil {
		order.For, err = r.within(*in.TimeoutSeconds)
	}
	return order, err
}
