package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/agentfile"
	"github.com/perdure-run/agents/worker"
)

// hostFlags are those of the commands that run a worker.
type hostFlags struct {
	files           []string
	heartbeat, stop duration
}

func (h *hostFlags) register(cmd *cobra.Command) {
	h.heartbeat.positive, h.stop.positive = true, true
	cmd.Flags().StringArrayVar(&h.files, "agent", nil, "host the agent in this YAML `file`; may be repeated")
	cmd.Flags().Var(&h.heartbeat, "heartbeat-timeout", "how long a worker may be silent before its calls count as lost (default 15s)")
	cmd.Flags().Var(&h.stop, "stop-timeout", "how long stopping waits for running tools (default: until each has finished or timed out)")
}

func (h *hostFlags) tuning() worker.Tuning {
	return worker.Tuning{HeartbeatTimeout: h.heartbeat.orZero(), StopTimeout: h.stop.orZero()}
}

// load reads the agent files, and reports the mistakes of all of them at once.
func (h *hostFlags) load() ([]*agents.Agent, error) {
	var hosted []*agents.Agent
	var mistakes []error
	files := map[string]string{}
	for _, file := range h.files {
		agent, err := agentfile.Load(file)
		if err != nil {
			// Only the text is kept: a file's mistake is not one of usage, whatever it wraps.
			for line := range strings.SplitSeq(err.Error(), "\n") {
				mistakes = append(mistakes, errors.New(line))
			}
			continue
		}
		name := nameOf(agent)
		if first, taken := files[name]; taken {
			mistakes = append(mistakes, fmt.Errorf("%s and %s both name their agent %q; rename one", first, file, name))
		}
		files[name], hosted = file, append(hosted, agent)
	}
	return hosted, errors.Join(mistakes...)
}

func nameOf(agent *agents.Agent) string {
	if agent.Name == "" {
		return agents.DefaultName
	}
	return agent.Name
}

func namesOf(hosted []*agents.Agent) []string {
	names := []string{}
	for _, agent := range hosted {
		names = append(names, nameOf(agent))
	}
	return names
}

// ready is the line that a server prints once it takes work.
type ready struct {
	Type     string   `json:"type"`
	Agents   []string `json:"agents"`
	UIURL    string   `json:"ui_url,omitempty"`
	Temporal string   `json:"temporal_address,omitempty"`
	DataDir  string   `json:"data_dir,omitempty"`
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(logWriter{a.log.w}, nil)) }

// serve returns at the first signal, for the caller to stop what it runs.
func (a *app) serve(ctx context.Context) {
	<-ctx.Done()
	a.log.leaveEcho()
	a.log.linef("Stopping once running tools have finished. Press Ctrl-C again to stop at once.")
}
