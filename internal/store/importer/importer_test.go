package importer_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/importer"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

var lines = []string{
	`{"type":"message","role":"user","content":"hi"}`,
	`{"type":"message","role":"assistant","content":"hello"}`,
	`{"type":"message","role":"assistant","content":""}`,
	`{"type":"message","role":"system","text":"be brief"}`,
	`{"type":"context_message","kind":"input","text":"page"}`,
	`{"type":"reasoning","text":"hm"}`,
	`{"type":"snapshot","data":1}`,
	`{"type":"tool_call","id":"a","name":"client.pay"}`,
	`{"type":"tool_call","id":"call-1-1-1","name":"client.pay","arguments":"rubbish"}`,
	`{"type":"tool_result","tool_call_id":"a","result":"paid"}`,
	`{"type":"tool_result","tool_call_id":"call-1-1-1","error":"no"}`,
}

// Rules: H6, H7, D4.
func TestAnyHistoryIsRefusedOrGivesAValidRequest(t *testing.T) {
	bounds, err := limits.Resolve(agents.Limits{})
	require.NoError(t, err)
	strict, accepted := agentstest.NewModel(agentstest.Sequence(agentstest.Say("valid"))), 0
	rapid.Check(t, func(t *rapid.T) {
		entries, err := importer.Read(strings.NewReader(strings.Join(rapid.SliceOfN(rapid.SampledFrom(lines), 1, 12).Draw(t, "lines"), "\n")))
		require.NoError(t, err)
		prepared, err := importer.Prepare(entries, bounds)
		if err != nil {
			require.ErrorIs(t, err, agents.ErrInvalidArgument)
			return
		}
		accepted++
		transcript := journal.Transcript{ImportedTurns: rapid.IntRange(0, 2).Draw(t, "turns"), ShownBytes: 100}
		var facts []journal.Fact
		for _, entry := range prepared {
			facts = append(facts, journal.Fact{Imported: &entry})
		}
		facts = append(facts, journal.Fact{ImportEnd: true}, journal.Fact{Input: &journal.Input{Message: journal.Inline(agents.Text("go on"))}}, journal.Fact{Step: true})
		for i, fact := range facts {
			require.NoError(t, transcript.Add(&journal.Item{Position: journal.Position{Index: i + 1}, Fact: fact}, nil))
		}
		_, err = strict.Complete(t.Context(), &agents.ModelRequest{Messages: transcript.Messages()}, func(string) {})
		require.NoError(t, err)
		sent, err := json.Marshal(transcript.Messages())
		require.NoError(t, err)
		require.NotContains(t, string(sent), "no result was recorded")
	})
	require.Greater(t, accepted, 500)
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := strings.Join(lines, "\n") + "\n"
	want, err := importer.Read(strings.NewReader(clean))
	require.NoError(t, err)
	require.Len(t, want, len(lines))
	for _, saved := range []string{
		strings.ReplaceAll(clean, "\n", "\r\n"), "\uFEFF" + clean, "\n \n" + strings.ReplaceAll(clean, "\n", " \n\t\n"),
		strings.TrimSpace(clean), strings.ReplaceAll(clean, `"message"`, `"Message"`),
	} {
		got, err := importer.Read(strings.NewReader(saved))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	for line, want := range map[string]string{
		`{"type":"message","rol":"user"}`: `unknown field "rol"`,
		`{"type":"message"`:               "ends inside an entry",
		`message`:                         "not one entry",
		`{"type":"poem"}`:                 `"poem" is not message`,
		lines[0] + lines[0]:               "more than one",
		"\"\xff\"":                        "not UTF-8",
		`{"type":"tool_result","tool_call_id":"a","result":1,"error":"no"}`: "not both",
	} {
		_, err := importer.Read(strings.NewReader(lines[0] + "\r\n\r\n" + line))
		require.ErrorContains(t, err, "line 3: ")
		require.ErrorContains(t, err, want)
	}
}

// Rules: D10, H7.
func TestAnExportedErrorKeepsWhatCameWithIt(t *testing.T) {
	bounds, err := limits.Resolve(agents.Limits{})
	require.NoError(t, err)
	exported, err := json.Marshal(&agents.ToolResultEntry{ToolCallID: "a", IsError: true, Outcome: agents.OutcomeRan, ToolOutput: agents.ToolOutput{
		Content: agents.Text("half paid").Content, StructuredContent: json.RawMessage(`{"paid":5}`),
	}})
	require.NoError(t, err)
	entries, err := importer.Read(strings.NewReader(`{"type":"tool_call","id":"a","name":"client.pay"}` + "\n" + string(exported)))
	require.NoError(t, err)
	prepared, err := importer.Prepare(entries, bounds)
	require.NoError(t, err)
	require.Contains(t, string(prepared[1]), `"structured_content":{"paid":5}`)
}

func TestLinesOfAnyLengthAreReadWholeHoweverTheyArrive(t *testing.T) {
	var file strings.Builder
	sizes := []int{1, 4000, 4096, 3, 70_000, 8192, 1}
	for _, size := range sizes {
		file.WriteString(textLine(size))
	}
	for _, r := range []io.Reader{strings.NewReader(file.String()), iotest.OneByteReader(strings.NewReader(file.String()))} {
		entries, err := importer.Read(r)
		require.NoError(t, err)
		require.Len(t, entries, len(sizes))
		for i, size := range sizes {
			require.Len(t, entries[i].(*agents.MessageEntry).Text, size)
		}
	}
}

func textLine(size int) string {
	return `{"type":"message","role":"assistant","text":"` + strings.Repeat("a", size) + "\"}\n"
}

// The rate should be the same for each length.
func BenchmarkReadALongLine(b *testing.B) {
	for _, mib := range []int{10, 20, 40} {
		b.Run(fmt.Sprint(mib, "MiB"), func(b *testing.B) {
			line := textLine(mib * limits.MiB)
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				_, err := importer.Read(strings.NewReader(line))
				require.NoError(b, err)
			}
		})
	}
}
