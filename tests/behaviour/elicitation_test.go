package behaviour_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const bookingForm = `{"type":"object","required":["seats"],"properties":{"seats":{"type":"integer","minimum":1},"window":{"type":"boolean","default":false}}}`

// A railway is an MCP server on the official SDK, whose tool book asks for a form. With sessions
// it speaks the protocol of 2025, and so asks in the middle of the call. Without, it stops to ask.
type railway struct{ booked atomic.Int32 }

func (r *railway) serves(withSessions bool, opts *mcptools.Options) func(*fixture) {
	return func(f *fixture) {
		server := mcp.NewServer(&mcp.Implementation{Name: "rail"}, nil)
		server.AddTool(&mcp.Tool{Name: "book", InputSchema: json.RawMessage(`{"type":"object"}`)}, r.book)
		web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: !withSessions}))
		f.Cleanup(web.Close)
		f.agent.Tools, f.agent.ToolSources, f.whyHere = nil, []agents.ToolSource{mcptools.HTTP("rail", web.URL, opts)}, "its server is in this process"
	}
}

func (r *railway) book(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	given, answered := req.Params.InputResponses["form"].(*mcp.ElicitResult)
	if !answered {
		return &mcp.CallToolResult{RequestState: "quote-7", InputRequests: mcp.InputRequestMap{
			"form": &mcp.ElicitParams{Message: "Book " + string(req.Params.Arguments) + "?", RequestedSchema: json.RawMessage(bookingForm)},
		}}, nil
	} else if given.Action == "accept" {
		r.booked.Add(1)
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(given.Action, " ", req.Params.RequestState, " ", given.Content)}}}, nil
}

// replies answers a turn's questions in order, and returns them with the turn's end.
func (f *fixture) replies(turn *starter.Turn, texts ...string) (asked []agents.Callback, _ agents.Record) {
	f.Helper()
	record := f.resultWith(turn, &starter.ResultOptions{Handlers: starter.Handlers{agents.CallbackQuestion: func(_ context.Context, c agents.Callback) (agents.Answer, error) {
		asked = append(asked, c)
		return agents.Reply(texts[len(asked)-1]), nil
	}}})
	return asked, record
}

func TestAnElicitationIsAskedFieldByField(t *testing.T) {
	for name, withSessions := range map[string]bool{"in the middle of a call": true, "between two requests": false} {
		t.Run(name, func(t *testing.T) {
			var r railway
			f := setUp(t, r.serves(withSessions, nil))
			// Both wait on one connection, and each must get its own question.
			lyon, toLyon := f.block(f.start(), `call rail.book {"to":"Lyon"}`)
			rome, toRome := f.block(f.start(), `call rail.book {"to":"Rome"}`)
			require.Equal(t, "rail.book asks: Book {\"to\":\"Lyon\"}?\n\nseats", toLyon.Callbacks[0].Question)
			require.Contains(t, toRome.Callbacks[0].Question, "Rome")

			asked, record := f.replies(lyon, "none", "2", "yes")
			require.Contains(t, asked[1].Question, "did not fit")
			require.Equal(t, []string{"Yes", "No", "[default]", "[decline]"}, asked[2].Choices)
			require.Equal(t, "saw: accept quote-7 map[seats:2 window:true]", record.Info().Text)
			_, record = f.replies(rome, "[decline]")
			require.Equal(t, "saw: decline quote-7 map[]", record.Info().Text)
			require.EqualValues(t, 1, r.booked.Load())
		})
	}
}

func TestAnElicitationOutlastsItsWorkerAndSpendsNoSecondApproval(t *testing.T) {
	var r railway
	f := setUp(t, r.serves(false, &mcptools.Options{CallTimeout: patience}), asking)
	session := f.start()
	turn, blocked := f.block(session, "call rail.book {}")
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	f.answer(turn, rig.As[*agents.Blocked](t, f.result(turn)).Callbacks[0], agents.Reply("3"))
	rig.As[*agents.Blocked](t, f.result(turn))
	f.worker.Close()
	f.startWorker()
	_, record := f.replies(turn, "[default]")
	require.Equal(t, "saw: accept quote-7 map[seats:3 window:false]", record.Info().Text)

	turn, blocked = f.block(session, "call rail.book {}")
	f.answer(turn, blocked.Callbacks[0], agents.Allow())
	rig.As[*agents.Blocked](t, f.result(turn))
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	require.Equal(t, agents.OutcomeNotRun, last(f.toolResults(session)).Outcome)
}

func TestAQuestionInTheMiddleOfACallEndsWithIt(t *testing.T) {
	var r railway
	f := setUp(t, r.serves(true, &mcptools.Options{CallTimeout: 20 * time.Second}))
	session := f.start()
	turn, blocked := f.block(session, "call rail.book {}")
	require.WithinRange(t, blocked.Callbacks[0].Deadline, blocked.Callbacks[0].OpenedAt, blocked.Callbacks[0].OpenedAt.Add(18*time.Second))
	require.NoError(t, turn.Interrupt(f.ctx, nil))
	state, err := session.Callback(f.ctx, blocked.Callbacks[0].ID)
	require.NoError(t, err)
	require.NotEmpty(t, state.Resolution)
	require.Zero(t, r.booked.Load())
}

func TestAPrivateToolAsksNothing(t *testing.T) {
	var r railway
	f := setUp(t, r.serves(true, &mcptools.Options{Tools: map[string]mcptools.ToolOptions{"book": {Private: true}}}))
	require.Contains(t, f.complete(f.start(), "call rail.book {}").Text, "cancel")
}
