// Package live_test meets real models: a small one behind llama.cpp, in each of our protocols
// that it serves, and each provider whose key is in the environment. `make test-live` runs it.
package live_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/models/anthropic"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/models/gemini"
	"github.com/perdure-run/agents/models/mistral"
	"github.com/perdure-run/agents/models/openai"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

var weights = flag.String("model", "", "the GGUF `file` for llama-server; without it the tests are skipped")

// localWindow is the context of the local server, in tokens.
const localWindow = 1024

// A subject is a model that is put through each scene.
type subject struct {
	name  string
	model agents.Model
	// server is nil for a provider.
	server *llama
}

func subjects(server *llama) []subject {
	url := "http://" + server.address + "/v1"
	all := []subject{
		{"llama.cpp/chat", chat.New("local", &chat.Options{BaseURL: url, HTTPClient: insisting(`"required"`)}), server},
		{"llama.cpp/responses", openai.New("local", &openai.Options{BaseURL: url, APIKey: "none", HTTPClient: insisting(`"required"`)}), server},
		{"llama.cpp/messages", anthropic.New("local", &anthropic.Options{BaseURL: url, APIKey: "none", HTTPClient: insisting(`{"type":"any"}`)}), server},
	}
	named := func(provider, usual string) string { return cmp.Or(os.Getenv(provider+"_MODEL"), usual) }
	for variable, model := range map[string]agents.Model{
		anthropic.DefaultAPIKeyEnv: anthropic.New(named("ANTHROPIC", "claude-haiku-4-5"), nil),
		openai.DefaultAPIKeyEnv:    openai.New(named("OPENAI", "gpt-4.1-mini"), nil),
		gemini.DefaultAPIKeyEnv:    gemini.New(named("GEMINI", "gemini-flash-lite-latest"), nil),
		mistral.DefaultAPIKeyEnv:   mistral.New(named("MISTRAL", "mistral-small-latest"), nil),
	} {
		if os.Getenv(variable) != "" {
			all = append(all, subject{name: agents.DescribeModel(model, "").Provider, model: model})
		}
	}
	return all
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return r(req) }

// insisting adds a tool_choice to a request that offers tools and has no reply yet: so small a model calls no tool by itself.
func insisting(choice string) *http.Client {
	return &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
		var body map[string]json.RawMessage
		if err := json.NewDecoder(req.Body).Decode(&body); err != nil {
			return nil, err
		}
		if body["tools"] != nil && !strings.Contains(string(body["messages"])+string(body["input"]), "client_") {
			body["tool_choice"], body["parallel_tool_calls"] = json.RawMessage(choice), json.RawMessage("false")
		}
		data, _ := json.Marshal(body) // it was decoded from JSON
		req = req.Clone(req.Context())
		req.Body, req.ContentLength, req.GetBody = io.NopCloser(bytes.NewReader(data)), int64(len(data)), nil
		return http.DefaultTransport.RoundTrip(req)
	})}
}

type llama struct {
	address string
	*rig.Process
}

func (l *llama) start(t *testing.T) {
	_, port, _ := net.SplitHostPort(l.address)
	var err error
	l.Process, err = rig.StartUntil(func(line string) bool { return strings.Contains(line, "server is listening") }, []string{"OMP_WAIT_POLICY=passive"}, rig.Need(t, "llama-server"),
		"--model", *weights, "--host", "127.0.0.1", "--port", port, "--ctx-size", strconv.Itoa(localWindow), "--parallel", "1", "--n-predict", "160", "--seed", "1",
		"--offline", "--no-webui", "--jinja", "--chat-template-file", "testdata/tools.jinja")
	require.NoError(t, err)
}

// A scene has an agent of its own on the subject's model.
type scene struct {
	*testing.T
	subject
	ctx     context.Context
	dataDir string
	agent   *agents.Agent
}

func TestLive(t *testing.T) {
	if *weights == "" {
		rig.SkipWithout(t, "`make test-live`")
	}
	dataDir, server := t.TempDir(), &llama{address: rig.FreeAddress(t)}
	dev, err := rig.Dev(dataDir, "--no-worker")
	require.NoError(t, err)
	defer dev.Kill()
	server.start(t)
	defer func() { server.Kill() }()
	for i, subject := range subjects(server) {
		for _, played := range scenes {
			t.Run(subject.name+"/"+played.name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
				defer cancel()
				agent := &agents.Agent{Name: played.name + strconv.Itoa(i), Model: subject.model, Temperature: new(0.0), MaxOutputTokens: 32, OutageLimit: time.Minute}
				if subject.server == nil {
					agent.MaxOutputTokens = 1024 // it may think first
				}
				played.play(&scene{t, subject, ctx, dataDir, agent})
			})
		}
	}
}

// host starts a worker for the agent, and a session.
func (s *scene) host() *starter.Session {
	rt, err := connect.Open(s.ctx, &connect.Options{DataDir: s.dataDir, Logger: slog.New(slog.DiscardHandler), Worker: worker.Tuning{StopTimeout: time.Second}}, s.agent)
	require.NoError(s, err)
	s.Cleanup(rt.Close)
	session, err := rt.Client().StartSession(s.ctx, s.agent.Name, nil)
	require.NoError(s, err)
	return session
}

func (s *scene) run(session *starter.Session, text string, opts *starter.RunOptions) agents.Record {
	s.Helper()
	record, err := session.Run(s.ctx, agents.Text(text), opts)
	require.NoError(s, err)
	data, _ := json.Marshal(record) // it is only for the log
	s.Logf("%.700s", data)
	return record
}

func (s *scene) complete(session *starter.Session, text string, opts *starter.RunOptions) *agents.Completed {
	s.Helper()
	return rig.As[*agents.Completed](s, s.run(session, text, opts))
}
