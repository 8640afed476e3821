package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/starter"
)

// These are long enough to watch.
const (
	demoOutage = 5 * time.Second
	demoDeploy = 2 * time.Second
)

// refund runs the turn in which all goes wrong, and checks it against the bank.
func (d *demo) refund(ctx context.Context) error {
	d.narrate("")
	d.narrate("Now things go wrong. First the model's provider is down for %v.", demoOutage)
	d.provider.down.Store(true)
	defer time.AfterFunc(demoOutage, func() { d.provider.down.Store(false) }).Stop()

	turn, err := d.begin(ctx, reviewer.RefundMessage, "")
	if err != nil {
		return err
	}
	record, err := d.follow(ctx, turn, nil)
	for err == nil && len(record.Info().Doubts) > 0 {
		if err = d.settle(ctx, record); err != nil || !isBlocked(record) {
			break
		}
		record, err = d.follow(ctx, turn, record)
	}
	if err := cmp.Or(err, d.deployErr()); err != nil {
		return err
	}
	if err := d.conclude(record); err != nil {
		return err
	}
	if paid := d.bank.statement(); len(paid) != 1 {
		return fmt.Errorf("the bank should have made one payment, and has made these: %q", paid)
	}
	d.narrate("")
	d.narrate("The bank has paid exactly once. %s", d.bank.statement()[0])
	return nil
}

func isBlocked(record agents.Record) bool {
	_, blocked := record.(*agents.Blocked)
	return blocked
}

// deploy replaces the worker while its tool waits for the bank.
func (d *demo) deploy(ctx context.Context) {
	d.narrate("The bank has booked the payment, and has yet to answer. A deploy begins: a new worker starts,")
	d.narrate("and the old one is told to stop. It waits for its tool.")
	old, err := d.startWorker(ctx)
	if d.deployed <- err; err == nil {
		go old.Close()
		time.Sleep(demoDeploy)
	}
	d.narrate("The bank's connection drops, and its answer is lost.")
}

func (d *demo) deployErr() error {
	select {
	case err := <-d.deployed:
		return err
	default:
		return nil
	}
}

// settle does what a person would, with the bank's statement in hand.
func (d *demo) settle(ctx context.Context, record agents.Record) error {
	doubt, answer, flag := record.Info().Doubts[0], agents.DidNotHappen(), "--not-happened"
	if paid := d.bank.statement(); len(paid) > 0 {
		answer, flag = agents.Happened(paid[0]), "--happened"
	}
	if isBlocked(record) {
		d.narrate("The model tried again, and Perdure holds that call.")
	}
	d.narrate("A person looks at the bank's statement, and settles the doubt. The demo does it for you:")
	d.narrate("  %s", d.command("settle", doubt.SessionID, doubt.ID).and(flag))
	answer.By = "demo"
	result, err := d.session.Answer(ctx, doubt.ID, answer, nil)
	if err == nil && result.Status != starter.Answered {
		err = fmt.Errorf("settling %s gave %q", doubt.ID, result.Status)
	}
	return d.unfinished(err)
}
