package bench_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/tests/internal/deployment"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// hangsOnce makes the model hang at a message that names a file, unless that is there. It creates the file first.
type hangsOnce struct{ agents.Model }

func (m hangsOnce) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	if path, ok := strings.CutPrefix(agents.JoinText(req.Messages[0].Content), "hang "); ok && os.Mkdir(path, 0o700) == nil {
		<-ctx.Done()
	}
	return m.Model.Complete(ctx, req, onText)
}

// cast has an agent for each of the shapes, which worker processes host.
func cast() (all []*agents.Agent) {
	for _, shape := range shapes {
		agent := newAgent(hangsOnce{instant(shape.steps, shortReply)})
		agent.Name = shape.key
		all = append(all, agent)
	}
	return all
}

func runWorker() error {
	if _, err := connect.Open(context.Background(), nil, cast()...); err != nil {
		return err
	}
	return serve("ready")
}

func serve(announcement string) error {
	fmt.Println(announcement)
	time.Sleep(math.MaxInt64)
	return nil
}

func startCluster(b *testing.B) *deployment.Deployment {
	d, err := deployment.Start(deployment.Postgres)
	require.NoError(b, err)
	b.Cleanup(d.Stop)
	rig.Adopt(b, d.Env)
	return d
}

func startRole(role string, env []string) (*rig.Process, error) {
	return rig.Start(append([]string{roleVariable + "=" + role}, env...), os.Args[0])
}

// BenchmarkCluster has Temporal on PostgreSQL, S3, NATS, two worker processes and two gateways.
func BenchmarkCluster(b *testing.B) {
	d := startCluster(b)
	var gateways []string
	for range 2 {
		worker, err := startRole("perdure", d.Env)
		require.NoError(b, err)
		b.Cleanup(worker.Kill)
		_, url, err := d.StartGateway()
		require.NoError(b, err)
		gateways = append(gateways, url)
	}
	rt := open(b, "")
	fieldOf := func(b *testing.B, agent *agents.Agent) field {
		a := &arena{TB: b, Runtime: rt, baselines: startBaselines(b, rt.Temporal(), agent)}
		return field{}.with("Perdure", func() turn { return a.perdureTurn(a.newSession(), nil) }).
			with("through the gateways", func() turn { return a.gatewayTurn(gateways) }).with("floor", a.floorTurn)
	}
	for i, agent := range cast() {
		b.Run(shapes[i].name, func(b *testing.B) { fieldOf(b, agent).timeTurns(b) })
	}
	b.Run("throughput", func(b *testing.B) { fieldOf(b, cast()[0]).countTurns(b) })
}

// gatewayTurn sends each message to the next gateway, as a load balancer would.
func (a *arena) gatewayTurn(gateways []string) turn {
	path, sent := "/v1/sessions/"+a.newSession().ID()+"/turns?wait=60s", 0
	return func() error {
		sent++
		request, err := http.NewRequestWithContext(a.Context(), http.MethodPost, gateways[sent%len(gateways)]+path, strings.NewReader(`{"text": "go"}`))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		var record struct{ Type string }
		if err = json.NewDecoder(response.Body).Decode(&record); err == nil && record.Type != "completed" {
			err = fmt.Errorf("the gateway answered %s", record.Type)
		}
		return err
	}
}
