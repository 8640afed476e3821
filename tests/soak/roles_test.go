package soak_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	nats "github.com/nats-io/nats-server/v2/server"
	temporal "go.temporal.io/sdk/worker"

	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/worker"
)

func runWorker() error {
	agent := newAgent(os.Getenv(modelVariable), os.Getenv(bankVariable), ledger(os.Getenv(ledgerVariable)))
	_, err := connect.Open(context.Background(), &connect.Options{Worker: worker.Tuning{
		RollOverEvents: 60,
		// These two are how long a killed worker's work waits for another.
		HeartbeatTimeout: 4 * time.Second,
		Temporal:         temporal.Options{StickyScheduleToStartTimeout: time.Second},
	}}, agent)
	if err != nil {
		return err
	}
	return serve("ready")
}

func runNATS() error {
	port, err := strconv.Atoi(os.Getenv(natsPortVariable))
	if err != nil {
		return err
	}
	server, err := nats.NewServer(&nats.Options{Host: "127.0.0.1", Port: port, NoLog: true, NoSigs: true})
	if err != nil {
		return err
	}
	server.Start()
	if !server.ReadyForConnections(10 * time.Second) {
		return fmt.Errorf("NATS cannot listen on port %d", port)
	}
	return serve("ready at " + server.Addr().String())
}

func serve(announcement string) error {
	fmt.Println(announcement)
	time.Sleep(math.MaxInt64)
	return errors.New("never killed")
}
