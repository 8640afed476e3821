package chat_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/chat"
)

func refusing(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		flush(w, body)
	}
}

func fail(t *testing.T, opts chat.Options, handler http.HandlerFunc) *agents.ModelError {
	t.Helper()
	_, err := serve(t, opts, handler).Complete(t.Context(), hello(), nil)
	return modelError(t, err)
}

// Rules: X3, X4.
func TestStatusesAreClassifiedAfterOneAttempt(t *testing.T) {
	for _, c := range []struct {
		status    int
		body      string
		code      agents.Code
		retryable bool
		reason    string
	}{
		{307, "", agents.CodeCompletionRejected, false, ""},
		{400, `{"message":"bad order","type":"invalid_request_message_order","code":"3230"}`, agents.CodeCompletionRejected, false, "invalid_request_message_order"},
		{404, `{"error":{"message":"no such model","code":"model_not_found"}}`, agents.CodeCompletionRejected, false, "model_not_found"},
		{413, "<html>too big</html>", agents.CodeCompletionContextTooLarge, false, ""},
		{422, `{"message":{"detail":[{"type":"extra_forbidden"}]},"type":"invalid_request_error"}`, agents.CodeCompletionRejected, false, "invalid_request_error"},
		{401, `{"detail":"Unauthorized"}`, agents.CodeCompletionUnauthorized, false, ""},
		{403, "", agents.CodeCompletionUnauthorized, false, ""},
		{400, `{"code":"bad_argument","error":"Incorrect API key provided"}`, agents.CodeCompletionUnauthorized, false, "bad_argument"},
		{402, `{"error":{"code":402,"message":"no credit"}}`, agents.CodeCompletionBillingDenied, false, "402"},
		{429, `{"error":{"code":"insufficient_quota"}}`, agents.CodeCompletionBillingDenied, false, "insufficient_quota"},
		{429, `{"error":{"message":"check your plan and billing details"}}`, agents.CodeCompletionRateLimited, true, ""},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"reduce the length of the messages"}}`, agents.CodeCompletionRateLimited, true, "rate_limit_exceeded"},
		{429, `{"type":"service_tier_capacity_exceeded"}`, agents.CodeCompletionUnavailable, true, "service_tier_capacity_exceeded"},
		{409, "", agents.CodeCompletionUnavailable, true, ""},
		{498, "", agents.CodeCompletionUnavailable, true, ""},
		{500, "", agents.CodeCompletionUnavailable, true, ""},
		{501, "", agents.CodeCompletionUnavailable, false, ""},
		{502, "<html>Bad Gateway</html>", agents.CodeCompletionUnavailable, true, ""},
		{503, "", agents.CodeCompletionUnavailable, true, ""},
		{504, "", agents.CodeCompletionUnavailable, true, ""},
		{505, "", agents.CodeCompletionUnavailable, false, ""},
		{529, `{"error":{"type":"overloaded_error"}}`, agents.CodeCompletionUnavailable, true, "overloaded_error"},
		{408, "", agents.CodeCompletionTimedOut, true, ""},
		{400, `{"error":{"code":"context_length_exceeded"}}`, agents.CodeCompletionContextTooLarge, false, "context_length_exceeded"},
		{400, `{"message":"Prompt has 9 tokens, Too Large For Model With 8"}`, agents.CodeCompletionContextTooLarge, false, ""},
		{500, `{"error":"the request exceeds the available context size"}`, agents.CodeCompletionContextTooLarge, false, ""},
	} {
		var attempts atomic.Int32
		failure := fail(t, chat.Options{}, func(w http.ResponseWriter, r *http.Request) {
			attempts.Add(1)
			refusing(c.status, c.body, "Location", "/elsewhere")(w, r)
		})
		want := agents.Failure{Code: c.code, Retryable: c.retryable, Message: failure.Message, Details: agents.FailureDetails{Status: c.status, Reason: c.reason}}
		assert.Equal(t, want, failure.Failure)
		assert.EqualValues(t, 1, attempts.Load())
	}
}

// Rules: X4.
func TestFailuresUnderStatus200(t *testing.T) {
	for _, c := range []struct {
		body      string
		code      agents.Code
		retryable bool
	}{
		{events(stop, `{"error":{"code":502,"message":"upstream"}}`, "[DONE]"), agents.CodeCompletionUnavailable, true},
		{events(`{"error":{"code":"402"}}`), agents.CodeCompletionBillingDenied, false},
		{events(`{"error":{"type":"rate_limit_error"}}`), agents.CodeCompletionRateLimited, true},
		{events(`{"error":{"type":"invalid_request_error"}}`), agents.CodeCompletionRejected, false},
		{events(`{"object":"error","message":"over the maximum context length","code":400}`), agents.CodeCompletionContextTooLarge, false},
		{events(`{"error":{"code":"tool_use_failed","status_code":400}}`), agents.CodeCompletionFailed, true},
		{events(`{"error":"something broke"}`), agents.CodeCompletionFailed, true},
		{"event: error\ndata: overloaded\n\n", agents.CodeCompletionUnavailable, true},
		{events(finish("error"), "[DONE]"), agents.CodeCompletionFailed, true},
		{events(finish("insufficient_system_resource")), agents.CodeCompletionUnavailable, true},
		{events(finish("content_filter")), agents.CodeCompletionRejected, false},
		{events(finish("content_filter: PROHIBITED_CONTENT")), agents.CodeCompletionRejected, false},
		{`{"error":{"code":503}}`, agents.CodeCompletionUnavailable, true},
		{events(`{"choices":[`, stop), agents.CodeCompletionFailed, true},
		{"", agents.CodeCompletionFailed, true},
		{`{"error":{"code":"invalid_api_key"}}`, agents.CodeCompletionUnauthorized, false},
		{`{"choices":[{"message":{"content":"not streamed"}}]}`, agents.CodeCompletionFailedPermanently, false},
		{"<!doctype html>", agents.CodeCompletionFailedPermanently, false},
	} {
		_, err := decode(c.body)
		failure := modelError(t, err)
		assert.Equal(t, c.code, failure.Code, c.body)
		assert.Equal(t, c.retryable, failure.Retryable, c.body)
	}
}

// Rules: X3.
func TestRetryHeaders(t *testing.T) {
	for _, c := range []struct {
		header []string
		want   time.Duration
	}{
		{[]string{"Retry-After", "7"}, 7 * time.Second},
		{[]string{"Retry-After", "7", "Retry-After-Ms", "6250"}, 6250 * time.Millisecond},
		{[]string{"Retry-After", "Fri, 01 Jan 2500 00:00:00 GMT"}, 15 * time.Minute},
		{[]string{"Retry-After", "Sat, 01 Jan 2000 00:00:00 GMT"}, 0},
		{[]string{"Retry-After", "1e300"}, 15 * time.Minute},
		{[]string{"Retry-After", "NaN"}, 0},
		{[]string{"Retry-After", "soon"}, 0},
	} {
		assert.Equal(t, c.want, fail(t, chat.Options{}, refusing(429, "", c.header...)).RetryAfter, c.header)
	}
	assert.True(t, fail(t, chat.Options{}, refusing(500, "", "X-Should-Retry", "false")).Retryable, "that is advice against retrying at once")
}

// Rules: X3, X4.
func TestLostConnections(t *testing.T) {
	for _, sent := range []string{"", events(delta(`"content":"half"`))} {
		failure := fail(t, chat.Options{}, func(w http.ResponseWriter, _ *http.Request) {
			if sent != "" {
				flush(w, sent)
			}
			panic(http.ErrAbortHandler)
		})
		assert.Equal(t, agents.CodeCompletionFailed, failure.Code)
		assert.True(t, failure.Retryable)
		assert.Zero(t, failure.Details)
	}

	reply, err := serve(t, chat.Options{}, func(w http.ResponseWriter, _ *http.Request) {
		flush(w, events(delta(`"content":"whole"`), stop))
		panic(http.ErrAbortHandler)
	}).Complete(t.Context(), hello(), nil)
	require.NoError(t, err)
	assert.Equal(t, "whole", reply.Text)
}

// Rules: X3, X4.
func TestAStallTimesOutAndHangsUp(t *testing.T) {
	for _, sent := range []string{"", events(delta(`"content":"half"`)), "data: {"} {
		// The test ends only when the server has seen the connection close.
		failure := fail(t, chat.Options{StallTimeout: 50 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
			if sent != "" {
				flush(w, sent)
			}
			<-r.Context().Done()
		})
		assert.Equal(t, agents.CodeCompletionTimedOut, failure.Code)
		assert.True(t, failure.Retryable)
	}
}

func TestOnlyTheServersSilenceIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		body, w := io.Pipe()
		go func() {
			for _, text := range []string{": alive\n\n", ": alive\n\n", events(delta(`"content":"slow"`)), events(stop)} {
				time.Sleep(4 * time.Minute)
				_, _ = io.WriteString(w, text)
			}
			_ = w.Close()
		}()
		model := (&stub{body: func() io.Reader { return body }}).model(nil)
		reply, err := model.Complete(t.Context(), hello(), func(string) { time.Sleep(time.Hour) })
		require.NoError(t, err)
		assert.Equal(t, "slow", reply.Text)
	})
}

func TestCancellingHangsUpAndStopsTheText(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	closed := make(chan struct{})
	model := serve(t, chat.Options{}, func(w http.ResponseWriter, r *http.Request) {
		flush(w, events(delta(`"content":"one"`), delta(`"content":"two"`)))
		<-r.Context().Done()
		close(closed)
	})
	shown := ""
	_, err := model.Complete(ctx, hello(), func(text string) { shown += text; cancel() })
	assert.Equal(t, context.Canceled, err)
	assert.Equal(t, "one", shown)
	<-closed
}

// Rules: X4.
func TestMisconfigurationIsPermanent(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, opts := range []*chat.Options{nil, {BaseURL: "localhost:11434"}, {BaseURL: "http://user:hunter2@[bad"}, {BaseURL: untrusted.URL}} {
		_, err := chat.New("m", opts).Complete(t.Context(), hello(), nil)
		failure := modelError(t, err)
		assert.Equal(t, agents.CodeCompletionFailedPermanently, failure.Code)
		assert.NotContains(t, failure.Message, "hunter2")
	}
}

// Rules: X4.
func TestTheKeyVariableIsReadForEachRequest(t *testing.T) {
	seen := make(chan string, 4)
	model := serve(t, chat.Options{APIKeyEnv: "CHAT_TEST_KEY"}, func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		flush(w, events(stop))
	})
	for value, want := range map[string]string{"": "CHAT_TEST_KEY is not set", "two\nlines": "line break"} {
		t.Setenv("CHAT_TEST_KEY", value)
		_, err := model.Complete(t.Context(), hello(), nil)
		failure := modelError(t, err)
		assert.Equal(t, agents.CodeCompletionUnauthorized, failure.Code)
		assert.False(t, failure.Retryable)
		assert.Contains(t, failure.Message, want)
		assert.Empty(t, seen)
	}

	t.Setenv("CHAT_TEST_KEY", "fresh\n")
	_, err := model.Complete(t.Context(), hello(), nil)
	require.NoError(t, err)
	assert.Equal(t, "Bearer fresh", <-seen)
}

func TestErrorsAreBoundedAndFreeOfTheKey(t *testing.T) {
	const key = "sk-Secret/0123456789"
	echo := fmt.Sprintf(`{"error":{"message":"bad key %s","code":%q}}`, key, key)
	for _, handler := range []http.HandlerFunc{
		refusing(401, echo),
		refusing(200, events(echo)),
		refusing(401, `{"detail":["sk-Secret\/0123456789", "sk-Secret%2F0123456789"]}`),
		refusing(500, strings.Repeat(key+"é\xff", 100_000)),
	} {
		failure := fail(t, chat.Options{APIKey: key}, handler)
		assert.NotContains(t, failure.Message+failure.Details.Reason, "sk-")
		assert.Contains(t, failure.Message, "[redacted]")
		assert.LessOrEqual(t, len(failure.Message), 16<<10)
		assert.True(t, utf8.ValidString(failure.Message))
	}
}
