package operations_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	sdkpb "go.temporal.io/api/sdk/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func query[T any](d *desk, workflowID, name string, args ...any) (answer T) {
	d.Helper()
	value, err := d.Temporal().QueryWorkflow(d.ctx, workflowID, "", name, args...)
	require.NoError(d, err)
	require.NoError(d, value.Get(&answer))
	return answer
}

func sessionOf(turn *starter.Turn) string { return signals.SessionWorkflowID(turn.Session().ID()) }

// details waits until a workflow's page has a text, and returns the page.
func (d *desk) details(workflowID, wanted string) (page string) {
	d.Helper()
	for began := time.Now(); !strings.Contains(page, wanted); time.Sleep(50 * time.Millisecond) {
		require.Less(d, time.Since(began), patience, "%s never had %q:\n%s", workflowID, wanted, page)
		page = query[*sdkpb.WorkflowMetadata](d, workflowID, "__temporal_workflow_metadata").GetCurrentDetails()
	}
	return page
}

func (d *desk) signal(workflowID, name, payload string) {
	require.NoError(d, d.Temporal().SignalWorkflow(d.ctx, workflowID, "", name, json.RawMessage(payload)))
}

func texts(conversation signals.Conversation) (all []string) {
	for _, line := range conversation.Lines {
		all = append(all, line.Text)
	}
	return all
}

func TestQueriesReadWhatAHistoryHasOnlyAsAHash(t *testing.T) {
	t.Parallel()
	d, long := newDesk(t).host(), strings.Repeat("words ", 500)
	turn := d.begin("long", long)
	ended[*agents.Completed](d, turn)
	for _, message := range []string{"two", "three", "four", "five"} {
		_, err := turn.Session().Run(d.ctx, agents.Text(message), nil)
		require.NoError(t, err)
	}
	recent := query[signals.Conversation](d, sessionOf(turn), signals.ConversationQuery)
	assert.Equal(t, []string{"three", "echo: three", "four", "echo: four", "five", "echo: five"}, texts(recent))
	assert.Contains(t, recent.Earlier, "such as 2")
	first := []string{long, "echo: " + long}
	assert.Equal(t, first, texts(query[signals.Conversation](d, sessionOf(turn), signals.ConversationQuery, 1)))
	assert.Equal(t, first, texts(query[signals.Conversation](d, workflowOf(turn), signals.ConversationQuery)))

	fork, err := turn.Session().Fork(d.ctx, "turn-1", nil)
	require.NoError(t, err)
	assert.Equal(t, first, texts(query[signals.Conversation](d, signals.SessionWorkflowID(fork.ID()), signals.ConversationQuery)))

	payee := strings.Repeat("x", 9000) + " Müller & Söhne"
	large := d.block("large", `call pay {"to":"`+payee+`","amount":1}`)
	require.NotContains(t, d.details(sessionOf(large), "too long to show"), `"decision"`, "no answer is offered for what cannot be read")
	call := query[signals.Call](d, sessionOf(large), signals.CallQuery, "approval-1-1-1")
	assert.JSONEq(t, `{"to":"`+payee+`","amount":1}`, string(call.Arguments))
	call.Answers[0].By = "treasurer"
	require.NoError(t, d.Temporal().SignalWorkflow(d.ctx, sessionOf(large), "", signals.AnswerSignal, call.Answers[0]))
	ended[*agents.Completed](d, large)
	call = query[signals.Call](d, workflowOf(large), signals.CallQuery, "call-1-1-1")
	assert.True(t, call.Outcome == agents.OutcomeRan && call.Result == "paid "+payee)
}

func TestDetailsSayWhatBecameOfEachRequest(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.agent.Approvals.Approvers = nil
	turn := d.host().block("asked", `call pay {"to":"Müller & Söhne","amount":1}`)
	page := d.details(sessionOf(turn), `"to": "Müller & Söhne"`)
	sample := regexp.MustCompile(`\{"callback_id.*\}`).FindString(page)
	d.signal(sessionOf(turn), signals.AnswerSignal, sample)
	d.details(sessionOf(turn), "put your own name in place of")
	d.details(workflowOf(turn), "put your own name in place of")
	d.signal(sessionOf(turn), signals.AnswerSignal, `{"callback_id":"approval-9-9-9","decision":"allow"}`)
	d.details(sessionOf(turn), "REFUSED, about approval-9-9-9")
	require.Zero(t, d.paid.Load())

	d.signal(workflowOf(turn), signals.AnswerSignal, strings.Replace(sample, signals.Placeholder, "treasurer", 1))
	ended[*agents.Completed](d, turn)
	d.details(sessionOf(turn), `approval-1-1-1 was answered by "treasurer"`)
	for range 2 {
		d.signal(sessionOf(turn), signals.MessageSignal, `{"text":"fail","key":"k"}`)
	}
	d.details(sessionOf(turn), "A message was repeated, and changed nothing: turn 2 had taken it.")
	await[*agents.TurnEnded](d, turn.Session(), 2)
	d.details("turn/"+turn.Session().ID()+"/2", "**The turn failed** with `completion_rejected`")
}

func TestWhatWentWrongDoesNotLookWell(t *testing.T) {
	t.Parallel()
	d := newDesk(t).host()
	doubted := d.begin("doubted", "call refund")
	ended[*agents.Completed](d, doubted)
	var failures []string
	for events := d.Temporal().GetWorkflowHistory(d.ctx, workflowOf(doubted), "", false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		require.NoError(t, err)
		if failed := event.GetActivityTaskFailedEventAttributes(); failed != nil {
			failures = append(failures, failed.GetFailure().GetApplicationFailureInfo().GetType())
		}
	}
	assert.Equal(t, []string{"OutcomeUnknown"}, failures)

	for name, victim := range map[string]func(*starter.Turn) string{"turn": workflowOf, "session": sessionOf} {
		turn := d.block("terminated-"+name, payMessage)
		require.NoError(t, d.Temporal().TerminateWorkflow(d.ctx, victim(turn), "", "stuck"))
		ended[*agents.Interrupted](d, turn)
		assert.Contains(t, string(query[signals.Record](d, victim(turn), signals.RecordQuery).Record), `"type":"interrupted"`, name)
	}
}

// Rules: D8.
func TestAStrayKeyIsRefusedByTheCodecNamedByDoctorAndCanBeGotPast(t *testing.T) {
	t.Parallel()
	own, err := serve(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(own.Kill)
	key, stray := encryption.NewKey(), encryption.NewKey()
	parse := func(text string) *encryption.Keys {
		keys, err := encryption.ParseKeys(text)
		require.NoError(t, err)
		return keys
	}
	d := newDesk(t)
	d.options.DataDir, d.options.Keys = own.data, parse(key)
	turn := d.host().begin("frozen", "hello")
	ended[*agents.Completed](d, turn)

	for keys, works := range map[string]bool{key: true, stray: false, stray + "," + key: false} {
		endpoint := httptest.NewServer(parse(keys).CodecHandler(encryption.CodecOptions{Archive: d.WorkerOptions().Archive, Authorize: func(*http.Request) bool { return true }}))
		t.Cleanup(endpoint.Close)
		_, err := converter.NewRemotePayloadCodec(converter.RemotePayloadCodecOptions{Endpoint: endpoint.URL}).Encode([]*commonpb.Payload{{Data: []byte("{}")}})
		if works {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "no worker or client of this deployment has used its key")
		}
	}

	around, err := client.DialContext(d.ctx, parse(stray).ClientOptions(client.Options{HostPort: own.address}))
	require.NoError(t, err)
	defer around.Close()
	require.NoError(t, around.SignalWorkflow(d.ctx, sessionOf(turn), "", signals.MessageSignal, signals.Message{Text: "stray"}))
	binary, err := rig.Binary()
	require.NoError(t, err)
	var report []byte
	for began := time.Now(); !strings.Contains(string(report), "is held up, since"); time.Sleep(200 * time.Millisecond) {
		require.Less(t, time.Since(began), patience, "%s", report)
		doctor := exec.CommandContext(d.ctx, binary, "doctor", "--data", own.data)
		doctor.Env = rig.Environ("PERDURE_KEYS=" + key)
		report, _ = doctor.CombinedOutput() // it is meant to fail
	}
	assert.Regexp(t, `(?s)session/frozen.*encrypted with key \w+.*Add that key`, string(report))

	fork, err := turn.Session().Fork(d.ctx, "", nil)
	require.NoError(t, err)
	record, err := fork.Run(d.ctx, agents.Text("again"), nil)
	require.NoError(t, err)
	assert.Equal(t, "echo: again", record.Info().Text)

	d.Close()
	d.options.Keys = parse(key + "," + stray)
	assert.Equal(t, "echo: stray", await[*agents.TurnEnded](d.host(), d.Client().Session(turn.Session().ID()), 2).State.Info().Text)
}
