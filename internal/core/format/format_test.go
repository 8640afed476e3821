package format_test

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/session"
	"github.com/perdure-run/agents/internal/core/turn"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/workflows"
)

type inner struct {
	Old int `json:"old"`
	New int `json:"new" since:"2"`
}

type outer struct {
	inner
	List    []inner `json:"list"`
	Pointer *inner  `json:"pointer"`
	Absent  *inner  `json:"absent"`
	Whole   *inner  `json:"whole" since:"2"`
}

func TestTrimClearsLaterFieldsAtAnyDepth(t *testing.T) {
	value := outer{List: []inner{{1, 2}}, Pointer: &inner{3, 4}, Whole: &inner{5, 6}}
	format.Trim(format.Two, &value)
	require.Equal(t, outer{List: []inner{{1, 2}}, Pointer: &inner{3, 4}, Whole: &inner{5, 6}}, value)
	format.Trim(format.One, &value)
	require.Equal(t, outer{List: []inner{{Old: 1}}, Pointer: &inner{Old: 3}}, value)
}

func TestUnknownFieldFindsALaterKeyAsJSONMatchesIt(t *testing.T) {
	for object, want := range map[string]string{`{"old":1}`: "", `{"list":[],"NEW":1}`: "NEW", `{"whole":null}`: "whole", `[]`: "", `{"old":`: ""} {
		require.Equal(t, want, format.UnknownField[outer](format.One, []byte(object)), object)
		require.Empty(t, format.UnknownField[outer](format.Two, []byte(object)))
	}
}

// takenIn is all that a workflow decodes.
type takenIn struct {
	Signals struct {
		A signals.Start
		B signals.Message
		C signals.Answer
		D signals.Extension
		E signals.Interrupt
		F turn.Forward
		G turn.Progress
		H turn.Relay
	}
	Inputs struct {
		A session.State
		B turn.Segment
		C turn.Checkpoint
		D workflows.Tuning
	}
	Results struct {
		A session.Opened
		B session.Admitted
		C session.Recovered
		D turn.StoredModelResult
		E turn.ToolEnd
		F turn.Hooked
		G turn.Checked
		H turn.Collected
	}
}

// A field that lacks its tag would be kept by this release and dropped by the first, whose replays would then differ.
// The file has the keys of each object as that release knew them, and never changes.
//
// Rules: D7.
func TestEveryFieldThatFormatOneLacksIsTagged(t *testing.T) {
	want, err := os.ReadFile("testdata/one.txt")
	require.NoError(t, err)
	found := map[string]bool{}
	for group := range reflect.TypeFor[takenIn]().Fields() {
		for field := range group.Type.Fields() {
			collect(field.Type, found)
		}
	}
	require.Equal(t, strings.Fields(string(want)), slices.Sorted(maps.Keys(found)))
}

// collect adds the untagged keys of each object that a type leads to.
func collect(t reflect.Type, found map[string]bool) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" && field.Tag.Get("since") == "" {
			keys = append(keys, key)
			collect(field.Type, found)
		}
	}
	if len(keys) > 0 {
		found[strings.Join(slices.Sorted(slices.Values(keys)), ",")] = true
	}
}
