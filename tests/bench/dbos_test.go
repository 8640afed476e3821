package bench_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"

	"github.com/perdure-run/agents"
)

// The peer is the same agent loop on DBOS Transact, with its default settings. A session is a workflow
// that receives messages. Each model call and each tool is a step, and an answer is an event.

const (
	peerApp          = "bench"
	peerURLVariable  = "BENCH_DBOS_URL"
	peerMessageTopic = "message"
)

func answerKey(turn int) string { return fmt.Sprint("answer-", turn) }

var peerAgents = cast()

func peerSession(ctx dbos.Context, shape int) (string, error) {
	for turn := 1; ; turn++ {
		text, err := dbos.Recv[string](ctx, peerMessageTopic, 24*time.Hour)
		if err != nil {
			return "", err
		}
		if text, err = peerTurn(ctx, &baselines{agent: peerAgents[shape]}, text); err != nil {
			return "", err
		}
		if err := dbos.SetEvent(ctx, answerKey(turn), text); err != nil {
			return "", err
		}
	}
}

func peerTurn(ctx dbos.Context, steps *baselines, text string) (string, error) {
	return loop(new([]agents.ModelMessage), text, func(messages []agents.ModelMessage) (*agents.ModelReply, error) {
		return dbos.RunAsStep(ctx, func(ctx context.Context) (*agents.ModelReply, error) { return steps.callModel(ctx, messages) }, dbos.WithStepName("model"))
	}, func(call agents.ModelToolCall) (*agents.ToolOutput, error) {
		return dbos.RunAsStep(ctx, func(ctx context.Context) (*agents.ToolOutput, error) { return steps.runTool(ctx, call) }, dbos.WithStepName("tool"))
	})
}

// runPeer starts a session for each HTTP request. A client could enqueue one, but a queue is only polled.
func runPeer() error {
	app, err := dbos.NewContext(context.Background(), dbos.Config{AppName: peerApp, DatabaseURL: os.Getenv(peerURLVariable), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	dbos.RegisterWorkflow(app, peerSession)
	if err := dbos.Launch(app); err != nil {
		return err
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shape, _ := strconv.Atoi(r.FormValue("shape"))
		if _, err := dbos.RunWorkflow(app, peerSession, shape, dbos.WithWorkflowID(r.FormValue("id"))); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	return serve("ready " + front.URL)
}

// openOnPeer starts a session in the app at a URL.
func openOnPeer(ctx context.Context, client dbos.Client, app string, shape int) (talk, error) {
	id, turns := rand.Text(), 0
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("%s?id=%s&shape=%d", app, id, shape), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("DBOS answered %s", response.Status)
	}
	return func(text string) error {
		if err := dbos.Send(client, id, text, peerMessageTopic, dbos.WithIdempotencyKey(rand.Text())); err != nil {
			return err
		}
		turns++
		answer, err := dbos.GetEvent[string](client, id, answerKey(turns), 10*time.Minute)
		if err == nil && answer != shortReply {
			err = fmt.Errorf("DBOS gave the answer %q", answer)
		}
		return err
	}, nil
}
