package behaviour_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func returning[T any](name string, value T, err error, opts *agents.ToolOptions) agents.Tool {
	return agents.NewTool(name, "", func(context.Context, none) (T, error) { return value, err }, opts)
}

// Rules: O1, O2, O3, O4.
func TestTheModelSeesOnlyAToolsNameDescriptionAndSchema(t *testing.T) {
	f := setUp(t, with(returning("stock", "12", nil, &agents.ToolOptions{Namespace: "shop", ReadOnly: true})),
		scripted(agentstest.Sequence(agentstest.CallTool("shop.stock", ""), agentstest.Say("done"))))
	require.Equal(t, []agents.ToolCall{{ID: "call-1-1-1", Name: "shop.stock", Arguments: []byte("{}"), Outcome: agents.OutcomeRan}}, f.complete(f.start(), "go").ToolCalls)
	tools := last(f.server.Requests()).Tools
	require.Equal(t, []string{"client.pay", "Pay someone.", "shop.stock"}, []string{tools[0].ID, tools[0].Description, tools[2].ID})
	require.JSONEq(t, `{"type":"object","properties":{"amount":{"type":"integer"},"to":{"type":"string"}},"additionalProperties":false}`, string(tools[0].InputSchema))
	require.JSONEq(t, `{"type":"object","properties":{},"additionalProperties":false}`, string(tools[2].InputSchema))
}

// Rules: O3, D3, D4.
func TestBadCallsGetAnErrorAndDoNotRun(t *testing.T) {
	f := setUp(t)
	session := f.start()
	deep := `{"to":` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}"
	f.complete(session, `call pay {"amount":"ten"}; pay {"Amount":1}; pay {"amount":; pay [1]; pay {"amount":1e30}; missing {}; pay `+deep)
	results := f.toolResults(session)
	require.Len(t, results, 7)
	for _, result := range results {
		require.True(t, result.IsError && result.Outcome == agents.OutcomeNotRun, "%+v", result)
	}
	require.Contains(t, text(results[0]), "amount")
	require.Zero(t, f.paid.Load())
}

// Rules: H4, H1, O6.
func TestToolResultsKeepTheirShape(t *testing.T) {
	rich := &agents.ToolOutput{Content: agents.Text("shown").Content, Meta: []byte(`{"hidden":true}`)}
	f := setUp(t, func(f *fixture) { f.agent.ToolErrors = agents.RaiseToolErrors }, with(
		returning("number", map[string]int64{"id": 9007199254740993}, nil, nil),
		returning("rich", rich, nil, nil),
		returning("refuses", "", &agents.ToolError{Message: "No such order."}, &agents.ToolOptions{ReadOnly: true}),
	))
	session := f.start()
	for call, want := range map[string]agents.ToolOutput{
		"pay":     {Content: agents.Text("paid").Content},
		"number":  {StructuredContent: []byte(`{"id":9007199254740993}`)},
		"rich":    *rich,
		"refuses": {Content: agents.Text("No such order.").Content},
	} {
		record := f.complete(session, "call "+call)
		result := last(f.toolResults(session))
		require.Equal(t, want, result.ToolOutput)
		require.Equal(t, call == "refuses", result.IsError)
		require.Equal(t, "saw: "+agents.JoinText(want.Content)+string(want.StructuredContent), record.Text)
	}
}

func TestCallsOfOneReplyRunAtOnce(t *testing.T) {
	var all sync.WaitGroup
	all.Add(5)
	leave := []chan none{make(chan none), make(chan none), make(chan none), make(chan none), make(chan none)}
	f := setUp(t, with(agents.NewTool("meet", "", func(_ context.Context, p payment) (string, error) {
		all.Done()
		all.Wait()
		<-leave[p.Amount]
		return p.To, nil
	}, nil)))
	session := f.start()
	turn := f.begin(session, `call meet {"to":"a","amount":4}; meet {"to":"b","amount":3}; meet {"to":"c"}; meet {"to":"d","amount":1}; meet {"to":"e","amount":2}`)
	for i := range leave {
		close(leave[i])
		f.eventually("the call has its result", func() bool { return len(f.toolResults(session)) > i })
	}
	record := f.result(turn).Info()
	require.Equal(t, "saw: a | b | c | d | e", record.Text)
}

// Rules: O7, R3, X2, X4, D2.
func TestOtherToolErrorsFollowTheAgentsMode(t *testing.T) {
	for _, mode := range []agents.ToolErrorMode{"", agents.ShowToolErrors, agents.RaiseToolErrors} {
		t.Run(string(mode), func(t *testing.T) {
			var entered atomic.Int32
			f := setUp(t, func(f *fixture) { f.agent.ToolErrors = mode }, with(
				agents.NewTool("errs", "", func(context.Context, none) (string, error) {
					entered.Add(1)
					return "", errors.New("secret detail")
				}, nil),
				agents.NewTool("panics", "", func(context.Context, none) (string, error) {
					entered.Add(1)
					panic("secret detail")
				}, nil),
				returning("misfits", 1, nil, &agents.ToolOptions{OutputSchema: []byte(`{"type":"object","required":["secret detail"]}`)}),
			))
			session := f.start()
			for call, code := range map[string]agents.Code{"errs": "tool_raised", "panics": "tool_raised", "misfits": "tool_output_schema_mismatch"} {
				record := f.run(session, "call "+call)
				result := last(f.toolResults(session))
				require.Equal(t, call != "misfits", result.IsError, "a call that succeeded is no failure")
				require.Equal(t, call == "panics", result.Outcome == agents.OutcomeUnknown)
				switch call {
				case "errs":
					require.Equal(t, mode == agents.ShowToolErrors, text(result) != "The tool failed.")
				case "misfits":
					require.JSONEq(t, "1", string(result.StructuredContent))
					require.Contains(t, last(rig.Only[*agents.Notice](f.stored(session))).Message, "does not fit its schema")
				}
				if mode == agents.RaiseToolErrors {
					failure := rig.As[*agents.Failed](t, record).Error
					require.True(t, failure.Code == code && !failure.Retryable && strings.Contains(failure.Message, call), "%+v", failure)
				} else {
					require.Equal(t, "saw: "+text(result)+string(result.StructuredContent), rig.As[*agents.Completed](t, record).Text)
					require.Equal(t, mode == agents.ShowToolErrors && call != "misfits", strings.Contains(text(result), "secret detail"))
				}
			}
			require.EqualValues(t, 2, entered.Load())
		})
	}
}

// Rules: D2.
func TestRepeatableToolsAreRetriedWithTheSameKey(t *testing.T) {
	keys := make(chan string, 20)
	flaky := func(ctx context.Context, p payment) (string, error) {
		if keys <- agents.CallFrom(ctx).Key(); len(keys) < p.Amount {
			return "", errors.New("not yet")
		}
		return "at last", nil
	}
	f := setUp(t, with(
		agents.NewTool("read", "", flaky, &agents.ToolOptions{ReadOnly: true}),
		agents.NewTool("put", "", flaky, &agents.ToolOptions{Idempotent: true}),
	))
	session := f.start()
	require.Equal(t, "saw: at last", f.complete(session, `call read {"amount":2}`).Text)
	first := <-keys
	require.Equal(t, first, <-keys)

	require.Equal(t, "saw: The tool failed.", f.complete(session, `call put {"amount":99}`).Text)
	require.Len(t, keys, 3)
	require.NotEqual(t, first, <-keys)
}

// Rules: O10, D3.
func TestAToolPastItsTimeoutIsUnknown(t *testing.T) {
	calls := make(chan context.Context, 5)
	f := setUp(t, with(agents.NewTool("stuck", "", func(ctx context.Context, _ none) (string, error) {
		calls <- ctx
		<-ctx.Done()
		return "", ctx.Err()
	}, &agents.ToolOptions{Timeout: 200 * time.Millisecond, Idempotent: true})))
	session := f.start()
	require.Contains(t, f.complete(session, "call stuck").Text, "time limit of 200ms")
	require.Equal(t, []agents.Outcome{"unknown"}, outcomes(f.toolResults(session)))
	require.Len(t, calls, 1)

	_, tool := f.beginSlow(session)
	deadline, _ := tool.Deadline()
	require.WithinDuration(t, time.Now().Add(10*time.Minute), deadline, time.Minute)
}

// Rules: D2.
func TestASilentToolOutlastsTheHeartbeatTimeout(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.tuning.HeartbeatTimeout = 4 * time.Second })
	session := f.start()
	turn, _ := f.beginSlow(session)
	f.eventually("the server has heard from the tool after its timeout", func() bool {
		run, err := f.conn.Temporal().DescribeWorkflowExecution(f.ctx, signals.TurnWorkflowID(session.ID(), 1, 1), "")
		require.NoError(t, err)
		return slices.ContainsFunc(run.GetPendingActivities(), func(a *workflowpb.PendingActivityInfo) bool {
			return a.GetLastHeartbeatTime().AsTime().Sub(a.GetLastStartedTime().AsTime()) > f.tuning.HeartbeatTimeout+time.Second
		})
	})
	close(f.release)
	require.Equal(t, "saw: released", f.result(turn).Info().Text)
	require.Empty(t, f.inSlow)
}

func TestLargeBodiesPassThroughTheArchive(t *testing.T) {
	binary := &agents.ToolOutput{Content: []agents.Block{{Type: agents.BlockImage, MIMEType: "image/png", Data: bytes.Repeat([]byte{0, 255}, 800_000)}}}
	long := strings.Repeat("é", 5_000_000)
	f := setUp(t, inProcess, with(returning("binary", binary, nil, nil), returning("long", long, nil, nil)))
	session := f.start()
	record := f.complete(session, "call binary; long")
	require.Equal(t, 2, strings.Count(record.Text, "The result was cut here"))
	require.InDelta(t, 256<<10, len(record.Text), 1000)

	message := strings.Repeat("m", 5_000_000)
	require.True(t, f.complete(session, message).Text == "echo: "+message)
	entries := f.entries(f.newClient().Session(session.ID()))
	for _, result := range rig.Only[*agents.ToolResultEntry](entries) {
		whole := map[string]bool{"client.long": text(result) == long, "client.binary": bytes.Equal(binary.Content[0].Data, result.Content[0].Data)}
		require.True(t, whole[result.Name], result.Name)
	}
	for _, workflowID := range []string{"session/" + session.ID(), "turn/" + session.ID() + "/1", "turn/" + session.ID() + "/2"} {
		history, err := json.Marshal(f.history(workflowID))
		require.NoError(t, err)
		require.Less(t, len(history), 200_000)
	}
}
