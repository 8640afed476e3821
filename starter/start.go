package starter

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/core/valid"
	"github.com/perdure-run/agents/internal/read"
	"github.com/perdure-run/agents/internal/store/archive"
	"github.com/perdure-run/agents/internal/store/history"
	"github.com/perdure-run/agents/internal/store/importer"
	"github.com/perdure-run/agents/signals"
)

// SessionOptions are the optional parts of a session's start.
type SessionOptions struct {
	// ID names the session. Empty derives one from the idempotency key.
	ID string
	// IdempotencyKey makes a repeat of the same start give the same session. Empty generates one.
	IdempotencyKey string
	Title          string
	// Owner is whom the session is for. Lists can be narrowed to it, and the gateway lets only them in.
	Owner string
	// SignedIn is for a gateway to set. It pauses the schedules that the session's model makes once it no longer lets the owner in.
	SignedIn bool
	// OutputType replaces the agent's.
	OutputType *agents.OutputType
	// Instructions are appended to the agent's.
	Instructions string
	// Model names another model of the agent's provider. ReasoningEffort replaces the agent's.
	Model           string
	ReasoningEffort string
	// PermissionMode may be stricter than the agent's, never looser.
	PermissionMode agents.PermissionMode
	// Inputs reach the tools that declare them, and never the model.
	Inputs map[string]json.RawMessage
	// History is an earlier conversation for the first turn to continue. Its
	// entries get new ids, belong to no turn and run no tool. A call without a
	// result is given one whose outcome is unknown.
	History []agents.Entry

	// doubts are a fork's, with their arguments inline.
	doubts []journal.Wait
	// forkOf and screenedFrom are as in [signals.Start].
	forkOf       string
	screenedFrom int
}

// StartSession starts a session with an agent, and returns once a worker has accepted it.
func (c *Client) StartSession(ctx context.Context, agent string, opts *SessionOptions) (*Session, error) {
	return c.start(ctx, agent, *cmp.Or(opts, &SessionOptions{}), nil)
}

// FirstRunOptions are the options of [Client.Run].
type FirstRunOptions struct {
	// RunOptions.IdempotencyKey covers both the session and its turn.
	RunOptions
	Session SessionOptions
}

// Run starts a session, runs one turn and returns its record, whose ids lead back to the session.
func (c *Client) Run(ctx context.Context, agent string, message agents.Message, opts *FirstRunOptions) (agents.Record, error) {
	o := *cmp.Or(opts, &FirstRunOptions{})
	if err := o.Handlers.check(); err != nil {
		return nil, err
	}
	o.IdempotencyKey = cmp.Or(o.IdempotencyKey, o.Session.IdempotencyKey, rand.Text())
	o.Session.IdempotencyKey = o.IdempotencyKey
	payload, err := c.newMessage(ctx, signals.ModeStart, "", message, o.IdempotencyKey)
	if err != nil {
		return nil, err
	}
	session, err := c.start(ctx, agent, o.Session, &message)
	if pending, ok := errors.AsType[*agents.PendingError](err); ok {
		return nil, cmp.Or(c.Session(pending.SessionID).leave(ctx, payload), err)
	} else if err != nil {
		return nil, err
	}
	return session.Run(ctx, message, &o.RunOptions)
}

// leave stores a message for a worker that is not there yet, so that all of a pending run takes effect.
func (s *Session) leave(ctx context.Context, payload signals.Message) error {
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	format.Trim(format.One, &payload) // that worker may be of any release
	_, err := s.storeIfLarge(ctx, &payload)
	if err == nil {
		err = s.signal(signals.MessageSignal, payload)(ctx)
	}
	if err != nil {
		return &agents.UnconfirmedError{SessionID: s.id, Key: payload.Key, Err: err}
	}
	return nil
}

// A starting is one request to start a session.
type starting struct {
	*Session
	agent, key string
	keyGiven   bool
	input      signals.Start
	history    []json.RawMessage
}

func (c *Client) start(ctx context.Context, agent string, o SessionOptions, first *agents.Message) (*Session, error) {
	s, err := c.newStarting(cmp.Or(agent, agents.DefaultName), o, first)
	if err != nil {
		return nil, err
	}
	if o.ID != "" || s.keyGiven {
		// Temporal alone would start an id again once retention has deleted it.
		if err := s.confirm(ctx); errors.Is(err, archive.ErrErased) {
			return nil, fmt.Errorf("%w: %q: %w, and its id is never used again", agents.ErrSessionExists, s.id, archive.ErrErased)
		} else if !errors.Is(err, agents.ErrSessionNotFound) {
			return s.result(s.unreached(s.key, err))
		}
	}
	if err := c.checkHosted(ctx, s.agent); err != nil {
		return nil, s.unreached(s.key, err)
	}
	if len(s.history) > 0 {
		if s.input.Imported, err = c.archive.Session(s.id).PutImported(ctx, s.history); err != nil {
			return nil, fmt.Errorf("storing the history in the archive: %w", err)
		}
	}
	if err := s.storeDoubts(ctx, o.doubts); err != nil {
		return nil, fmt.Errorf("storing the doubts in the archive: %w", err)
	}
	if err := s.execute(ctx); err != nil {
		return nil, err
	}
	err = s.confirm(ctx)
	if refused, ok := errors.AsType[*read.RefusedError](err); ok {
		return nil, fmt.Errorf("%w: agent %q refused the session: %s", agents.ErrInvalidArgument, s.agent, refused.Reason)
	} else if errors.Is(err, agents.ErrSessionNotFound) {
		err = s.confirm(ctx) // that follower had looked before the start, for another caller
	}
	if err != nil && (ctx.Err() != nil || isOutage(err)) {
		err = &agents.UnconfirmedError{SessionID: s.id, Key: s.key, Err: err}
	}
	return s.result(err)
}

func (s *starting) result(err error) (*Session, error) {
	if err != nil {
		return nil, err
	}
	return s.Session, nil
}

func (c *Client) newStarting(agent string, o SessionOptions, first *agents.Message) (*starting, error) {
	if err := names.CheckAgent(agent); err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	}
	key, err := valid.Key(cmp.Or(o.IdempotencyKey, rand.Text()))
	if err != nil {
		return nil, err
	}
	s := &starting{
		Session: c.Session(cmp.Or(o.ID, "s-"+journal.Hash([]byte(key))[:24])),
		agent:   agent, key: key, keyGiven: o.IdempotencyKey != "",
		input: signals.Start{Title: o.Title, Owner: o.Owner, Settings: signals.Settings{
			Instructions: o.Instructions, Model: o.Model, ReasoningEffort: o.ReasoningEffort,
			PermissionMode: o.PermissionMode, Inputs: o.Inputs,
		}},
	}
	if err := o.OutputType.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	} else if o.OutputType != nil {
		s.input.OutputSchema = o.OutputType.Schema
	}
	if signals.RootOf(s.id) != s.id {
		return nil, fmt.Errorf("%w: only a subagent's session has an id that ends in a tilde and 16 hexadecimal digits", agents.ErrInvalidArgument)
	}
	if err := errors.Join(valid.NewSessionID(s.id), valid.Start(s.input)); err != nil {
		return nil, err
	}
	if s.history, err = importer.Prepare(o.History, c.limits); err != nil {
		return nil, err
	}
	s.input.Fingerprint = journal.Inline(struct {
		Agent, Key string
		Start      signals.Start
		First      *agents.Message
		History    []json.RawMessage `json:",omitempty"`
	}{agent, key, s.input, first, s.history}).Digest()
	s.input.Agent, s.input.Archive, s.input.ScreenedFrom, s.input.ForkOf = agent, c.archive.ID(), o.screenedFrom, o.forkOf
	s.input.SignedIn = o.SignedIn
	return s, nil
}

// storeDoubts gives them ids in no turn, which the session's own cannot have.
func (s *starting) storeDoubts(ctx context.Context, doubts []journal.Wait) (err error) {
	if len(doubts) == 0 {
		return nil
	}
	store := s.client.archive.Session(s.id)
	for i := range doubts {
		doubts[i].ID = journal.WaitID(s.id, journal.Doubt, journal.CallID(journal.ImportedChapter, 0, i+1), 0)
		if doubts[i].Arguments, err = archive.Keep(ctx, store, doubts[i].Arguments.JSON, limits.KiB); err != nil {
			return err
		}
	}
	stored, err := archive.Keep(ctx, store, doubts, 0)
	s.input.Doubts = stored.Hash
	return err
}

func (s *starting) execute(ctx context.Context) error {
	args := []any{s.input}
	if s.input.Doubts != "" {
		args = append(args, journal.Unbegun(s.id, s.input.Archive))
	}
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	if err := s.client.archive.UseKey(ctx); err != nil {
		return err
	}
	_, err := s.client.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID:                  signals.SessionWorkflowID(s.id),
		TaskQueue:           s.client.queueOf(s.agent),
		WorkflowTaskTimeout: signals.TaskTimeout,
		// A refused start fails its workflow, and leaves the id free.
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY,
		// The worker sets this too, but only here does a namespace that lacks it give a prompt error.
		TypedSearchAttributes: temporal.NewSearchAttributes(temporal.NewSearchAttributeKeyKeyword(signals.AgentAttribute).ValueSet(s.agent)),
	}, signals.SessionWorkflow, args...)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused {
		return fmt.Errorf("the server refused the session; if it lacks a search attribute, run `perdure setup`: %w", err)
	} else if err != nil {
		return &agents.UnconfirmedError{SessionID: s.id, Key: s.key, Err: err}
	}
	return nil
}

// confirm waits until the session with this id is accepted, if it is this request's.
func (s *starting) confirm(ctx context.Context) error {
	f, session, err := s.find(ctx)
	if err != nil {
		return err
	}
	defer f.Release()
	ctx, cancel := s.client.bounded(ctx)
	defer cancel()
	// Another request is no conflict if it turns out to be refused.
	switch err := f.Accepted(ctx); {
	case err != nil && !errors.Is(err, errSlow):
		return err
	case session.Fingerprint != s.input.Fingerprint && s.keyGiven:
		return fmt.Errorf("%w: session %q was started with another request", agents.ErrIdempotencyConflict, s.id)
	case session.Fingerprint != s.input.Fingerprint:
		return fmt.Errorf("%w: %q", agents.ErrSessionExists, s.id)
	case err != nil:
		return &agents.PendingError{SessionID: s.id, Agent: s.agent, Key: s.key}
	}
	return nil
}

func (c *Client) queueOf(agent string) string { return cmp.Or(c.taskQueue, signals.TaskQueue(agent)) }

// workerGrace lets a worker that has only just started show up.
const workerGrace = 2 * time.Second

func (c *Client) checkHosted(ctx context.Context, agent string) error {
	ctx, cancel := context.WithTimeout(ctx, workerGrace+c.pendingAfter)
	defer cancel()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		// A slow answer may tell of an earlier moment, so what counts is when it was asked for.
		isLastLook := time.Since(began) > workerGrace
		queue, err := c.temporal.DescribeTaskQueue(ctx, c.queueOf(agent), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
		switch {
		case history.IsTransient(err):
			return fmt.Errorf("%w: %w; nothing was sent", read.ErrLost, err)
		case err != nil:
			return fmt.Errorf("looking for a worker of agent %q: %w", agent, err)
		case len(queue.GetPollers()) > 0:
			return nil
		case isLastLook:
			return fmt.Errorf("%w hosts an agent named %q; check the name, or start a worker for it", agents.ErrNoWorker, agent)
		}
	}
}
