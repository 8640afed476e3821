package models_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// recordings holds other projects' test data, which is kept beside the checkout.
const recordings = "../../shared/streams"

type expectation struct {
	provider
	Text, Reasoning, Finish string
	ToolCalls               []struct {
		ID, Name  string
		Arguments json.RawMessage
	} `json:"tool_calls"`
	Usage agents.Usage
	Error *struct{ Code, Message string }
}

type splitReader struct {
	data []byte
	size func() int
}

func (r *splitReader) Read(p []byte) (int, error) {
	if len(r.data) == 0 {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), r.size())], r.data)
	r.data = r.data[n:]
	return n, nil
}

func eachRecording(t *testing.T, test func(t *testing.T, stream []byte, want expectation)) {
	paths, err := filepath.Glob(filepath.Join(recordings, "*", "*.sse"))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("the recorded provider streams are not in ../shared/streams, beside the checkout")
	}
	for _, path := range paths {
		protocol, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		if strings.HasPrefix(name, "mistral") {
			protocol = "mistral"
		}
		t.Run(protocol+"/"+name, func(t *testing.T) {
			t.Parallel()
			stream, err := os.ReadFile(path)
			require.NoError(t, err)
			expected, err := os.ReadFile(strings.TrimSuffix(path, ".sse") + ".expected.json")
			require.NoError(t, err)
			want := expectation{provider: providers[slices.IndexFunc(providers, func(p provider) bool { return p.name == protocol })]}
			require.NoError(t, json.Unmarshal(expected, &want))
			test(t, stream, want)
		})
	}
}

func (want expectation) check(t *testing.T, stream []byte, size func() int) {
	t.Helper()
	reply, shown, err := want.read(t, canned{status: http.StatusOK, body: &splitReader{stream, size}})
	require.Equal(t, want.Text, shown)
	if want.Error != nil {
		failure := modelError(t, err)
		require.Equal(t, want.Error.Code, failure.Details.Reason)
		require.Contains(t, failure.Message, want.Error.Message)
		return
	}
	require.NoError(t, err)
	require.Equal(t, want.Text, reply.Text)
	require.Equal(t, want.Reasoning, reply.Reasoning)
	require.NotEmpty(t, reply.Model)
	require.Equal(t, want.Finish == "length", reply.Truncated)
	require.Equal(t, want.Usage, agents.Usage{Input: reply.Usage.Input, Output: reply.Usage.Output})
	require.Len(t, reply.ToolCalls, len(want.ToolCalls))
	for i, call := range want.ToolCalls {
		require.Equal(t, call.ID, reply.ToolCalls[i].ID)
		require.Equal(t, call.Name, reply.ToolCalls[i].ToolID)
		require.JSONEq(t, string(call.Arguments), string(reply.ToolCalls[i].Arguments))
	}
}

func TestRecordingsHoweverTheyAreSplit(t *testing.T) {
	eachRecording(t, func(t *testing.T, recorded []byte, want expectation) {
		unix := bytes.ReplaceAll(recorded, []byte("\r\n"), []byte("\n"))
		for _, stream := range [][]byte{unix, bytes.ReplaceAll(unix, []byte("\n"), []byte("\r\n"))} {
			want.check(t, stream, func() int { return len(stream) })
			for size := 1; size <= 64; size++ {
				want.check(t, stream, func() int { return size })
			}
			for seed := range uint64(25) {
				random := rand.New(rand.NewPCG(seed, 0))
				want.check(t, stream, func() int { return 1 + random.IntN(1<<random.IntN(12)) })
			}
		}
	})
}

// Rules: X4.
func TestARecordingCutShortIsNeverAShortAnswer(t *testing.T) {
	terminal := regexp.MustCompile(`"finish_reason":"|"finishReason"|event: error|event: message_stop|event: response.completed`)
	eachRecording(t, func(t *testing.T, stream []byte, want expectation) {
		found := terminal.FindIndex(stream)
		require.NotNil(t, found)
		end := found[0]
		for cut := end; cut >= 0; cut -= 1 + end/50 {
			_, _, err := want.read(t, streamed(string(stream[:cut])))
			failure := modelError(t, err)
			assert.Equal(t, agents.CodeCompletionFailed, failure.Code, "cut at %d", cut)
			assert.True(t, failure.Retryable)
		}
	})
}

// Rules: D4.
func TestTheRequestAfterARecordingIsValidForEveryProvider(t *testing.T) {
	signed := regexp.MustCompile(`(?:"signature"|"thoughtSignature"|output_item.done.*"encrypted_content"): ?"([^"]+)"`)
	eachRecording(t, func(t *testing.T, stream []byte, want expectation) {
		own, req := want.serve(t), ask("go")
		reply, _, err := own.play(t, req, string(stream))
		require.Equal(t, want.Error != nil, err != nil, err)
		if err != nil {
			reply = &agents.ModelReply{Text: want.Text}
		}
		record(t, req, reply)
		if len(reply.ToolCalls) == 0 {
			req.Messages = append(req.Messages, user("more"))
		}

		var signatures []string
		for _, match := range signed.FindAllSubmatch(stream, -1) {
			signatures = append(signatures, string(match[1]))
		}
		_, sent := own.accept(t, req, answer{text: "ok"})
		assert.Equal(t, signatures, sent.signatures)
		if signatures != nil && want.name != "gemini" && want.Reasoning != "" {
			assert.Contains(t, sent.body, quote(want.Reasoning), "the signature covers the text")
		}
		eachProvider(t, func(t *testing.T, other *server) {
			req.Model = other.model + "-next"
			_, sent := other.accept(t, req, answer{text: "ok"})
			assert.Empty(t, sent.signatures)
		})
	})
}
