package mcptools

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents/internal/base/asking"
	"github.com/perdure-run/agents/mcptools/internal/form"
)

const (
	elicitMethod  = "elicitation/create"
	inputRequired = "input_required"
)

// A round is what a server asked for when it stopped a call, as servers do since MCP 2026-07-28.
type round struct {
	State string                `json:"state,omitempty"`
	Forms map[string]*form.Form `json:"forms,omitempty"`
}

// resume takes the answer with which a call goes on. Its error asks the next question.
func resume(ctx context.Context) (r round, _ error) {
	line := asking.From(ctx)
	if line == nil || line.State == nil {
		return r, nil
	} else if err := json.Unmarshal(line.State, &r); err != nil {
		return r, err
	}
	r.open().Take(line.Answer)
	return r, r.ask()
}

// open returns the first form that is not filled in, or nil.
func (r round) open() *form.Form {
	for _, id := range slices.Sorted(maps.Keys(r.Forms)) {
		if !r.Forms[id].IsDone() {
			return r.Forms[id]
		}
	}
	return nil
}

func (r round) ask() error {
	open := r.open()
	if open == nil {
		return nil
	}
	state, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return &asking.Pause{Question: open.Question(), State: state}
}

func (r round) responses() mcp.InputResponseMap {
	if len(r.Forms) == 0 {
		return nil
	}
	responses := mcp.InputResponseMap{}
	for id, filled := range r.Forms {
		responses[id] = filled.Result()
	}
	return responses
}

// pause returns the first question of a result that asks only for forms, and nil for any other result.
func (t *tool) pause(ctx context.Context, text json.RawMessage) error {
	var result struct {
		ResultType    string `json:"resultType"`
		RequestState  string `json:"requestState"`
		InputRequests map[string]struct {
			Method string          `json:"method"`
			Params json.RawMessage `json:"params"`
		} `json:"inputRequests"`
	}
	if json.Unmarshal(text, &result) != nil || result.ResultType != inputRequired || asking.From(ctx) == nil {
		return nil //nolint:nilerr // it is read as a result
	}
	r := round{State: result.RequestState, Forms: map[string]*form.Form{}}
	for id, request := range result.InputRequests {
		if r.Forms[id] = form.Read(t.spec.ID, request.Params); request.Method != elicitMethod || r.Forms[id] == nil {
			return nil
		}
	}
	return r.ask()
}

// elicit answers a server that asks in the middle of a call, as earlier ones do.
func (l *link) elicit(to mcp.Connection, request *jsonrpc.Request) {
	result, _ := json.Marshal(l.fillIn(request))                           // its values were decoded from JSON
	_ = to.Write(l.ctx, &jsonrpc.Response{ID: request.ID, Result: result}) // if it is lost, so is the call
}

func (l *link) fillIn(request *jsonrpc.Request) *mcp.ElicitResult {
	cancelled := &mcp.ElicitResult{Action: "cancel"}
	call := l.asker(request.ID)
	if call == nil || asking.From(call) == nil {
		return cancelled
	}
	asked := form.Read(call.Value(toolKey{}).(string), l.hide.JSON(request.Params))
	if asked == nil {
		return cancelled
	}
	for !asked.IsDone() {
		answer, err := asking.From(call).Ask(call, asked.Question())
		if err != nil {
			return cancelled
		}
		asked.Take(answer)
	}
	return asked.Result()
}

// toolKey leads from a call's context to its tool's id.
type toolKey struct{}

// asker returns the context of the call that asks, or nil if that is not certain. Sessions share a connection, and must not get each other's questions.
func (l *link) asker(question jsonrpc.ID) context.Context {
	if call, known := l.askers.LoadAndDelete(question); known {
		return call.(context.Context)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.calls) != 1 || l.abandoned {
		return nil
	}
	return l.calls[0]
}

// overhear notes the questions on a request's own stream before the SDK reads them.
func (ex *exchange) overhear(body io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, &eavesdropper{exchange: ex}), body}
}

type eavesdropper struct {
	*exchange
	line []byte
}

func (e *eavesdropper) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if len(e.line) < maxToolBytes {
			e.line = append(e.line, piece...)
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		if text, isData := bytes.CutPrefix(e.line, []byte("data:")); isData && bytes.Contains(text, []byte("elicitation")) {
			msg, _ := jsonrpc.DecodeMessage(text)
			if request, ok := msg.(*jsonrpc.Request); ok && request.Method == elicitMethod {
				e.link.askers.Store(request.ID, e.ctx)
			}
		}
		e.line = nil
	}
	return len(data), nil
}
