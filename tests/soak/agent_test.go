package soak_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/tests/soak/check"
)

// newAgent has four tools: pay runs at most once and needs an approval, mail and
// the MCP server's wire run at most once, and put is idempotent. Its subagent inherits them all.
func newAgent(modelURL, bankURL string, book ledger) *agents.Agent {
	return &agents.Agent{
		Model:                chat.New("scripted", &chat.Options{BaseURL: modelURL}),
		AutoCompactThreshold: 1750,
		Tools: []agents.Tool{
			newTool("pay", book, check.Effect{AtMostOnce: true, NeedsApproval: true}),
			newTool("mail", book, check.Effect{AtMostOnce: true}),
			newTool("put", book, check.Effect{}),
		},
		ToolSources:  []agents.ToolSource{mcptools.HTTP("bank", bankURL, nil)},
		BuiltinTools: []agents.BuiltinTool{agents.BuiltinSleep, agents.BuiltinWaitForEvent, agents.BuiltinAskUser, agents.BuiltinBackgroundTasks},
		Schedules:    []agents.Schedule{{Name: "tick", Every: 3 * time.Second, Session: clockSession, Message: clockSession + ":"}},
		Hooks:        []agents.Hook{stamp, treeStamp},
		Subagents:    []*agents.Agent{{Name: "clerk", Description: "Follows a plan.", Instructions: "Follow the plan."}},
		Permissions: &agents.PermissionPolicy{
			Rules:   []agents.PermissionRule{{Tools: []string{"client.pay"}, Decision: agents.DecisionAsk}},
			Default: agents.DecisionAllow,
		},
	}
}

type toolArguments struct {
	// Message and Step say where in its plan the model is.
	Message string `json:"message"`
	Step    int    `json:"step"`
	// Millis keeps the tool running for long enough that kills and interrupts hit it.
	Millis int  `json:"millis"`
	Lose   loss `json:"lose,omitempty"`
	// These three are a spawn's.
	Background bool   `json:"background,omitempty"`
	Agent      string `json:"agent,omitempty"`
	Task       string `json:"task,omitempty"`
	// A hook adds these for the MCP server, which is told nothing else of the call.
	SessionID  string `json:"session_id,omitempty"`
	ToolCallID string `json:"tool_call_id,omitempty"`
}

// A loss is what a call's connection swallows.
type loss string

const (
	lostRequest loss = "?"
	lostAnswer  loss = "!"
)

func (in toolArguments) enter(ctx context.Context, tool string, book ledger, effect check.Effect) error {
	if in.Lose == lostRequest {
		return io.ErrUnexpectedEOF
	}
	effect.SessionID, effect.ToolCallID, effect.Intent = in.SessionID, in.ToolCallID, fmt.Sprintf("%s in step %d of %s", tool, in.Step, in.Message)
	if err := book.add(effect); err != nil {
		return err
	}
	if in.Lose == lostAnswer {
		return io.ErrUnexpectedEOF
	}
	return sleep(ctx, time.Duration(in.Millis)*time.Millisecond)
}

func newTool(name string, book ledger, declared check.Effect) agents.Tool {
	return agents.NewTool(name, "", func(ctx context.Context, in toolArguments) (string, error) {
		in.SessionID, in.ToolCallID = agents.CallFrom(ctx).SessionID, agents.CallFrom(ctx).ToolCallID
		return "done", in.enter(ctx, name, book, declared)
	}, &agents.ToolOptions{Idempotent: !declared.AtMostOnce})
}

func newBank(book ledger) *httptest.Server {
	bank := mcp.NewServer(&mcp.Implementation{Name: "bank"}, nil)
	mcp.AddTool(bank, &mcp.Tool{Name: "wire"}, func(ctx context.Context, _ *mcp.CallToolRequest, in toolArguments) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, in.enter(ctx, "wire", book, check.Effect{AtMostOnce: true})
	})
	serve := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return bank }, nil)
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a broken one is the server's to refuse
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"lose":`)) {
			serve.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		serve.ServeHTTP(w, r)
	}))
}

// stamp numbers a session's results from its state, so a lost or repeated update shows.
var stamp = agents.Hook{
	Name:         "stamp",
	OwnState:     true,
	PreAgentTurn: func(context.Context, *agents.HookedMessage) (*agents.Verdict, error) { return nil, nil },
	PreToolCall: func(_ context.Context, call *agents.HookedCall) (_ *agents.Verdict, err error) {
		var in toolArguments
		if err = json.Unmarshal(call.Arguments, &in); err == nil && call.ToolID == "bank.wire" {
			in.SessionID, in.ToolCallID = call.SessionID, call.ToolCallID
			call.Arguments, err = json.Marshal(in)
		}
		return nil, err
	},
	PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
		// A task's result is a message, which has no place for a number.
		if !check.IsTask(result.Arguments) {
			result.Output.Meta, _ = json.Marshal(check.Numbers{Own: countIn(&result.State)})
		}
		return nil
	},
}

// treeStamp numbers the results of a whole tree of sessions, from the state that they share.
var treeStamp = agents.Hook{Name: "tree stamp", PostToolCall: func(_ context.Context, result *agents.HookedResult) error {
	numbers := check.NumbersIn(result.Output.Meta)
	numbers.Shared = countIn(&result.State)
	result.Output.Meta, _ = json.Marshal(numbers)
	return nil
}}

func countIn(state *json.RawMessage) int {
	seen, _ := strconv.Atoi(string(*state)) // it is empty at first
	*state = strconv.AppendInt(nil, int64(seen+1), 10)
	return seen + 1
}
