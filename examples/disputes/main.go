// Disputes hosts an agent that keeps its own time, until Ctrl-C. Each weekday morning
// it takes the new disputes in the folder desk/new, and sees each through for up to ten days.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
)

func main() {
	folder := flag.String("desk", "desk", "the folder that stands in for a payment service")
	day := flag.Duration("day", 24*time.Hour, "how long a day lasts, such as 5s for a quick look")
	flag.Parse()
	if err := desk(*folder).open(); err != nil {
		log.Fatal(err)
	}
	agent := disputes(agentstest.NewModel(script(*day)), desk(*folder))
	if morning := &agent.Schedules[0]; *day != 24*time.Hour {
		morning.Cron, morning.Every = "", *day
	}
	runtime, err := connect.Open(context.Background(), nil, agent)
	if err != nil {
		log.Fatal(err)
	}
	defer runtime.Close()

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	fmt.Println("ready: disputes, with a scripted model")
	<-stop
}
