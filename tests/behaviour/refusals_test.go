package behaviour_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func mentions(req *agents.ModelRequest, word string) bool {
	return slices.ContainsFunc(req.Messages, func(m agents.ModelMessage) bool {
		return strings.Contains(fmt.Sprintf("%s %s", agents.JoinText(m.Content), m.ToolCalls), word)
	})
}

// filtering has the provider refuse any request with the word FLAGGED in it, while on holds.
func filtering(on func() bool) func(*fixture) {
	return scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		if on() && mentions(req, "FLAGGED") {
			return agentstest.Reply{Status: 400, ErrorCode: "content_filter"}
		} else if rig.WantsSummary(req) {
			return agentstest.Say("<summary>Much was said.</summary>")
		}
		return rig.Puppet(ctx, req)
	})
}

// Rules: D4, X2.
func TestWhateverAProviderRefusesTheNextHarmlessTurnCompletes(t *testing.T) {
	for name, poison := range map[string]func(f *fixture, strict *atomic.Bool) *starter.Session{
		"a message": func(f *fixture, strict *atomic.Bool) *starter.Session {
			strict.Store(true)
			session := f.start()
			f.complete(session, "kept")
			require.Equal(f, agents.CodeCompletionRejected, rig.As[*agents.Failed](f, f.run(session, "FLAGGED")).Error.Code)
			return session
		},
		"a call that was taken at the time": func(f *fixture, _ *atomic.Bool) *starter.Session {
			session := f.start()
			for _, message := range []string{"kept", `call pay {"to":"FLAGGED"}`, "later"} {
				f.complete(session, message)
			}
			return session
		},
		"an import": func(f *fixture, _ *atomic.Bool) *starter.Session {
			return f.startWith(&starter.SessionOptions{History: []agents.Entry{
				&agents.MessageEntry{Role: agents.RoleUser, Text: "kept"}, &agents.MessageEntry{Role: agents.RoleAssistant, Text: "FLAGGED"},
			}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			var strict atomic.Bool
			f := setUp(t, filtering(strict.Load))
			session := poison(f, &strict)
			strict.Store(true)
			before := f.entries(session)
			require.Equal(t, "echo: harmless", f.complete(session, "harmless").Text)
			require.Equal(t, before, f.entries(session)[:len(before)])
			require.Contains(t, last(rig.Only[*agents.Notice](f.stored(session))).Message, "The history is whole")

			f.worker.Close()
			f.startWorker()
			asked := len(f.server.Requests())
			f.complete(session, "again")
			require.Len(t, f.server.Requests(), asked+1, "the repair is made once")
			require.Equal(t, "user: kept", f.lastRequest()[0])
		})
	}
}

// Rules: D4, D3.
func TestAResultThatIsRefusedDoesNotFailItsTurnOrHideThatTheToolRan(t *testing.T) {
	f := setUp(t, filtering(func() bool { return true }), with(returning("lookup", "FLAGGED", nil, nil)))
	session := f.start()
	require.Equal(t, "saw: paid | [The call succeeded, and must not be repeated. Its result cannot be shown.]", f.complete(session, "call pay; lookup").Text)
	require.Contains(t, []string{text(f.toolResults(session)[0]), text(f.toolResults(session)[1])}, "FLAGGED")
}

// Rules: D4, X4.
func TestARefusedSettingCutsNothing(t *testing.T) {
	fault := down(agentstest.Reply{Status: 400, ErrorMessage: "reasoning_effort is not supported"})
	f := setUp(t, failing(fault, 1))
	session, long := f.start(), strings.Repeat("é", 5000)
	for _, message := range []string{long, "again"} {
		require.Contains(t, rig.As[*agents.Failed](t, f.run(session, message)).Error.Message, "reasoning_effort")
	}
	fault.Store(nil)
	f.complete(session, "now")
	require.Equal(t, []string{"user: " + long, "user: again", "user: now"}, f.lastRequest())
}

// Rules: G13.
func TestAnOverflowCompactsAndGoesOnWhereTheWindowIsUnknown(t *testing.T) {
	f := setUp(t, scripted(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
		switch {
		case len(fmt.Sprint(req.Messages)) > 12_000:
			return agentstest.Reply{Status: 400, ErrorCode: "context_length_exceeded"}
		case mentions(req, "FLAGGED"):
			return agentstest.Reply{Status: 400, ErrorCode: "content_filter"}
		case rig.WantsSummary(req):
			return agentstest.Say("<summary>Much was said.</summary>")
		}
		return rig.Puppet(ctx, req)
	}))
	history := []agents.Entry{&agents.MessageEntry{Role: agents.RoleUser, Text: "FLAGGED"}}
	for range 40 {
		history = append(history, &agents.MessageEntry{Role: agents.RoleUser, Text: strings.Repeat("word ", 200)}, &agents.MessageEntry{Role: agents.RoleAssistant, Text: "Noted."})
	}
	session := f.startWith(&starter.SessionOptions{History: history})
	require.Equal(t, "echo: hello", f.complete(session, "hello").Text)
	require.NotEmpty(t, rig.Only[*agents.CheckpointEntry](f.entries(session)))
	require.Contains(t, f.lastRequest()[0], "Much was said.")

	checkpoints := len(rig.Only[*agents.CheckpointEntry](f.entries(session)))
	require.Equal(t, agents.CodeCompletionContextTooLarge, rig.As[*agents.Failed](t, f.run(session, strings.Repeat("x", 20_000))).Error.Code)
	require.Len(t, rig.Only[*agents.CheckpointEntry](f.entries(session)), checkpoints, "the conversation is not summarized away for a message that can never fit")
}

// Rules: H4, O6.
func TestAllThatAFailedToolReturnedIsKeptAndShown(t *testing.T) {
	more := &agents.ToolOutput{StructuredContent: []byte(`{"declined":"51"}`), Content: []agents.Block{{Type: agents.BlockResourceLink, URI: "bank://51"}}}
	f := setUp(t, hostedHere("its tool's error has more than text"), with(returning("charge", "", &agents.ToolError{Message: "Declined.", Output: more}, nil)))
	session := f.start()
	require.Contains(t, f.complete(session, "call charge").Text, `{"declined":"51"}`)
	for _, s := range []*starter.Session{session, f.forkOf(session)} {
		result := f.toolResults(s)[0]
		require.True(t, result.IsError)
		require.Equal(t, agents.ToolOutput{Content: append(agents.Text("Declined.").Content, more.Content...), StructuredContent: more.StructuredContent}, result.ToolOutput)
	}
}

// Rules: T19, X4.
func TestAModelInARutIsWarnedAndThenStopped(t *testing.T) {
	f := setUp(t, laborious, scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		if mentions(req, "heedful") && mentions(req, "20 times in a row") {
			return agentstest.Say("I give up.")
		}
		return agentstest.CallTool("client.pay", "{}")
	}))
	require.Equal(t, agents.CodeRepeatedToolCall, rig.As[*agents.Failed](t, f.run(f.start(), "deaf")).Error.Code)
	require.EqualValues(t, 23, f.paid.Swap(0))
	require.Equal(t, "I give up.", f.complete(f.start(), "heedful").Text)
	require.EqualValues(t, 20, f.paid.Load())
}

// Rules: R9, T19.
func TestAnEmptyReplyAfterAToolIsAskedForAgainAndThenFlagged(t *testing.T) {
	var silences atomic.Int32
	f := setUp(t, scripted(func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
		if len(req.Messages) == 1 {
			reply := agentstest.CallTool("client.pay", "{}")
			reply.Text = "Let me look."
			return reply
		} else if silences.Add(-1) >= 0 {
			return agentstest.Say(" \n")
		}
		return agentstest.Say("It ships today.")
	}))
	silences.Store(2)
	record := f.complete(f.start(), "When?")
	require.True(t, record.Text == "It ships today." && record.StopReason == "", "%+v", record)
	silences.Store(3)
	record = f.complete(f.start(), "When?")
	require.True(t, record.Text == "" && record.StopReason == agents.StopEmptyReply, "%+v", record)
}
