package long_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof" // to look into a run that slows down
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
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

// runWorker has a process to itself, so that its memory can be measured and a restart forgets everything.
func runWorker(dir string) error {
	var entered atomic.Int64
	count := func(context.Context, struct{}) (string, error) { return fmt.Sprint(entered.Add(1)), nil }
	agent := &agents.Agent{
		Model: agentstest.NewModel(script), ContextTurns: contextTurns, BuiltinTools: []agents.BuiltinTool{agents.BuiltinSleep},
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
	probe := httptest.NewServer(http.DefaultServeMux)
	defer probe.Close()
	fmt.Println("ready", probe.URL)
	<-ctx.Done()
	return nil
}
