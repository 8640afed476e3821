// Package testenv makes the Temporal SDK's test environment serve as a whole
// Temporal, in memory, with a clock that moves on request.
//
// The SDK runs one workflow. Here that is a root which never ends, and whatever
// a client starts is its child. An interceptor keeps a history of each run and
// takes over timers, signals and the cancellation and retries of activities. The
// client is the SDK's own, whose requests are answered before they reach a network.
//
// The SDK runs all workflow code and callbacks one at a time, in its loop. All
// state here belongs to that loop, and other goroutines reach it through do.
package testenv

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

// Namespace is the only one, which the SDK's test environment has named.
const Namespace = "default-test-namespace"

// forever stands in for the SDK's timeouts, which follow the real clock.
const forever = 10 * 365 * 24 * time.Hour

// errClosed has a code that neither the SDK nor a follower retries.
var errClosed = serviceerror.NewPermissionDenied("the test kit has been closed", "")

// Config is what an Env works with. Every field is required.
type Config struct {
	Start time.Time
	// Patience is how long Skip and Close wait for an activity that is at work.
	Patience time.Duration
	Logger   *slog.Logger
	// TaskQueues are those said to have a worker. All queues share one registry.
	TaskQueues []string
	Register   func(worker.Registry, client.Client) error
}

// An Env is one Temporal with one worker.
type Env struct {
	config Config
	sdk    *testsuite.TestWorkflowEnvironment
	client client.Client
	clock  clock
	// gate lets one request at a time into the SDK's queue. The loop itself
	// writes to that queue, and would deadlock if it were full.
	gate           chan struct{}
	stopped        chan struct{}
	stopActivities context.CancelFunc
	close          func() error

	root *run
	// runs is in order of starting, and current has the latest run of each workflow id.
	runs      []*run
	current   map[string]*run
	toWake    []*run
	schedules map[string]*schedule
	// steps counts workflow tasks and whatever else may lead to one.
	steps   int
	stepped bell
	// serial makes ids.
	serial int
	// working counts the activities whose code is running.
	working          int
	looping, closing bool
	panics           []error
}

// Start returns a running environment, for the caller to close.
func Start(config Config) (_ *Env, err error) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(config.Logger))
	e := &Env{
		config: config, sdk: suite.NewTestWorkflowEnvironment(),
		gate: make(chan struct{}, 1), stopped: make(chan struct{}), current: map[string]*run{}, schedules: map[string]*schedule{},
	}
	e.clock.start, e.root, e.close = config.Start, &run{env: e}, sync.OnceValue(e.shutDown)
	if e.client, err = e.connect(); err != nil {
		return nil, err
	}
	if err := config.Register(e.sdk, e.Client()); err != nil {
		e.client.Close()
		return nil, err
	}
	e.registerFallback()

	var activities context.Context
	activities, e.stopActivities = context.WithCancel(context.Background())
	e.sdk.SetWorkerOptions(worker.Options{
		Interceptors:              []interceptor.WorkerInterceptor{&workerInterceptor{env: e}},
		BackgroundActivityContext: activities,
		// The usual second passes on a loaded machine.
		DeadlockDetectionTimeout: time.Minute,
	})
	// With no timer of its own to skip to, the SDK's loop waits when it is idle.
	e.sdk.SetWorkflowRunTimeout(0).SetTestTimeout(forever).SetDetachedChildWait(false)
	e.sdk.SetOnChildWorkflowCompletedListener(e.released)
	_ = e.do(func() { e.looping = true }) // nothing has stopped
	go func() {
		defer close(e.stopped)
		e.sdk.ExecuteWorkflow(rootWorkflow)
	}()
	return e, nil
}

func rootWorkflow(ctx workflow.Context) error {
	return workflow.Await(ctx, func() bool { return false })
}

// registerFallback fails a workflow of an unknown type, for which the SDK would end the process.
func (e *Env) registerFallback() {
	defer func() { _ = recover() }() // the caller has registered a dynamic workflow, which serves as well
	e.sdk.RegisterDynamicWorkflow(func(ctx workflow.Context, _ converter.EncodedValues) error {
		message := fmt.Sprintf("the test kit has no workflow %q; add it with Options.Register", workflow.GetInfo(ctx).WorkflowType.Name)
		return temporal.NewNonRetryableApplicationError(message, "", nil)
	}, workflow.DynamicRegisterOptions{})
}

// Client returns the client of the environment.
func (e *Env) Client() client.Client { return clockedClient{e.client, e} }

// A clockedClient tells the runtime the time, where that is not a workflow's.
type clockedClient struct {
	client.Client
	env *Env
}

func (c clockedClient) Now() time.Time { return c.env.Now() }

// Close ends every workflow and activity. It returns the panics of workflows,
// each of which would have left its workflow stuck on a real server.
func (e *Env) Close() error { return e.close() }

func (e *Env) shutDown() error {
	_ = e.do(func() { // fails only once this function has stopped the loop
		e.closing = true
		for _, r := range slices.Backward(e.runs) {
			r.terminate()
		}
	})
	e.stopActivities()
	_ = e.await(context.Background(), func() bool { return !slices.ContainsFunc(e.runs, func(r *run) bool { return !r.gone }) })
	ctx, cancel := context.WithTimeout(context.Background(), e.config.Patience)
	defer cancel()
	if e.await(ctx, func() bool { return e.working == 0 }) != nil {
		e.config.Logger.Warn("The test kit is closing, and an activity has not returned although its context has ended.")
	}
	_ = e.do(e.root.terminate)
	<-e.stopped
	e.client.Close()
	return errors.Join(e.panics...)
}

// do runs f in the loop, between workflow tasks.
func (e *Env) do(f func()) error {
	select {
	case e.gate <- struct{}{}:
		defer func() { <-e.gate }()
	case <-e.stopped:
		return errClosed
	}
	// A worker declares its schedules as it is registered, when there is no loop yet.
	if !e.looping {
		f()
		return nil
	}
	done := make(chan struct{})
	select {
	case <-e.stopped:
		return errClosed
	default:
	}
	e.sdk.RegisterDelayedCallback(func() { f(); close(done) }, 0)
	select {
	case <-done:
		return nil
	case <-e.stopped:
		return errClosed
	}
}

// await tries a condition in the loop, and again after each step.
func (e *Env) await(ctx context.Context, holds func() bool) error {
	for {
		var rung <-chan struct{}
		if err := e.do(func() {
			if !holds() {
				rung = e.stepped.next()
			}
		}); err != nil || rung == nil {
			return err
		}
		select {
		case <-rung:
		case <-e.stopped:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (e *Env) step() {
	e.steps++
	e.stepped.ring()
}

func (e *Env) newID(prefix string) string {
	e.serial++
	return fmt.Sprintf("%s-%d", prefix, e.serial)
}

// A bell tells goroutines outside the loop of a change.
type bell struct{ rung chan struct{} }

func (b *bell) next() <-chan struct{} {
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
