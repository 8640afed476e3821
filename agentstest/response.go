package agentstest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/perdure-run/agents/agentstest/internal/testenv"
)

// A response is a Reply on its way out as Chat Completions.
type response struct {
	Reply
	// mistral chooses Mistral's shapes for reasoning and errors.
	mistral bool
	// usage says whether the client is to be told the usage.
	usage bool
}

type chunk struct {
	Object  string     `json:"object,omitempty"`
	Model   string     `json:"model,omitempty"`
	Choices []choice   `json:"choices,omitzero"`
	Usage   *usage     `json:"usage,omitempty"`
	Error   *errorBody `json:"error,omitempty"`
}

type choice struct {
	Index        int    `json:"index"`
	Delta        delta  `json:"delta"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type delta struct {
	Role             string          `json:"role,omitempty"`
	Content          json.RawMessage `json:"content,omitempty"`
	ReasoningContent string          `json:"reasoning_content,omitempty"`
	ToolCalls        []wireCall      `json:"tool_calls,omitempty"`
}

type usage struct {
	Prompt            int            `json:"prompt_tokens"`
	Completion        int            `json:"completion_tokens"`
	Total             int            `json:"total_tokens"`
	PromptDetails     map[string]int `json:"prompt_tokens_details"`
	CompletionDetails map[string]int `json:"completion_tokens_details"`
}

type errorBody struct {
	Message string `json:"message"`
	Code    string `json:"code,omitempty"`
}

func refusal(status int, err error) Reply {
	code := "invalid_request_error"
	if status == http.StatusUnprocessableEntity {
		code = "extra_forbidden"
	}
	return Reply{Status: status, ErrorCode: code, ErrorMessage: "the scripted model refuses the request: " + err.Error()}
}

func (r *response) head(ctx context.Context) (status int, header http.Header, err error) {
	if r.Status == 0 {
		return http.StatusOK, http.Header{"Content-Type": {"text/event-stream"}}, nil
	}
	header = http.Header{"Content-Type": {"application/json"}}
	if r.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(r.RetryAfter.Seconds()))))
		header.Set("Retry-After-Ms", strconv.FormatInt(r.RetryAfter.Milliseconds(), 10))
	}
	return r.Status, header, cmp.Or(r.delay(ctx), r.wait(ctx))
}

func (r *response) writeBody(ctx context.Context, w io.Writer) error {
	failure := &errorBody{Message: cmp.Or(r.ErrorMessage, "a scripted failure"), Code: r.ErrorCode}
	switch {
	case r.Status != 0 && r.mistral:
		return json.NewEncoder(w).Encode(failure)
	case r.Status != 0:
		return json.NewEncoder(w).Encode(chunk{Error: failure})
	}

	s := &eventWriter{w: w}
	s.delta(delta{Role: "assistant"})
	r.writeReasoning(s)
	if err := cmp.Or(r.writeText(ctx, s), r.wait(ctx)); err != nil {
		return err
	}
	switch {
	case r.Cut:
	case r.ErrorCode != "" || r.ErrorMessage != "":
		s.event(marshal(chunk{Error: failure}))
	default:
		r.writeCalls(s)
		r.writeEnd(s)
	}
	return s.err
}

func (r *response) writeReasoning(s *eventWriter) {
	switch {
	case r.Reasoning == "":
	case r.mistral:
		s.delta(delta{Content: marshal([]wirePart{{Type: "thinking", Thinking: []wirePart{{Type: "text", Text: r.Reasoning}}}})})
	default:
		s.delta(delta{ReasoningContent: r.Reasoning})
	}
}

func (r *response) writeText(ctx context.Context, s *eventWriter) error {
	chunks := r.Chunks
	if len(chunks) == 0 {
		chunks = []string{r.Text}
	}
	for _, text := range chunks {
		if err := cmp.Or(s.err, r.delay(ctx)); err != nil {
			return err
		}
		s.delta(delta{Content: marshal(text)})
	}
	return s.err
}

func (r *response) writeCalls(s *eventWriter) {
	for i, call := range r.ToolCalls {
		// Random, and nine characters for Mistral's sake: a script may send it back.
		id := cmp.Or(call.ID, rand.Text()[:9])
		s.delta(delta{ToolCalls: []wireCall{{Index: &i, ID: id, Type: "function", Function: wireFunction{Name: call.ToolID}}}})
		s.delta(delta{ToolCalls: []wireCall{{Index: &i, Function: wireFunction{Arguments: string(call.Arguments)}}}})
	}
}

func (r *response) writeEnd(s *eventWriter) {
	finish := "stop"
	if r.Truncated {
		finish = "length"
	} else if len(r.ToolCalls) > 0 {
		finish = "tool_calls"
	}
	s.chunk(chunk{Choices: []choice{{FinishReason: finish}}})
	if u := r.Usage; r.usage {
		s.chunk(chunk{Choices: []choice{}, Usage: &usage{
			Prompt: u.Input, Completion: u.Output, Total: u.Input + u.Output,
			PromptDetails:     map[string]int{"cached_tokens": u.Cached, "cache_write_tokens": u.CacheWritten},
			CompletionDetails: map[string]int{"reasoning_tokens": u.Reasoning},
		}})
	}
	s.event([]byte("[DONE]"))
}

func (r *response) delay(ctx context.Context) error {
	if r.Delay > 0 {
		select {
		case <-time.After(r.Delay):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (r *response) wait(ctx context.Context) error {
	if r.Wait != nil {
		return testenv.Wait(ctx, r.Wait)
	}
	return ctx.Err()
}

// An eventWriter writes server-sent events until one fails.
type eventWriter struct {
	w   io.Writer
	err error
}

func (s *eventWriter) delta(d delta) { s.chunk(chunk{Choices: []choice{{Delta: d}}}) }

func (s *eventWriter) chunk(c chunk) {
	c.Object, c.Model = "chat.completion.chunk", scriptedName
	s.event(marshal(c))
}

func (s *eventWriter) event(data []byte) {
	if s.err == nil {
		_, s.err = fmt.Fprintf(s.w, "data: %s\n\n", data)
	}
	if flusher, ok := s.w.(http.Flusher); ok {
		flusher.Flush()
	}
}

// marshal is limited to types that always encode.
func marshal[T string | chunk | []wirePart](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}
