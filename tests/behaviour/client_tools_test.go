package behaviour_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

type place struct {
	City string `json:"city"`
}

var locating = with(agents.NewClientTool[payment, place]("locate", "Find the user.", nil))

// Rules: O8, A3, A4, A6, H1, H4.
func TestAClientToolIsAnsweredByID(t *testing.T) {
	f := setUp(t, locating)
	session := f.start()
	turn, blocked := f.block(session, `call locate {"to":"me"}`)
	callback := blocked.Callbacks[0]
	require.Equal(t, []string{"client_tool", "client.locate", `{"to":"me"}`}, []string{string(callback.Kind), callback.Tool.ID, string(callback.Input)})
	for _, unfit := range []agents.Answer{agents.Allow(), {Decision: agents.DecisionAsk}, agents.ToolResult(7), agents.ToolResult("Lyon"), agents.SignedIn([]string{"a"}, nil), {}} {
		_, err := turn.Answer(f.ctx, callback.ID, unfit, nil)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
	large := place{strings.Repeat("Lyon", 1<<20)}
	require.Equal(t, starter.Answered, f.answer(turn, callback, agents.ToolResult(large)).Status)
	rig.As[*agents.Completed](t, f.result(turn))
	result := f.toolResults(session)[0]
	require.Equal(t, agents.OutcomeRan, result.Outcome)
	require.True(t, string(result.StructuredContent) == `{"city":"`+large.City+`"}`)
}

// Rules: O8, A9, A10, A2, A13, D3.
func TestAClientToolsHandlerFollowsTheToolErrorMode(t *testing.T) {
	handle := func(_ context.Context, c agents.Callback) (agents.Answer, error) {
		switch {
		case strings.Contains(string(c.Input), "told"):
			return agents.Answer{}, &agents.ToolError{Message: "No GPS."}
		case strings.Contains(string(c.Input), "broken"):
			panic("disk on fire")
		case strings.Contains(string(c.Input), "later"):
			return agents.Answer{}, starter.ErrKeepOpen
		}
		return agents.ToolResult(place{"Lyon"}), nil
	}
	for mode, want := range map[agents.ToolErrorMode]string{"hide": "The tool failed.", "show": "The tool failed: panic: disk on fire", "raise": ""} {
		t.Run(string(mode), func(t *testing.T) {
			f := setUp(t, locating, asking, func(f *fixture) { f.agent.ToolErrors = mode })
			session, handlers := f.start(), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackClientTool: handle, agents.CallbackApproval: always(agents.Allow())}}
			record, err := session.Run(f.ctx, agents.Text(`call locate; locate {"to":"told"}`), handlers)
			require.NoError(t, err)
			require.Equal(t, `saw: {"city":"Lyon"} | No GPS.`, record.Info().Text)

			record, err = session.Run(f.ctx, agents.Text(`call locate {"to":"broken"}`), handlers)
			if want != "" {
				require.NoError(t, err)
				require.Equal(t, "saw: "+want, record.Info().Text)
				_, err = session.Run(f.ctx, agents.Text(`call locate {"to":"later"}`), handlers)
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "disk on fire")
			}
			turn, err := session.LatestTurn(f.ctx)
			require.NoError(t, err)
			open := rig.As[*agents.Blocked](t, f.result(turn)).Callbacks[0]
			require.Equal(t, agents.CallbackClientTool, open.Kind)
			require.Equal(t, mode == agents.RaiseToolErrors, open.Claim != nil, "a handler that failed may have had its effect")
			require.NoError(t, turn.Interrupt(f.ctx, nil))
			require.Equal(t, agents.OutcomeUnknown, last(f.toolResults(session)).Outcome)
		})
	}
}

// Rules: W5, A9.
func TestACallbackWithNoHandlerEndsTheWaitOnceTheHandlersAreDone(t *testing.T) {
	f := setUp(t, locating, askingToPay)
	record, err := f.start().Run(f.ctx, agents.Text("call pay; locate"), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackApproval: always(agents.Allow())}})
	require.NoError(t, err)
	open := rig.As[*agents.Blocked](t, record).Callbacks
	require.Len(t, open, 1)
	require.Equal(t, agents.CallbackClientTool, open[0].Kind)
}

// Rules: A13.
func TestAClientToolAndASignInExpireAtTheirDeadlines(t *testing.T) {
	f := setUp(t, hostedHere("its tool returns a SignInError"), func(f *fixture) { f.agent.Approvals.Timeout = time.Second }, with(
		agents.NewClientTool[payment, place]("locate", "", &agents.ToolOptions{Timeout: time.Second}),
		agents.NewTool("balance", "", func(context.Context, none) (string, error) {
			return "", &agents.SignInError{Sources: []agents.SignInSource{{ID: "bank"}}}
		}, nil),
	))
	require.Regexp(t, `time ran out.* \| .*did not sign in in time`, f.end(f.begin(f.start(), "call locate; balance")).Info().Text)
}

// Rules: A12, W9, W10.
func TestConcurrentWaitsRunAClientToolOnceAndOutlastTheirTimeout(t *testing.T) {
	f := setUp(t, locating)
	session := f.start()
	f.block(session, "call locate")
	const timeout = 3 * time.Second
	var runs atomic.Int32
	handles := []*starter.Session{session, session, f.newClient().Session(session.ID())}
	records := together(f, len(handles), func(i int) (agents.Record, error) {
		return handles[i].Turn("turn-1").Result(f.ctx, &starter.ResultOptions{Timeout: new(timeout), Handlers: starter.Handlers{agents.CallbackClientTool: func(context.Context, agents.Callback) (agents.Answer, error) {
			runs.Add(1)
			time.Sleep(timeout + time.Second)
			return agents.ToolResult(place{"Lyon"}), nil
		}}})
	})
	require.EqualValues(t, 1, runs.Load())
	require.Len(t, rig.Only[*agents.Blocked](records), 0, "a wait ended before the result was sent")
	require.Equal(t, `saw: {"city":"Lyon"}`, f.result(session.Turn("turn-1")).Info().Text)
}

// Rules: O8, O3.
func TestAMessageOffersClientToolsForItsTurn(t *testing.T) {
	f := setUp(t)
	session, message := f.start(), agents.Text("call scroll; pay")
	object := json.RawMessage(`{"type":"object"}`)
	message.ClientTools = []agents.ToolSpec{{ID: "client.scroll", InputSchema: object}, {ID: "client.pay", InputSchema: object}}
	record, err := session.Run(f.ctx, message, &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackClientTool: always(agents.ToolResult("scrolled"))}})
	require.NoError(t, err)
	require.Equal(t, "saw: scrolled | paid", record.Info().Text)
	require.Contains(t, f.complete(session, "call scroll").Text, "no tool named")

	message.ClientTools[0].ID = "agents.spawn"
	_, err = session.Run(f.ctx, message, nil)
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}

// Rules: A3, A6, A9, A11, D2, D3.
func TestAToolWaitsForASignInAndIsCalledAgain(t *testing.T) {
	var connected atomic.Bool
	sources := []agents.SignInSource{{ID: "bank", Name: "The bank", Mode: agents.SignInReconnect}, {ID: "mail", Name: "mail", Mode: agents.SignInConnect}}
	f := setUp(t, hostedHere("its tool returns a SignInError"), with(agents.NewTool("balance", "", func(context.Context, none) (string, error) {
		if !connected.Load() {
			return "", &agents.SignInError{Sources: sources}
		}
		return "12 EUR", nil
	}, nil)))
	session := f.start()
	turn, blocked := f.block(session, "call balance")
	callback := blocked.Callbacks[0]
	require.Equal(t, agents.CallbackSignIn, callback.Kind)
	require.Equal(t, sources, callback.Sources)
	for _, unfit := range []agents.Answer{agents.Allow(), agents.SignedIn([]string{"bank"}, nil), agents.SignedIn([]string{"bank", "mail"}, []string{"mail"})} {
		_, err := turn.Answer(f.ctx, callback.ID, unfit, nil)
		require.ErrorIs(t, err, agents.ErrInvalidArgument)
	}
	for _, failing := range []starter.CallbackHandler{
		keepOpen, always(agents.Answer{}),
		func(context.Context, agents.Callback) (agents.Answer, error) {
			return agents.Answer{}, errors.New("no browser")
		},
	} {
		_, err := turn.Result(f.ctx, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackSignIn: failing}})
		require.Error(t, err)
	}
	f.answer(turn, callback, agents.SignedIn([]string{"mail"}, []string{"bank"}))
	require.Equal(t, "saw: The tool was not run: the user declined to sign in to bank.", f.result(turn).Info().Text)

	both := agents.SignedIn([]string{"mail", "bank"}, nil)
	record, err := session.Run(f.ctx, agents.Text("call balance"), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackSignIn: always(both)}})
	require.NoError(t, err)
	require.Contains(t, record.Info().Text, "still lacks the user's authorization")

	record, err = session.Run(f.ctx, agents.Text("call balance"), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackSignIn: func(context.Context, agents.Callback) (agents.Answer, error) {
		connected.Store(true)
		return both, nil
	}}})
	require.NoError(t, err)
	require.Equal(t, "saw: 12 EUR", record.Info().Text)
}

func (f *fixture) claim(session *starter.Session, callback agents.Callback, claim agents.Claim) starter.AnswerStatus {
	f.Helper()
	result, err := session.Claim(f.ctx, callback.ID, claim)
	require.NoError(f, err)
	return result.Status
}

func TestOneOfManyClaimantsGetsACall(t *testing.T) {
	f := setUp(t, locating)
	session := f.start()
	_, blocked := f.block(session, "call locate")
	won := together(f, 8, func(i int) (bool, error) {
		_, err := f.newClient().Session(session.ID()).Claim(f.ctx, blocked.Callbacks[0].ID, agents.Claim{Claimant: fmt.Sprint("process-", i)})
		if errors.Is(err, agents.ErrClaimed) {
			return false, nil
		}
		return true, err
	})
	require.Len(t, slices.DeleteFunc(won, func(won bool) bool { return !won }), 1)
	require.Empty(t, rig.Only[*agents.Notice](f.stored(session)))
}

func TestAHandlerWaitsWhileAnotherProcessHasTheCallAndTakesItOnceReleased(t *testing.T) {
	f := setUp(t, locating, delegating)
	session := f.start()
	turn, blocked := f.block(session, rig.Spawn("helper", "call locate"))
	callback := blocked.Callbacks[0]
	require.Equal(t, starter.Claimed, f.claim(session, callback, agents.Claim{Claimant: "other"}))
	var released atomic.Bool
	record, err := turn.Result(f.ctx, &starter.ResultOptions{
		OnEvent: func(event agents.Event) error {
			if updated, ok := event.(*agents.CallbackUpdated); ok && updated.Callback.Claim != nil && updated.Callback.Claim.Claimant == "other" {
				time.AfterFunc(time.Second, func() {
					released.Store(true)
					_, _ = session.Claim(f.ctx, callback.ID, agents.Claim{Claimant: "other", Release: true}) // or the wait never ends
				})
			}
			return nil
		},
		Handlers: starter.Handlers{agents.CallbackClientTool: func(context.Context, agents.Callback) (agents.Answer, error) {
			return agents.ToolResult(place{fmt.Sprint("released: ", released.Load())}), nil
		}},
	})
	require.NoError(t, err)
	require.Contains(t, rig.As[*agents.Completed](t, record).Text, "released: true")
}

func TestAClaimantThatGoesSilentLeavesADoubtWhichItsLateResultSettles(t *testing.T) {
	f := setUp(t, locating)
	session := f.start()
	turn, blocked := f.block(session, "call locate")
	callback := blocked.Callbacks[0]
	f.claim(session, callback, agents.Claim{Claimant: "dying", Seconds: 1})
	ended := f.end(turn).Info()
	require.Contains(t, ended.Text, "went silent")
	require.Len(t, ended.Doubts, 1)
	require.Equal(t, starter.AlreadySettled, f.claim(session, callback, agents.Claim{Claimant: "dying"}))

	f.answer(turn, callback, agents.ToolResult(place{"Lyon"}))
	doubt, err := session.Callback(f.ctx, ended.Doubts[0].ID)
	require.NoError(t, err)
	require.Equal(t, agents.ByLateReturn, doubt.Answer.By)
}

func TestAHandlerWhoseAnswerIsLostLeavesADoubt(t *testing.T) {
	f := setUp(t, locating)
	record, err := f.start().Run(f.ctx, agents.Text("call locate"), &starter.RunOptions{Handlers: starter.Handlers{
		agents.CallbackClientTool: func(context.Context, agents.Callback) (agents.Answer, error) {
			return agents.Answer{}, io.ErrUnexpectedEOF
		},
	}})
	require.NoError(t, err)
	require.Len(t, record.Info().Doubts, 1)
}

func TestAHandlerThatIsCutShortIsNotRunAgainUnlessThatIsHarmless(t *testing.T) {
	for name, harmless := range map[string]bool{"with an effect": false, "read-only": true} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, with(agents.NewClientTool[payment, place]("locate", "", &agents.ToolOptions{ReadOnly: harmless})))
			session := f.start()
			turn, _ := f.block(session, "call locate")
			ctx, cancel := context.WithCancel(f.ctx)
			_, err := turn.Result(ctx, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackClientTool: func(ctx context.Context, _ agents.Callback) (agents.Answer, error) {
				cancel()
				return agents.Answer{}, ctx.Err()
			}}})
			require.ErrorIs(t, err, context.Canceled)
			_, err = turn.Result(f.ctx, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackClientTool: always(agents.ToolResult(place{"Lyon"}))}})
			require.NoError(t, err)
			ended := f.end(turn).Info()
			require.Equal(t, harmless, strings.Contains(ended.Text, "Lyon"), ended.Text)
			require.Equal(t, harmless, len(ended.Doubts) == 0)
		})
	}
}
