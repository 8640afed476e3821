package behaviour_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const window = 4000

// A narrowModel refuses a request past its window, and writes what summary says when it is asked for one.
type narrowModel struct {
	summary            atomic.Pointer[agentstest.Reply]
	summaries, refused atomic.Int32
}

func (m *narrowModel) install(f *fixture) {
	f.agent.AutoCompactThreshold = window * 3 / 4
	f.agent.Tools = append(f.agent.Tools, agents.NewTool("dump", "", func(_ context.Context, p payment) (string, error) { return strings.Repeat("data", p.Amount), nil }, nil))
	f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		size := len(req.Instructions)
		for _, message := range req.Messages {
			size += len(agents.JoinText(message.Content))
		}
		switch {
		case size > 4*window:
			m.refused.Add(1)
			return agentstest.Reply{Status: http.StatusBadRequest, ErrorCode: "context_length_exceeded"}
		case !rig.WantsSummary(req) && last(req.Messages).Role == agents.RoleTool:
			return agentstest.Say("done")
		case !rig.WantsSummary(req):
			return agentstest.Reply{Text: "ok", ToolCalls: rig.Puppet(ctx, req).ToolCalls}
		case m.summary.Load() != nil:
			return *m.summary.Load()
		}
		return agentstest.Reply{Text: fmt.Sprintf("<summary>gist %d</summary>", m.summaries.Add(1)), Usage: agents.Usage{Input: 5}}
	}
}

// Rules: G13, D4, D10, D11, H1.
func TestCompactionInMidTurnKeepsWholePairsAndOutlastsARestart(t *testing.T) {
	var model narrowModel
	f := setUp(t, model.install, rollingOver)
	session := f.start()
	f.complete(session, `call dump {"amount":1100}; dump {"amount":1100}`)
	record := f.complete(session, `call dump {"amount":500}; dump {"amount":500}`)
	require.Equal(t, "done", record.Text)
	require.Equal(t, int(5*model.summaries.Load()), record.Usage.Input)
	gist := fmt.Sprint("gist ", model.summaries.Load())

	f.worker.Close()
	f.startWorker()
	f.complete(session, "and now?")
	sent := last(f.server.Requests()).Messages
	require.Contains(t, agents.JoinText(sent[0].Content), gist)
	require.Equal(t, []int{6, 2}, []int{len(sent), len(sent[1].ToolCalls)})

	entries := f.entries(session)
	require.Len(t, f.toolResults(session), 4)
	checkpoint := rig.Only[*agents.CheckpointEntry](entries)
	require.Len(t, checkpoint, 1)
	require.Equal(t, []string{"compaction", gist, "turn-2"}, []string{checkpoint[0].Kind, checkpoint[0].Summary, checkpoint[0].TurnID})

	fork, err := session.Fork(f.ctx, "", nil)
	require.NoError(t, err)
	require.Equal(t, f.anonymous(entries), f.anonymous(f.entries(fork)))
	require.Equal(t, "ok", f.complete(fork, "go on").Text)
	require.Zero(t, model.refused.Load())
}

// Rules: G13, X4, X2.
func TestEachSummaryRequestFitsAndAFailedOneChangesNothing(t *testing.T) {
	var model narrowModel
	f := setUp(t, model.install)
	thrice := "call " + strings.TrimSuffix(strings.Repeat(fmt.Sprintf(`dump {"amount":%d}; `, window/2), 6), "; ")
	var session *starter.Session
	for _, c := range []struct {
		summary agentstest.Reply
		code    agents.Code
	}{
		{agentstest.Say("no tags"), agents.CodeInvalidCompactionSummary},
		{agentstest.Say("<summary> </summary>"), agents.CodeInvalidCompactionSummary},
		{agentstest.Reply{Text: "<summary>a</summary>", Truncated: true}, agents.CodeInvalidCompactionSummary},
		{agentstest.Reply{Text: "<summary>a</summary>", ToolCalls: agentstest.CallTool("client.pay", "{}").ToolCalls}, agents.CodeInvalidCompactionSummary},
		{agentstest.Say("<summary>" + strings.Repeat("long", window) + "</summary>"), agents.CodeCompactionRequestTooLarge},
	} {
		model.summary.Store(&c.summary)
		session = f.start()
		failure := rig.As[*agents.Failed](t, f.run(session, thrice)).Error
		require.Equal(t, c.code, failure.Code)
		require.False(t, failure.Retryable)
		require.Empty(t, rig.Only[*agents.CheckpointEntry](f.entries(session)))
	}

	model.summary.Store(nil)
	require.Equal(t, "ok", f.complete(session, "again").Text)
	require.Greater(t, model.summaries.Load(), int32(1))
	require.Len(t, text(f.toolResults(session)[5]), 2*window)

	require.Equal(t, agents.CodeCompactionReplacementTooLarge, rig.As[*agents.Failed](t, f.run(session, strings.Repeat("long", window))).Error.Code)
	require.Equal(t, "ok", f.complete(session, "shorter").Text)
	require.Zero(t, model.refused.Load())
}

// described is a model that says how large its window is. That of its model "half" is half of it.
type described struct {
	agents.Model
	window int
}

func (d described) Describe(name string) agents.ModelInfo {
	if name == "half" {
		d.window /= 2
	}
	return agents.ModelInfo{ContextWindow: d.window}
}

// Rules: G13, G14.
func TestTheThresholdComesFromTheWindowAndMustFitTheAgent(t *testing.T) {
	var model narrowModel
	f := setUp(t, model.install, hostedHere("its model describes itself"), func(f *fixture) {
		f.agent.Model, f.agent.AutoCompactThreshold = described{f.agent.Model, window}, 0
	})
	f.complete(f.start(), `call dump {"amount":2700}`)
	require.Zero(t, model.summaries.Load())
	f.complete(f.start(), `call dump {"amount":3100}`)
	require.NotZero(t, model.summaries.Load())

	_, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Instructions: strings.Repeat("long", 2700)})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
	require.ErrorContains(t, err, "threshold of 3000 tokens is too small")
	_, err = f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Instructions: strings.Repeat("long", 2700), Model: "half"})
	require.ErrorContains(t, err, "threshold of 1500 tokens is too small")
}

// Rules: G13, X2.
func TestAModelThatCannotSummarizeDoesNotFailEveryTurn(t *testing.T) {
	for name, summary := range map[string]agentstest.Reply{
		"it writes no tags": agentstest.Say("no tags"), "its provider refuses": {Status: http.StatusBadRequest, ErrorCode: "context_length_exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			var model narrowModel
			f := setUp(t, model.install)
			model.summary.Store(&summary)
			session := f.start()
			f.run(session, fmt.Sprintf(`call dump {"amount":%d}`, window*4/5))
			require.Equal(t, "ok", f.complete(session, "again").Text)
			require.Contains(t, last(rig.Only[*agents.Notice](f.stored(session))).Message, "could not be compacted")
		})
	}
}
