// Servers runs Temporal on PostgreSQL, or NATS, on loopback until it is killed.
// It is a program of its own so that no test links a server.
//
//	servers temporal POSTGRES_ADDRESS DYNAMIC_CONFIG FRONTEND_PORT HISTORY_PORT MATCHING_PORT WORKER_PORT
//	servers nats PORT
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const loopback = "127.0.0.1"

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 7 && args[0] == "temporal":
		err = startTemporal(args[1], args[2], ports(args[3:]))
	case len(args) == 2 && args[0] == "nats":
		err = startNATS(ports(args[1:])[0])
	default:
		err = errors.New("wrong usage; see `go doc ./tests/cmd/servers`")
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready")
	time.Sleep(math.MaxInt64)
}

func ports(args []string) (numbers []int) {
	for _, arg := range args {
		port, err := strconv.Atoi(arg)
		if err != nil {
			log.Fatal(err)
		}
		numbers = append(numbers, port)
	}
	return numbers
}

func startNATS(port int) error {
	nats, err := server.NewServer(&server.Options{Host: loopback, Port: port, NoSigs: true})
	if err != nil {
		return err
	}
	if nats.Start(); !nats.ReadyForConnections(time.Minute) {
		return fmt.Errorf("NATS did not start on port %d", port)
	}
	return nil
}
