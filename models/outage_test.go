package models_test

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func chatDelta(fields string) string { return events(`{"choices":[{"delta":{` + fields + `}}]}`) }

// Rules: X3.
func TestAFailureSaysWhetherTheModelHadBegun(t *testing.T) {
	claudeStart := events(`{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_creation_input_tokens":5,"output_tokens":1}}}`, `{"type":"ping"}`)
	claudeBlock := func(fields string) string {
		return claudeStart + events(`{"type":"content_block_start","index":0,"content_block":{`+fields+`}}`)
	}
	claudeUsage := agents.Usage{Input: 15, Output: 1, CacheWritten: 5}
	item := func(kind string) string {
		return events(`{"type":"response.output_item.added","item":{"type":"` + kind + `"}}`)
	}
	for _, c := range []struct {
		provider
		sent  string
		begun bool
		usage agents.Usage
	}{
		{provider: anthropicAPI, sent: claudeStart},
		{provider: anthropicAPI, sent: claudeBlock(`"type":"text","text":""`)},
		{anthropicAPI, claudeBlock(`"type":"text","text":"So"`), true, claudeUsage},
		{anthropicAPI, claudeBlock(`"type":"thinking","thinking":""`), true, claudeUsage},
		{anthropicAPI, claudeBlock(`"type":"tool_use","name":"shop__find"`), true, claudeUsage},

		{provider: openaiAPI, sent: events(`{"type":"response.created","response":{}}`, `{"type":"keepalive"}`) + item("message")},
		{provider: openaiAPI, sent: item("reasoning"), begun: true},
		{provider: openaiAPI, sent: item("function_call"), begun: true},
		{provider: openaiAPI, sent: events(`{"type":"response.function_call_arguments.delta","delta":"{"}`), begun: true},
		{provider: openaiAPI, sent: events(`{"type":"response.output_text.delta","delta":"So"}`), begun: true},
		{openaiAPI, events(`{"type":"response.failed","response":{"usage":{"input_tokens":9,"output_tokens":4}}}`), true, agents.Usage{Input: 9, Output: 4}},

		{provider: geminiAPI, sent: events(`{"usageMetadata":{"promptTokenCount":9}}`)},
		{geminiAPI, events(`{"usageMetadata":{"promptTokenCount":9,"thoughtsTokenCount":4}}`), true, agents.Usage{Input: 9, Output: 4, Reasoning: 4}},
		{provider: geminiAPI, sent: events(`{"candidates":[{"content":{"parts":[{"text":"Hm.","thought":true}]}}]}`), begun: true},
		{provider: geminiAPI, sent: events(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f"}}]}}]}`), begun: true},

		{provider: chatAPI, sent: ": alive\n\n" + chatDelta(`"role":"assistant","content":"","reasoning":"","tool_calls":[]`)},
		{provider: chatAPI, sent: chatDelta(`"content":"So"`), begun: true},
		{provider: chatAPI, sent: chatDelta(`"content":"<think>Hm"`), begun: true},
		{provider: chatAPI, sent: chatDelta(`"reasoning_content":"Hm."`), begun: true},
		{provider: chatAPI, sent: chatDelta(`"reasoning_details":[{"type":"reasoning.encrypted","data":"x"}]`), begun: true},
		{provider: chatAPI, sent: chatDelta(`"tool_calls":[{"index":0,"function":{"name":"f"}}]`), begun: true},
		{provider: mistralAPI, sent: chatDelta(`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]`), begun: true},
	} {
		for _, end := range []io.Reader{
			http.NoBody, iotest.ErrReader(syscall.ECONNRESET), strings.NewReader("event: error\n" + events(`{"error":{"type":"overloaded_error"}}`)),
		} {
			_, _, err := c.read(t, canned{status: http.StatusOK, body: io.MultiReader(strings.NewReader(c.sent), end)})
			failure := modelError(t, err)
			assert.True(t, failure.Retryable, c.sent)
			assert.Equal(t, c.begun, failure.Begun, c.sent)
			assert.Equal(t, c.usage, failure.Usage, c.sent)
		}
	}
}

// A turns is a transport that gives each request the next stream.
type turns []string

func (s *turns) RoundTrip(req *http.Request) (*http.Response, error) {
	next := (*s)[0]
	*s = (*s)[1:]
	return streamed(next).RoundTrip(req)
}

func TestWhatARewordedRequestCostIsCounted(t *testing.T) {
	refused := events(`{"usage":{"prompt_tokens":9,"completion_tokens":4}}`, `{"error":{"code":400,"message":"reasoning_effort is not supported"}}`)
	complete := func(second string) (*agents.ModelReply, error) {
		return chatAPI.connect("m", "http://127.0.0.1/v1", &http.Client{Transport: &turns{refused, second}}).Complete(t.Context(), ask("go"), nil)
	}
	reply, err := complete(chatAPI.stream(answer{text: "ok"}))
	require.NoError(t, err)
	assert.Equal(t, 109+11, reply.Usage.Total())

	_, err = complete("")
	assert.True(t, modelError(t, err).Begun)
	assert.Equal(t, agents.Usage{Input: 9, Output: 4}, modelError(t, err).Usage)
}

// Rules: X3.
func TestAModelsOwnMistakeIsAskedAgainOnlyAFewTimes(t *testing.T) {
	failures := []*agents.ModelError{chatAPI.refused(t, 400, "no", `"code":"tool_use_failed"`), chatAPI.refused(t, 200, "no", `"code":"output_parse_failed"`)}
	for _, c := range []struct {
		provider
		stream string
	}{
		{geminiAPI, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`},
		{geminiAPI, `{"candidates":[{"finishReason":"UNEXPECTED_TOOL_CALL"}]}`},
		{chatAPI, `{"choices":[{"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"}]}`},
		{chatAPI, `{"choices":[{"finish_reason":"error","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`},
	} {
		_, _, err := c.read(t, streamed(events(c.stream)))
		failures = append(failures, modelError(t, err))
	}
	for _, failure := range failures {
		assert.Equal(t, agents.CodeCompletionFailed, failure.Code, failure)
		assert.True(t, failure.Retryable && failure.Begun, failure)
	}
}

// Rules: X4.
func TestRefusalsOfContentAndOfMoneyAreNotWaitedOut(t *testing.T) {
	const spent = "Your team 7 has either used all available credits or reached its monthly spending limit."
	for _, c := range []struct {
		status         int
		message, field string
		code           agents.Code
	}{
		{400, "no", `"code":"content_filter"`, agents.CodeCompletionRejected},
		{200, "no", `"code":"content_filter"`, agents.CodeCompletionRejected},
		{200, "no", `"code":"cyber_policy"`, agents.CodeCompletionRejected},
		{500, "no", `"code":"content_policy_violation"`, agents.CodeCompletionRejected},
		{200, "Output blocked by content filtering policy", "", agents.CodeCompletionRejected},
		{403, `m requires moderation. Your input was flagged for "violence".`, `"code":403`, agents.CodeCompletionRejected},
		{403, "Content violates usage guidelines.", "", agents.CodeCompletionRejected},
		{403, "no", `"code":"organization_policy"`, agents.CodeCompletionUnauthorized},
		{429, spent, "", agents.CodeCompletionBillingDenied},
		{403, spent, "", agents.CodeCompletionBillingDenied},
		{200, "no", `"code":"credit_balance_exhausted"`, agents.CodeCompletionBillingDenied},
		{429, "no", `"code":"organization_spend_limit_exceeded"`, agents.CodeCompletionBillingDenied},
		{200, "no", `"code":"project_spend_limit_exceeded"`, agents.CodeCompletionBillingDenied},
		{200, "no", `"code":"usage_not_included"`, agents.CodeCompletionBillingDenied},
	} {
		for _, p := range providers {
			failure := p.refused(t, c.status, c.message, strings.Fields(c.field)...)
			assert.Equal(t, c.code, failure.Code, c)
			assert.False(t, failure.Retryable, c)
		}
	}
}

// Rules: X3.
func TestADelayInWordsIsHeeded(t *testing.T) {
	for message, want := range map[string]time.Duration{
		"Limit 30000, Used 29000. Please try again in 11.054s. Visit": 11054 * time.Millisecond,
		"Please try again in 28ms.":                                   28 * time.Millisecond,
		"Please try again in 1m30.5s.":                                90500 * time.Millisecond,
		"Try again in 35 seconds.":                                    35 * time.Second,
		"Try again in 2 minutes.":                                     2 * time.Minute,
		"Please retry after 86400 seconds.":                           15 * time.Minute,
		"Please try again in 3 months.":                               0,
		"Please try again in a while.":                                0,
	} {
		for _, code := range []string{"rate_limit_exceeded", "slow_down"} {
			_, _, err := openaiAPI.read(t, streamed(events(`{"type":"response.failed","response":{"error":{"code":"`+code+`","message":"`+message+`"}}}`)))
			failure := modelError(t, err)
			assert.Equal(t, agents.CodeCompletionRateLimited, failure.Code)
			assert.Equal(t, want, failure.RetryAfter, message)
		}
	}
}

// Rules: X4.
func TestWhatIsNoStreamIsNotWaitedOn(t *testing.T) {
	for _, c := range []struct {
		status     int
		kind, body string
	}{
		{200, "text/html", "\ufeff\n<!doctype html>\n<script>\ndata: {\n\n</script>"},
		{200, "text/plain", "Ollama is running"},
		{200, "application/json", `[{"candidates":[]}]`},
		{200, "application/json", `{"error":"Unexpected endpoint or method. (POST /chat/completions)"}`},
		{200, "", "\x89PNG\r\n"},
		{200, "text/html", ""},
		{204, "", ""},
	} {
		for _, p := range providers {
			_, _, err := p.read(t, canned{c.status, http.Header{"Content-Type": {c.kind}}, strings.NewReader(c.body)})
			failure := modelError(t, err)
			assert.Equal(t, agents.CodeCompletionFailedPermanently, failure.Code, c)
			assert.False(t, failure.Retryable, c)
			assert.Contains(t, failure.Message, "base_url", c)
		}
	}
	for _, cut := range []string{"", "\n", "da", ": alive", "id: 1\n", "\ufeffevent: pi"} {
		_, _, err := chatAPI.read(t, canned{200, http.Header{"Content-Type": {"text/event-stream; charset=utf-8"}}, strings.NewReader(cut)})
		assert.True(t, modelError(t, err).Retryable, cut)
	}
}

// Rules: X3.
func TestAServerThatHasNeverAnsweredIsSaidSo(t *testing.T) {
	for _, p := range providers {
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
		t.Cleanup(listener.Close)
		// The name is new to the process, which a port may not be. It is never looked up.
		host := strings.ToLower(rand.Text()) + ".invalid:81"
		call := func(dialErr error) *agents.ModelError {
			client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				if dialErr != nil {
					return nil, dialErr
				}
				return new(net.Dialer).DialContext(ctx, network, listener.Listener.Addr().String())
			}}}
			_, err := p.connect(p.model, "http://user:hunter2@"+host+"/v1?key=hunter2", client).Complete(t.Context(), ask("go"), nil)
			failure := modelError(t, err)
			require.NotContains(t, failure.Message, "hunter2")
			return failure
		}
		faults := []error{syscall.ECONNREFUSED, &net.DNSError{Err: "no such host", IsNotFound: true}, context.DeadlineExceeded}
		untrusted := &tls.CertificateVerificationError{Err: io.EOF}

		for _, fault := range faults {
			failure := call(fault)
			assert.True(t, failure.Retryable)
			assert.Contains(t, failure.Message, host+" has never answered")
			assert.Contains(t, failure.Message, "check base_url")
		}
		assert.False(t, call(untrusted).Retryable)

		for _, fault := range append([]error{nil, untrusted}, faults...) {
			failure := call(fault)
			assert.True(t, failure.Retryable, fault)
			assert.NotRegexp(t, "never|base_url", failure.Message)
		}
	}
}
