package crash_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

const mark = "XyzzyMarkedString"

// A vault is a server of one test's own, with all that passes through its feed and its workers' logs.
type vault struct {
	*testing.T
	dir    string
	server *rig.Process
	agent  *agents.Agent
	feed   buffer
	log    buffer
}

type buffer struct {
	sync.Mutex
	data []byte
}

func (b *buffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	b.data = append(b.data, data...)
	return len(data), nil
}

func (b *buffer) bytes() []byte {
	b.Lock()
	defer b.Unlock()
	return bytes.Clone(b.data)
}

func newVault(t *testing.T) *vault {
	t.Parallel()
	v := &vault{T: t, dir: t.TempDir()}
	var err error
	v.server, err = rig.Dev(v.dir, "--no-worker")
	require.NoError(t, err)
	t.Cleanup(v.server.Kill)
	to, err := target.Locate(v.dir)
	require.NoError(t, err)
	listener, err := nats.Connect(to.NATS)
	require.NoError(t, err)
	t.Cleanup(listener.Close)
	_, err = listener.Subscribe(">", func(m *nats.Msg) { _, _ = v.feed.Write(append([]byte(m.Subject), m.Data...)) })
	require.NoError(t, errors.Join(err, listener.Flush()))

	type note struct {
		Text string `json:"text"`
	}
	v.agent = &agents.Agent{
		ToolErrors: agents.RaiseToolErrors,
		Model: agentstest.NewModel(func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if agents.JoinText(req.Messages[len(req.Messages)-1].Content) == "refuse" {
				return agentstest.Reply{Status: 400, ErrorMessage: mark}
			}
			return rig.Puppet(ctx, req)
		}),
		Permissions: &agents.PermissionPolicy{Default: "allow", Rules: []agents.PermissionRule{{Tools: []string{"client.echo"}, Decision: "ask"}}},
		Tools: []agents.Tool{
			agents.NewTool("echo", "", func(_ context.Context, in note) (string, error) { return strings.Repeat(in.Text, 1000), nil }, nil),
			agents.NewTool("fail", "", func(context.Context, struct{}) (string, error) { return "", errors.New(mark) }, nil),
			agents.NewTool("panic", "", func(context.Context, struct{}) (string, error) { panic(mark) }, nil),
		},
	}
	return v
}

// open takes keys between commas, or none.
func (v *vault) open(keys string, hosted ...*agents.Agent) (*connect.Runtime, error) {
	o := &connect.Options{
		DataDir: v.dir, Logger: slog.New(slog.NewTextHandler(&v.log, nil)),
		Client: starter.Timeouts{Pending: time.Minute}, Worker: worker.Tuning{RollOverEvents: 40},
	}
	if keys != "" {
		var err error
		o.Keys, err = encryption.ParseKeys(keys)
		require.NoError(v, err)
	}
	rt, err := connect.Open(v.Context(), o, hosted...)
	if err == nil {
		v.Cleanup(rt.Close)
	}
	return rt, err
}

func (v *vault) host(keys string) *connect.Runtime {
	rt, err := v.open(keys, v.agent)
	require.NoError(v, err)
	return rt
}

func (v *vault) run(session *starter.Session, text, key string) agents.Record {
	record, err := session.Run(v.Context(), agents.Text(text), &starter.RunOptions{
		IdempotencyKey: key,
		Handlers: starter.Handlers{agents.CallbackApproval: func(context.Context, agents.Callback) (agents.Answer, error) {
			return agents.Answer{Decision: agents.DecisionAllow, Scope: agents.ScopeSession, Reason: mark}, nil
		}},
	})
	require.NoError(v, err)
	return record
}

// exposed has the mark pass every way that text can, and returns the places where it can then be read.
func (v *vault) exposed(keys string) map[string]bool {
	rt := v.host(keys)
	session, err := rt.Client().StartSession(v.Context(), "", &starter.SessionOptions{Title: mark, Instructions: mark, IdempotencyKey: mark})
	require.NoError(v, err)
	require.Contains(v, v.run(session, mark, mark).Info().Text, mark)
	require.Contains(v, v.run(session, `call echo {"text":"`+mark+`"}`, "").Info().Text, mark)
	for _, text := range []string{"call fail", "call panic", "refuse"} {
		require.Contains(v, rig.As[*agents.Failed](v, v.run(session, text, "")).Error.Message, mark)
	}
	require.NoError(v, rt.Temporal().SignalWorkflow(v.Context(), signals.SessionWorkflowID(session.ID()), "", signals.MessageSignal, map[string]int{mark: 1}))
	require.NoError(v, session.Cancel(v.Context(), nil))
	require.Eventually(v, func() bool {
		listed := rig.Collect(v, rt.Client().ListSessions(v.Context(), nil))
		return len(listed) == 1 && listed[0].Title == mark && listed[0].Termination != nil
	}, time.Minute, 50*time.Millisecond)
	rt.Close()
	v.server.Kill()

	places := map[string]bool{}
	look := func(place string, data []byte) {
		for shift := range 3 {
			encoded := base64.RawStdEncoding.EncodeToString([]byte(mark[shift:][:12]))
			if bytes.Contains(data, []byte(mark)) || bytes.Contains(data, []byte(encoded)) {
				places[place] = true
			}
		}
	}
	look("feed", v.feed.bytes())
	look("log", append(v.log.bytes(), v.server.Output()...))
	require.NoError(v, filepath.WalkDir(v.dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		place, _, _ := strings.Cut(strings.TrimPrefix(path, v.dir+"/"), "/")
		look(strings.TrimSuffix(place, "-wal"), append(data, path...))
		return err
	}))
	return places
}

// Rules: D8.
func TestWithAKeyNothingThatWasSaidIsReadable(t *testing.T) {
	t.Run("without one, the search finds it", func(t *testing.T) {
		require.Equal(t, map[string]bool{"temporal.db": true, "visibility.db": true, "archive": true, "feed": true, "log": true}, newVault(t).exposed(""))
	})
	t.Run("with one", func(t *testing.T) {
		v := newVault(t)
		require.Empty(t, v.exposed(encryption.NewKey()))
		require.NotEmpty(t, v.feed.bytes())
	})
}

// Rules: D8, T10.
func TestKeysRotateAndAMissingOneLosesNothing(t *testing.T) {
	v := newVault(t)
	old, next, large := encryption.NewKey(), encryption.NewKey(), strings.Repeat("x", 20_000)
	rt := v.host("")
	session, err := rt.Client().StartSession(t.Context(), "", &starter.SessionOptions{ID: "s"})
	require.NoError(t, err)
	inClear := v.run(session, large, "first")
	rt.Close()

	rt = v.host(old)
	underOld := v.run(rt.Client().Session("s"), large+"2", "second")
	// This worker has opened the archive before the next key is first used.
	lagging := rt
	ahead, err := v.open(next + "," + old)
	require.NoError(t, err)
	sending, giveUp := context.WithCancel(t.Context())
	sent := make(chan error)
	go func() {
		_, err := ahead.Client().Session("s").SendMessage(sending, agents.Text("third"), nil)
		sent <- err
	}()
	require.Eventually(t, func() bool { return bytes.Contains(v.log.bytes(), []byte("which this process lacks")) }, time.Minute, 50*time.Millisecond)
	lagging.Close()
	giveUp()
	require.Error(t, <-sent)

	for _, keys := range []string{"", old, next, encryption.NewKey()} {
		_, err := v.open(keys, v.agent)
		require.ErrorContains(t, err, "add that key to PERDURE_KEYS")
	}
	session = v.host(next + "," + old).Client().Session("s")
	for event, err := range session.Events(t.Context(), &starter.EventsOptions{After: underOld}) {
		require.NoError(t, err)
		if ended, ok := event.(*agents.TurnEnded); ok {
			require.Equal(t, "echo: third", ended.State.Info().Text)
			break
		}
	}
	require.Equal(t, inClear, v.run(session, large, "first"))
	require.Equal(t, underOld, v.run(session, large+"2", "second"))
}
