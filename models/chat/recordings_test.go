package chat_test

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

// recordings holds other projects' test data, which is kept beside the checkout.
const recordings = "../../../shared/streams/chat"

type expectation struct {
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
	paths, err := filepath.Glob(filepath.Join(recordings, "*.sse"))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("the recorded provider streams are not in ../shared/streams/chat, beside the checkout")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			stream, err := os.ReadFile(path)
			require.NoError(t, err)
			expected, err := os.ReadFile(strings.TrimSuffix(path, ".sse") + ".expected.json")
			require.NoError(t, err)
			var want expectation
			require.NoError(t, json.Unmarshal(expected, &want))
			test(t, stream, want)
		})
	}
}

func (want expectation) check(t *testing.T, stream []byte, size func() int) {
	t.Helper()
	transport := &stub{body: func() io.Reader { return &splitReader{stream, size} }}
	shown := ""
	reply, err := transport.model(nil).Complete(t.Context(), hello(), func(text string) { shown += text })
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
		for _, stream := range [][]byte{recorded, bytes.ReplaceAll(recorded, []byte("\n"), []byte("\r\n"))} {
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
	eachRecording(t, func(t *testing.T, stream []byte, _ expectation) {
		end := bytes.Index(stream, []byte(`"finish_reason":"`))
		if end < 0 {
			end = bytes.Index(stream, []byte("event: error"))
		}
		require.Positive(t, end)
		for cut := end; cut >= 0; cut -= 1 + end/50 {
			_, err := decode(string(stream[:cut]))
			failure := modelError(t, err)
			assert.Equal(t, agents.CodeCompletionFailed, failure.Code, "cut at %d", cut)
			assert.True(t, failure.Retryable)
		}
	})
}
