package crash_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	_ "modernc.org/sqlite"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/internal/host/datadir"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// holding returns the data folder's files, and its archive, in which a text is, plain or in base64.
func (v *vault) holding(text string) (places []string) {
	require.NoError(v, filepath.WalkDir(v.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if os.IsNotExist(err) { // the draft of a write
			return nil
		}
		place, _, _ := strings.Cut(strings.TrimPrefix(path, v.dir+"/"), "/")
		for shift := range 3 {
			if bytes.Contains(data, []byte(text)) || bytes.Contains(data, []byte(base64.RawStdEncoding.EncodeToString([]byte(text[shift:][:12])))) {
				places = append(places, strings.TrimSuffix(place, "-wal"))
			}
		}
		return err
	}))
	return slices.Compact(places)
}

// confide has a secret pass every way that text can, and leaves the session's turn blocked.
func (v *vault) confide(rt *connect.Runtime, id, secret string) {
	ctx := v.Context()
	session, err := rt.Client().StartSession(ctx, "", &starter.SessionOptions{ID: id, Title: secret, Instructions: secret})
	require.NoError(v, err)
	for _, text := range []string{secret, strings.Repeat(secret, 400), strings.Repeat(secret, 2000), rig.Spawn("clerk", secret)} {
		require.Contains(v, v.run(session, text, "").Info().Text, secret)
	}
	record, err := session.Run(ctx, agents.Text(`call echo {"text":"`+secret+`"}`), nil)
	require.NoError(v, err)
	rig.As[*agents.Blocked](v, record)
	// The server stores the history of a start before it refuses it.
	_, err = rt.Temporal().ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: signals.SessionWorkflowID(id), TaskQueue: "none", WorkflowExecutionErrorWhenAlreadyStarted: true,
	}, signals.SessionWorkflow, secret)
	require.ErrorContains(v, err, "already")
	require.Eventually(v, func() bool {
		return slices.Equal(v.holding(secret), []string{"archive", "temporal.db", "visibility.db"})
	}, time.Minute, 50*time.Millisecond)
}

func (v *vault) query(file, statement string) (result string) {
	db, err := sql.Open("sqlite", filepath.Join(v.dir, file))
	require.NoError(v, err)
	defer db.Close()
	require.NoError(v, db.QueryRowContext(v.Context(), statement).Scan(&result))
	return result
}

// Rules: D9.
func TestAfterAnErasureNoFileHoldsTheText(t *testing.T) {
	v := newVault(t)
	v.agent.Subagents = []*agents.Agent{{Name: "clerk", Description: "Does errands.", Instructions: "Do as you are told."}}
	rt := v.host("")
	binary, err := rig.Binary()
	require.NoError(t, err)
	ways := map[string]func(id string) error{
		"go": func(id string) error { return rt.Client().Session(id).Erase(t.Context()) },
		"command": func(id string) error {
			erase := exec.CommandContext(t.Context(), binary, "erase", id, "--yes", "--data", v.dir)
			erase.Env = rig.Environ()
			return erase.Run()
		},
		"gateway": func(id string) error {
			console := regexp.MustCompile(`console at (\S+),`).FindStringSubmatch(v.server.Output())[1]
			request, err := http.NewRequestWithContext(t.Context(), http.MethodDelete, console+"/v1/sessions/"+id, nil)
			if err != nil {
				return err
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			assert.Equal(t, http.StatusNoContent, response.StatusCode)
			return response.Body.Close()
		},
	}
	secret := func(id string) string { return fmt.Sprintf("%X", sha256.Sum256([]byte(id)))[:20] }
	for _, id := range []string{"go", "command", "gateway", "gone-not"} {
		v.confide(rt, id, secret(id))
	}
	var erasers sync.WaitGroup
	for id, erase := range ways {
		erasers.Go(func() {
			assert.NoError(t, erase(id), id)
			assert.Empty(t, v.holding(secret(id)), id)
		})
	}
	erasers.Wait()

	kept := rt.Client().Session("gone-not")
	_, err = kept.Answer(t.Context(), "approval-5-1-1", agents.Allow(), nil)
	require.NoError(t, err)
	record, err := kept.Turn("turn-5").Result(t.Context(), nil)
	require.NoError(t, err)
	require.Contains(t, record.Info().Text, secret("gone-not"))
	for _, file := range []string{"temporal.db", "visibility.db"} {
		require.Equal(t, "ok", v.query(file, "PRAGMA integrity_check"))
	}
}

// Rules: D9.
func TestErasingReachesWhatAnEarlierReleaseLeftInFreePages(t *testing.T) {
	v := newVault(t)
	rt := v.host("")
	_, err := rt.Client().StartSession(t.Context(), "", &starter.SessionOptions{ID: "s", Title: mark})
	require.NoError(t, err)
	rt.Close()
	v.server.Kill()

	// That release deletes rows without overwriting them, and keeps no record of doing otherwise.
	for _, file := range []string{"temporal.db", "visibility.db"} {
		v.query(file, "CREATE TABLE past AS SELECT replace(hex(zeroblob(100000)), '00', '"+mark+"'); DROP TABLE past; SELECT 1")
	}
	require.NoError(t, datadir.Dir(v.dir).SetRuntime(datadir.Runtime{}))

	v.server, err = rig.Dev(v.dir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(v.server.Kill)
	rt, err = v.open("")
	require.NoError(t, err)
	require.NoError(t, rt.Client().Session("s").Erase(t.Context()))
	require.Empty(t, v.holding(mark))
}
