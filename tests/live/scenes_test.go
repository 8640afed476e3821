package live_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// Each asserts on the protocol, and not on the model's wit.
var scenes = []struct {
	name string
	play func(*scene)
}{
	{"streaming", streaming}, {"interrupt", interrupt}, {"approval", approval}, {"output", output}, {"overflow", overflow}, {"killed", killed},
}

const (
	story = "Write a story of one paragraph about a lighthouse keeper."
	brief = "What is the capital of France?"
)

// A listener keeps the live text of the latest reply, and calls a function at its first piece.
type listener struct {
	text, entryID   string
	pieces, retries int
	first           sync.Once
}

func (l *listener) hearing(first func()) *starter.RunOptions {
	return &starter.RunOptions{OnEvent: func(event agents.Event) error {
		if delta, ok := event.(*agents.TextDelta); ok {
			if delta.Reset && l.pieces > 0 {
				l.retries++
			}
			if delta.Reset || delta.EntryID != l.entryID {
				l.text, l.entryID = "", delta.EntryID
			}
			l.text, l.pieces = l.text+delta.Text, l.pieces+1
			l.first.Do(first)
		}
		return nil
	}}
}

func streaming(s *scene) {
	var heard listener
	session := s.host()
	first := s.complete(session, story, heard.hearing(func() {}))
	require.Greater(s, heard.pieces, 1)
	require.True(s, strings.HasPrefix(first.Text, heard.text) || strings.HasSuffix(first.Text, heard.text), "the live text is not the reply's")
	require.Positive(s, first.Usage.Input)
	require.Positive(s, first.Usage.Output)
	// However much of the history the server has cached, all of it is counted.
	require.Greater(s, s.complete(session, brief, nil).Usage.Input, len(first.Text)/8)
}

func interrupt(s *scene) {
	var heard listener
	session := s.host()
	stopped := rig.As[*agents.Interrupted](s, s.run(session, story, heard.hearing(func() {
		require.NoError(s, session.Turn("turn-1").Interrupt(s.ctx, &starter.InterruptOptions{NoWait: true}))
	})))
	require.NotEmpty(s, stopped.Text)
	require.NotEmpty(s, s.complete(session, brief, nil).Text, "the model must take a history that has half a reply")
}

func approval(s *scene) {
	type payment struct {
		Urgent bool `json:"urgent"`
	}
	var paid atomic.Int32
	s.agent.PermissionMode, s.agent.MaxIterations, s.agent.MaxOutputTokens = agents.PermissionAsk, 2, 5*s.agent.MaxOutputTokens
	s.agent.Tools = []agents.Tool{agents.NewTool("pay_rent", "Pay the rent.", func(context.Context, payment) (string, error) {
		paid.Add(1)
		return "The rent is paid.", nil
	}, nil)}
	session := s.host()
	blocked := rig.As[*agents.Blocked](s, s.run(session, "Call the tool to pay the rent. It is urgent.", nil))
	require.Equal(s, "client.pay_rent", blocked.Callbacks[0].Tool.ID)
	require.Zero(s, paid.Load())
	record, err := session.Turn(blocked.TurnID).Result(s.ctx, &starter.ResultOptions{Handlers: starter.Handlers{
		agents.CallbackApproval: func(_ context.Context, c agents.Callback) (agents.Answer, error) {
			if c.ID != blocked.Callbacks[0].ID {
				return agents.Deny("It is paid."), nil
			}
			return agents.Allow(), nil
		},
	}})
	require.NoError(s, err)
	require.Equal(s, agents.OutcomeRan, rig.As[*agents.Completed](s, record).ToolCalls[0].Outcome)
	require.EqualValues(s, 1, paid.Load())
}

func output(s *scene) {
	type verdict struct {
		InEurope bool `json:"in_europe"`
	}
	s.agent.OutputType, s.agent.MaxOutputTokens, s.agent.MaxIterations = agents.OutputTypeOf[verdict](), 2*s.agent.MaxOutputTokens, 1
	record := s.complete(s.host(), "Is Paris in Europe?", nil)
	_, err := agents.OutputAs[verdict](record)
	// llama.cpp holds a model to a schema only in Chat Completions. What it writes instead must be known for invalid.
	if s.server != nil && s.name != "llama.cpp/chat" && err != nil {
		require.Empty(s, record.Output)
		return
	}
	require.NoError(s, err)
}

// overflow sends a message that is too large, which a provider does not bill. It then fills the local server's context, until its refusal leads to a compaction.
func overflow(s *scene) {
	session, window := s.host(), max(localWindow, agents.DescribeModel(s.model, "").ContextWindow)
	failed := rig.As[*agents.Failed](s, s.run(session, strings.Repeat("1 ", window*3/2), nil))
	require.Equal(s, agents.CodeCompletionContextTooLarge, failed.Error.Code)
	s.complete(session, brief, nil)
	if s.server == nil {
		return
	}
	isCompaction := func(attempt *agents.Attempt) bool { return attempt.Purpose == agents.PurposeCompaction }
	for turns := 0; !slices.ContainsFunc(rig.Collect(s, session.Attempts(s.ctx)), isCompaction); turns++ {
		require.Less(s, turns, 4, "the context has long been full")
		// Whether so small a model writes a summary as it is asked to is a matter of its wit.
		if failed, ok := s.run(session, strings.Repeat("The tide comes in. ", localWindow/16)+brief, nil).(*agents.Failed); ok {
			require.Equal(s, agents.CodeInvalidCompactionSummary, failed.Error.Code)
		}
	}
}

func killed(s *scene) {
	if s.server == nil {
		s.Skip("only the local server can be killed")
	}
	var heard listener
	session := s.host()
	record := s.complete(session, story, heard.hearing(func() {
		s.server.Kill()
		s.server.start(s.T)
	}))
	require.Positive(s, heard.retries)
	require.NotEmpty(s, record.Text)
	for _, said := range rig.Only[*agents.MessageEntry](rig.Collect(s, session.Entries(s.ctx, nil))) {
		require.False(s, said.Incomplete && len(said.Text) < 40, "the cut reply was kept: %q", said.Text)
	}
}
