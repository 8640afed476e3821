package long_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof" // to look into a run that slows down
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/models/chat"
)

// contextTurns is below the first turn that is measured, so all that are measured send the model as much.
const contextTurns = 8

// script takes a number as that many tool steps to make, and answers anything else at once.
func script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	if agents.JoinText(req.Messages[0].Content) == "Sleep." {
		return agentstest.CallTool("agents.sleep", `{"seconds": 604800}`)
	}
	steps, err := strconv.Atoi(agents.JoinText(req.Messages[0].Content))
	if err == nil && len(req.Messages)/2 < steps {
		return agentstest.CallTool("client.count", "{}")
	}
	return agentstest.Say(strings.Repeat("word ", 400))
}

// A frugal model keeps the latest request, and spares the scripted one its check of every message, which would count as the worker's work.
type frugal struct {
	latest atomic.Pointer[agents.ModelRequest]
}

func (m *frugal) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	m.latest.Store(req)
	scripted := agentstest.NewModel(func(context.Context, *agents.ModelRequest) agentstest.Reply { return script(ctx, req) })
	return scripted.Complete(ctx, &agents.ModelRequest{Messages: req.Messages[:1]}, onText)
}

// encoding returns how long the latest request takes to reach the wire of Chat Completions, at best.
func (m *frugal) encoding() time.Duration {
	provider := chat.New("scripted", &chat.Options{BaseURL: "http://127.0.0.1", HTTPClient: &http.Client{Transport: unplugged{}}})
	var times []time.Duration
	for range 5 {
		times = append(times, timed(func() { _, _ = provider.Complete(context.Background(), m.latest.Load(), func(string) {}) }))
	}
	return slices.Min(times)
}

type unplugged struct{}

func (unplugged) RoundTrip(*http.Request) (*http.Response, error) { return nil, io.EOF }

// runWorker has a process to itself, so that its memory can be measured and a restart forgets everything.
func runWorker(dir string) error {
	var entered atomic.Int64
	count := func(context.Context, struct{}) (string, error) { return fmt.Sprint(entered.Add(1)), nil }
	model := &frugal{}
	agent := &agents.Agent{
		// A threshold that is never reached has each step count its tokens, as it does for a real model.
		Model: model, AutoCompactThreshold: 1 << 30, ContextTurns: contextTurns, BuiltinTools: []agents.BuiltinTool{agents.BuiltinSleep},
		Tools: []agents.Tool{agents.NewTool("count", "", count, nil)},
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	rt, err := connect.Open(ctx, &connect.Options{DataDir: dir}, agent)
	if err != nil {
		return err
	}
	defer rt.Close()

	http.HandleFunc("/memory", func(w http.ResponseWriter, _ *http.Request) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pools outlive one collection
		runtime.ReadMemStats(&stats)
		fmt.Fprintln(w, stats.HeapAlloc+stats.StackInuse)
	})
	http.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
		fmt.Fprintln(w, entered.Load(), float64(usage.Utime.Nano()+usage.Stime.Nano())/1e6)
	})
	http.HandleFunc("/encoding", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, 1000*model.encoding().Seconds()) })
	probe := httptest.NewServer(http.DefaultServeMux)
	defer probe.Close()
	fmt.Println("ready", probe.URL)
	<-ctx.Done()
	return nil
}
