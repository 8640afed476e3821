package bench_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
)

var quick = flag.Bool("bench.quick", false, "run the main benchmarks briefly, and end with their ratios as JSON")

// ratios holds the results of the benchmarks that have run.
var ratios = map[string]float64{}

// roleVariable makes the test binary a worker.
const roleVariable = "BENCH_ROLE"

func TestMain(m *testing.M) {
	var err error
	switch flag.Parse(); {
	case os.Getenv(roleVariable) == "perdure":
		err = runWorker()
	case os.Getenv(roleVariable) == "dbos":
		err = runPeer()
	case *quick:
		err = runQuickly(m)
	default:
		m.Run()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runQuickly(m *testing.M) error {
	for _, run := range []struct{ pattern, rounds string }{{"Turn$", "20x"}, {"FirstDelta/instant", "20x"}, {"Throughput", "2x"}} {
		if err := errors.Join(flag.Set("test.run", "^$"), flag.Set("test.bench", run.pattern), flag.Set("test.benchtime", run.rounds)); err != nil {
			return err
		} else if m.Run() != 0 {
			return fmt.Errorf("the benchmark %s failed", run.pattern)
		}
	}
	return json.NewEncoder(os.Stdout).Encode(ratios)
}
