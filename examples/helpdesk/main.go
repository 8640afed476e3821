// Helpdesk hosts the tutorial's agent until Ctrl-C.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/connect"
)

func main() {
	runtime, err := connect.Open(context.Background(), nil, helpdesk(agentstest.NewModel(script)))
	if err != nil {
		log.Fatal(err)
	}
	defer runtime.Close() // lets running tools finish

	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	fmt.Println("ready: helpdesk, with a scripted model")
	<-stop
}
