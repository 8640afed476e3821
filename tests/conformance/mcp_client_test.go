package conformance_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// playMCPClient runs a whole session, whose scripted model calls each of the server's tools, and whose owner agrees to all.
func playMCPClient(scenario, url string) error {
	var given struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	if err := json.Unmarshal([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &given); err != nil {
		return err
	}
	client := &mcptools.OAuth{ClientID: given.ID}
	if scenario == "auth/basic-cimd" {
		client.ClientID = "https://conformance-test.local/client-metadata.json"
	} else if given.Secret != "" {
		client.ClientSecretEnv = "CLIENT_SECRET"
		_ = os.Setenv(client.ClientSecretEnv, given.Secret) // the name is well formed
	}
	agent := &agents.Agent{
		Name: "agent-" + rand.Text(), Model: agentstest.NewModel(callingAll),
		ToolSources: []agents.ToolSource{mcptools.HTTP("server", url, &mcptools.Options{OAuth: client})},
	}
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Second)
	defer cancel()
	rt, err := connect.Open(ctx, &connect.Options{Logger: slog.New(slog.DiscardHandler), Client: starter.Timeouts{Pending: time.Minute}, Worker: worker.Tuning{StopTimeout: time.Second}}, agent)
	if err != nil {
		return err
	}
	defer rt.Close()
	session, err := rt.Client().StartSession(ctx, agent.Name, &starter.SessionOptions{Owner: rand.Text()})
	if err != nil {
		return err
	}
	record, err := session.Run(ctx, agents.Text("Go."), &starter.RunOptions{Handlers: starter.Handlers{
		agents.CallbackSignIn: func(ctx context.Context, c agents.Callback) (agents.Answer, error) {
			if err := signIn(context.WithoutCancel(ctx), session, c); errors.Is(err, agents.ErrSignInFailed) {
				return agents.SignedIn(nil, []string{"server"}), nil
			} else if err != nil {
				return agents.Answer{}, err
			}
			return agents.SignedIn([]string{"server"}, nil), nil
		},
		agents.CallbackQuestion: func(_ context.Context, c agents.Callback) (agents.Answer, error) {
			if slices.Contains(c.Choices, "[default]") {
				return agents.Reply("[default]"), nil
			}
			return agents.Reply(c.Choices[0]), nil
		},
	}})
	if err == nil {
		fmt.Println(record.Info().Text)
	}
	return err
}

func callingAll(_ context.Context, req *agents.ModelRequest) (reply agentstest.Reply) {
	var results []string
	for _, m := range req.Messages {
		if m.Role == agents.RoleTool {
			results = append(results, agents.JoinText(m.Content))
		}
	}
	if len(results) >= len(req.Tools) {
		return agentstest.Say("Results: " + strings.Join(results, "\n"))
	}
	tool, arguments := req.Tools[len(results)], "{}"
	if tool.ID == "server.add_numbers" {
		arguments = `{"a":5,"b":3}`
	}
	return agentstest.CallTool(tool.ID, arguments)
}

// signIn stands in for a browser. The suite's authorization server leads straight back.
func signIn(ctx context.Context, session *starter.Session, c agents.Callback) error {
	begun, err := session.BeginSignIn(ctx, c.ID, "server", "http://localhost:3000/callback")
	if err != nil || begun.URL == "" {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, begun.URL, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	back, err := response.Location()
	if err != nil {
		return err
	}
	return session.FinishSignIn(ctx, begun.Flow, back.Query())
}
