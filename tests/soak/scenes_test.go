package soak_test

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/soak/check"
)

// A scene starts a turn with a plan, does something to it, and sees it end.
type scene struct {
	name, plan string
	// during and after may be nil.
	during, after func(*wait, context.Context) error
}

// Every session plays every scene, so most of what a run must exercise does not rest on luck.
var scenes = []scene{
	{name: "long turn", plan: "mail+put wire mail put+wire"},
	{name: "allow", plan: "pay+put", during: onApproval(answering(agents.DecisionAllow))},
	{name: "deny", plan: "pay", during: onApproval(answering(agents.DecisionDeny))},
	{name: "racing answers", plan: "pay", during: onApproval((*wait).raceAnswers)},
	{name: "messages to a blocked turn", plan: "pay", during: onApproval((*wait).pester), after: (*wait).steerTooLate},
	{name: "messages racing the end", during: (*wait).raceTheEnd},
	{name: "interrupt in a reply", plan: "hang", during: (*wait).interruptReply},
	{name: "interrupt at any moment", plan: "mail+put+wire", during: (*wait).interruptSoon},
	{name: "interrupt racing an allow", plan: "pay hang", during: onApproval((*wait).interruptAllow)},
	{name: "a grandchild's approval", plan: "sub>sub>pay+wire", during: onApproval(answering(agents.DecisionAllow))},
	{name: "interrupt racing a subagent's allow", plan: "sub>pay+mail hang", during: onApproval((*wait).interruptAllow)},
	{name: "interrupt as a subagent starts", plan: "sub>mail", during: (*wait).interruptSoon},
	{name: "an outage of the provider", plan: "mail down>put"},
	{name: "lost answers", plan: "pay!+wire!"},
	{name: "a subagent's lost answer and lost request", plan: "sub>mail!+wire?"},
	{name: "a mistaken person", plan: "mail!+wire!", during: (*wait).beMistaken},
	{name: "a sleep and a question", plan: "put+sleep put+ask"},
	{name: "an event racing its timeout", plan: "put+event?", during: (*wait).sendNews},
	{name: "a task that waits for an event", plan: "bg>put+event mail", during: (*wait).sendNews},
	{name: "repeated keys", after: (*wait).repeatKeys},
}

const (
	// sceneGrace is how long a scene lasts before volleys hold off for it. No recovery has a bound while kills keep cutting it short.
	sceneGrace = time.Minute
	// scenePatience leaves a calm that is far beyond any recovery: a scene that takes this long is stuck.
	scenePatience = 4 * time.Minute
)

func (c *caller) play(ctx context.Context, s scene) error {
	ctx, cancel := context.WithTimeout(ctx, scenePatience)
	defer cancel()
	lagging := time.AfterFunc(sceneGrace, func() { c.laggards.Add(1) })
	defer func() {
		if !lagging.Stop() {
			c.laggards.Add(-1)
		}
	}()
	w, err := c.begin(ctx, s.plan)
	for _, step := range []func(*wait, context.Context) error{s.during, (*wait).finish, s.after} {
		if err == nil && step != nil {
			err = step(w, ctx)
		}
	}
	return err
}

type approver func(*wait, context.Context, agents.Callback) error

func onApproval(act approver) func(*wait, context.Context) error {
	return func(w *wait, ctx context.Context) error {
		callback, err := w.approval(ctx)
		if err != nil || callback == nil {
			return err
		}
		return act(w, ctx, *callback)
	}
}

func answering(decision agents.Decision) approver {
	return func(w *wait, ctx context.Context, callback agents.Callback) error {
		return w.answer(ctx, w.session, callback, decision, w.name())
	}
}

func (w *wait) raceAnswers(ctx context.Context, callback agents.Callback) error {
	first, second, third := w.name(), w.name(), w.name()
	return together(
		func() error { return w.answer(ctx, w.session, callback, agents.DecisionAllow, first) },
		func() error { return w.answer(ctx, w.rival, callback, agents.DecisionAllow, second) },
		func() error { return w.answer(ctx, w.rival, callback, agents.DecisionDeny, third) })
}

// pester sends a message in each way while the turn is certain to be active.
func (w *wait) pester(ctx context.Context, callback agents.Callback) error {
	if err := w.mustRefuse(ctx, w.rival.StartTurn, w.message("mail")); err != nil {
		return err
	}
	if _, err := w.mustSend(ctx, steering(w.turn), w.message("")); err != nil {
		return err
	}
	w.tally.add(steered, 1)
	if _, err := w.mustSend(ctx, w.rival.SendMessage, w.message("")); err != nil {
		return err
	}
	w.tally.add(sentJoined, 1)
	return w.answer(ctx, w.session, callback, agents.DecisionAllow, w.name())
}

// sendNews sends one event twice at once, about the message that began the turn.
func (w *wait) sendNews(ctx context.Context) error {
	subject, plan, _ := strings.Cut(w.observed.Sends[len(w.observed.Sends)-1].Text, ":")
	name := w.name()
	// On a slow machine every event would win its race, so some are held until the turn has ended.
	late := strings.HasSuffix(plan, "event?") && w.random.IntN(3) == 0
	if err := sleep(ctx, upTo(w.random, 2500*time.Millisecond)); err != nil {
		return err
	} else if err := w.until(ctx, 3*time.Second, func() bool { return !late }); err != nil {
		return err
	}
	w.note(func(s *check.Session) { s.News = append(s.News, strconv.Quote(name)) })
	from := func(session *starter.Session) func() error {
		news := agents.OutsideEvent{Name: "news", Subject: subject, Payload: []byte(strconv.Quote(name))}
		return func() error {
			return w.insist(ctx, func() error { return session.SendEvent(ctx, news, &starter.SendOptions{IdempotencyKey: name}) })
		}
	}
	return together(from(w.session), from(w.rival))
}

func (w *wait) beMistaken(context.Context) error {
	w.mistaken = true
	return nil
}

func (w *wait) steerTooLate(ctx context.Context) error {
	return w.mustRefuse(ctx, steering(w.turn), w.message("mail"))
}

// raceTheEnd sends messages as the final reply is written, so either fate may meet them.
func (w *wait) raceTheEnd(ctx context.Context) error {
	steer, send := w.message(""), w.message("mail")
	if err := sleep(ctx, upTo(w.random, 600*time.Millisecond)); err != nil {
		return err
	}
	return together(func() error {
		turn, err := w.send(ctx, steering(w.turn), steer)
		if turn != nil {
			w.tally.add(steered, 1)
		}
		return err
	}, func() error {
		turn, err := w.mustSend(ctx, w.rival.SendMessage, send)
		switch {
		case err != nil:
			return err
		case turn.ID() == w.turn.ID():
			w.tally.add(sentJoined, 1)
			return nil
		}
		w.tally.add(sentStarted, 1)
		return (&wait{caller: w.caller, turn: turn}).finish(ctx)
	})
}

func (w *wait) interruptReply(ctx context.Context) error {
	if err := w.speaking(ctx); err != nil {
		return err
	}
	return w.interrupt(ctx, w.turn, 0)
}

func (w *wait) interruptSoon(ctx context.Context) error {
	return w.interrupt(ctx, w.turn, upTo(w.random, 1500*time.Millisecond))
}

func (w *wait) interruptAllow(ctx context.Context, callback agents.Callback) error {
	name, delay := w.name(), upTo(w.random, 300*time.Millisecond)
	return together(
		func() error { return w.answer(ctx, w.rival, callback, agents.DecisionAllow, name) },
		func() error { return w.interrupt(ctx, w.turn, delay) })
}

// repeatKeys sends the session's first message again, from many rollovers ago,
// then misuses its key, and then sends a new message twice at once.
func (w *wait) repeatKeys(ctx context.Context) error {
	old := w.observed.Sends[0].Text
	if _, err := w.mustSend(ctx, w.rival.StartTurn, old); err != nil {
		return err
	}
	key, _, _ := strings.Cut(old, ":")
	if err := w.mustRefuse(ctx, w.session.SendMessage, key+": mail mail"); err != nil {
		return err
	}

	text, next := w.message("mail"), &wait{caller: w.caller}
	err := together(func() (err error) {
		next.turn, err = w.mustSend(ctx, w.session.StartTurn, text)
		return err
	}, func() error {
		_, err := w.mustSend(ctx, w.rival.StartTurn, text)
		return err
	})
	if err != nil {
		return err
	}
	w.tally.add(repeatedKeys, 2)
	return next.finish(ctx)
}
