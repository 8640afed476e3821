package remote

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/rpc"
	"os"
	"sync"

	"github.com/perdure-run/agents/connect"
)

const (
	workerArgument = "be-a-worker"
	serviceName    = "Worker"
)

// ServeIfWorker returns at once, except in a process of a [Pool], where it never does.
func ServeIfWorker() {
	if len(os.Args) != 2 || os.Args[1] != workerArgument {
		return
	}
	if err := rpc.RegisterName(serviceName, &service{}); err != nil {
		log.Fatal(err)
	}
	listener, err := listen()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready", listener.Addr())
	rpc.Accept(listener)
	os.Exit(1)
}

func listen() (net.Listener, error) {
	return new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

// service is what a pool calls in each process.
type service struct {
	// runtimes holds each *connect.Runtime under its order's line.
	runtimes sync.Map
}

func (s *service) Host(order Order, _ *bool) error {
	agent, tuning, err := order.rebuild()
	if err != nil {
		return err
	}
	runtime, err := connect.Open(context.Background(), &connect.Options{Worker: tuning}, agent)
	if err == nil {
		s.runtimes.Store(order.Line, runtime)
	}
	return err
}

func (s *service) Stop(line string, _ *bool) error {
	if runtime, ok := s.runtimes.LoadAndDelete(line); ok {
		runtime.(*connect.Runtime).Close()
	}
	return nil
}
