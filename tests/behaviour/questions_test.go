package behaviour_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const askColour = `call agents.ask_user {"question": "Which colour?", "choices": ["red", "blue"]}`

func TestAQuestionFromAnyDepthReachesTheInboxAndTakesOneAnswer(t *testing.T) {
	f := setUp(t, having(agents.BuiltinAskUser), delegating)
	for _, ask := range []string{askColour, rig.Spawn("helper", rig.Spawn("helper", askColour))} {
		session := f.start()
		turn, blocked := f.block(session, ask)
		question := blocked.Callbacks[0]
		require.Equal(t, agents.CallbackQuestion, question.Kind)
		require.Equal(t, "Which colour?", question.Question)
		require.Equal(t, []string{"red", "blue"}, question.Choices)
		f.eventually("it is in the inbox", func() bool {
			listed := rig.Collect(t, f.client.ListCallbacks(f.ctx, &starter.ListOptions{Agent: f.agent.Name}))
			return len(listed) == 1 && listed[0].ID == question.ID && listed[0].Question == question.Question
		})
		for _, unfit := range []agents.Answer{agents.Allow(), agents.Reply(" ")} {
			_, err := turn.Answer(f.ctx, question.ID, unfit, nil)
			require.Error(t, err)
		}

		require.Equal(t, starter.Answered, f.answer(turn, question, agents.Reply("green, please")).Status)
		require.Regexp(t, `^(saw: )+green, please$`, f.end(turn).Info().Text)
		require.NotEqual(t, starter.Answered, f.answer(turn, question, agents.Reply("red")).Status)
	}
}

func TestAQuestionOutlastsAMessageAndNotItsDeadline(t *testing.T) {
	f := setUp(t, having(agents.BuiltinAskUser))
	turn, blocked := f.block(f.start(), askColour)
	require.NoError(t, turn.Steer(f.ctx, agents.Text("take your time"), nil))
	require.Equal(t, starter.Answered, f.answer(turn, blocked.Callbacks[0], agents.Reply("red")).Status)

	f.redeploy(func(f *fixture) { f.agent.Approvals.Timeout = time.Second })
	require.Contains(t, f.end(f.begin(f.start(), askColour)).Info().Text, "in time")
}

func TestAHandlerAnswersQuestions(t *testing.T) {
	f := setUp(t, having(agents.BuiltinAskUser))
	record, err := f.start().Run(f.ctx, agents.Text(askColour), &starter.RunOptions{Handlers: starter.Handlers{agents.CallbackQuestion: always(agents.Reply("blue"))}})
	require.NoError(t, err)
	require.Equal(t, "saw: blue", record.Info().Text)
}
