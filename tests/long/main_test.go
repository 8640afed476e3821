// Package long_test shows that nothing grows with a session's age or a turn's
// length. Its runs take minutes and compare times, so only `make long` starts them.
package long_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

var percent = flag.Int("long.percent", 0, "run the long tests at this share of their full size; 0 skips them")

// dataVariable makes the test binary a worker on that data folder.
const dataVariable = "LONG_TEST_DATA"

func TestMain(m *testing.M) {
	dir := os.Getenv(dataVariable)
	if dir == "" {
		m.Run()
	} else if err := runWorker(dir); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func scaled(full int) int { return full * *percent / 100 }
