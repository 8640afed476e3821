// Package replay_test holds this release to what earlier ones stored. Each
// folder of testdata is what the scenarios left under one version of the workflows:
//
//	histories.zip   every workflow run, as SCENARIO/N.json
//	data.zip        the data folder
//	seen.json       each session's events, as a reader saw them
//
// `make fixtures` records the current version's folder. That of a released
// version is never recorded again: when it fails, the code is what changes.
package replay_test

import (
	"archive/zip"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/order"
)

var record = flag.Bool("record", false, "record the fixtures of the current version")

const (
	historiesFile = "histories.zip"
	dataFile      = "data.zip"
	seenFile      = "seen.json"
)

// A fixture is the folder of one version.
type fixture string

func fixtureOf(version int) fixture {
	return fixture(filepath.Join("testdata", fmt.Sprint("v", version)))
}

func (f fixture) file(name string) string { return filepath.Join(string(f), name) }

func (f fixture) unzip(t *testing.T, name string) fs.FS {
	files, err := zip.OpenReader(f.file(name))
	require.NoError(t, err, "run `make fixtures`")
	t.Cleanup(func() { _ = files.Close() })
	return files
}

// forEachVersion fails at a version that has gone missing.
func forEachVersion(t *testing.T, test func(*testing.T, fixture)) {
	folders, err := os.ReadDir("testdata")
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for i := range folders {
		t.Run(fmt.Sprint("v", i+1), func(t *testing.T) { test(t, fixtureOf(i+1)) })
	}
}

// A sighting is the part of an event that no later release may change. Fields can be added.
type sighting struct {
	Cursor agents.Cursor `json:"cursor"`
	Event  string        `json:"event"`
	Text   string        `json:"text,omitempty"`
}

func sightings(events []agents.Event) (seen []sighting) {
	for _, event := range events {
		s := sighting{Cursor: event.Position(), Event: order.Name(event)}
		switch e := event.(type) {
		case *agents.TurnEnded:
			s.Text = fmt.Sprintf("%T %.80s", e.State, e.State.Info().Text)
		case *agents.CallbackOpened:
			s.Text = e.Callback.ID
		}
		seen = append(seen, s)
	}
	return seen
}

func (f fixture) seen(t *testing.T) (bySession map[string][]sighting) {
	data, err := os.ReadFile(f.file(seenFile))
	require.NoError(t, err, "run `make fixtures`")
	require.NoError(t, json.Unmarshal(data, &bySession))
	return bySession
}
