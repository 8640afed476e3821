package models_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func FuzzAnthropicStream(f *testing.F) { fuzzStream(f, anthropicAPI) }
func FuzzOpenAIStream(f *testing.F)    { fuzzStream(f, openaiAPI) }
func FuzzGeminiStream(f *testing.F)    { fuzzStream(f, geminiAPI) }
func FuzzChatStream(f *testing.F)      { fuzzStream(f, chatAPI) }
func FuzzMistralStream(f *testing.F)   { fuzzStream(f, mistralAPI) }

// fuzzStream holds that any stream gives a classified error, or a reply that is
// what was shown, however it is split, and from which a request can be written.
func fuzzStream(f *testing.F, p provider) {
	f.Add(p.stream(answer{reasoning: "Hm.", signature: "c2ln", text: "Voilà.", calls: twoCalls}))
	f.Add(p.stream(answer{reasoning: "Hm.", text: "So", calls: twoCalls, capped: true}))
	f.Add("event: error\n" + events(`{"error":{"code":429,"message":"`+apiKey+`"}}`))
	f.Fuzz(func(t *testing.T, stream string) {
		reply, shown, err := p.read(t, streamed(stream))
		splitReply, _, splitErr := p.read(t, canned{status: http.StatusOK, body: iotest.OneByteReader(strings.NewReader(stream))})
		require.Equal(t, reply, splitReply)
		if err != nil {
			require.Equal(t, modelError(t, err).Code, modelError(t, splitErr).Code)
			require.NotContains(t, err.Error(), apiKey)
			return
		}
		require.Equal(t, shown, reply.Text)

		for i, call := range reply.ToolCalls {
			if !json.Valid(call.Arguments) || !bytes.HasPrefix(call.Arguments, []byte("{")) {
				reply.ToolCalls[i].Arguments = []byte("{}")
			}
		}
		req := ask("go")
		record(t, req, reply)
		req.Messages = append(req.Messages, user("more"))
		p.mustWrite(t, req)
	})
}

func FuzzToolSchema(f *testing.F) {
	for odd := range oddSchemas {
		f.Add(odd)
	}
	f.Fuzz(func(t *testing.T, schema string) {
		req := ask("go")
		req.Tools[0].InputSchema = json.RawMessage(schema)
		if json.Valid([]byte(schema)) {
			req.OutputSchema = json.RawMessage(schema)
		}
		anthropicAPI.mustWrite(t, req)
	})
}

func (p provider) mustWrite(t *testing.T, req *agents.ModelRequest) {
	client := &http.Client{Transport: streamed(p.stream(answer{text: "ok"}))}
	_, err := p.connect(p.model, "http://127.0.0.1/v1", client).Complete(t.Context(), req, nil)
	require.NoError(t, err)
}
