// Package soak_test drives many sessions at once while it kills workers,
// Temporal and NATS, takes the provider and the archive away and loses tools'
// answers, and then has package check judge all that was observed.
//
//	go test -C tests ./soak/...                           the short form
//	make soak                                             the two long forms
//
// A seed fixes what each caller does and the order of the kills. It cannot fix
// how they interleave, so a failed run keeps its folder.
package soak_test

import (
	"flag"
	"fmt"
	"os"
	"testing"
)

var (
	formName = flag.String("soak.form", "short", "the form of the soak test: short, sqlite or postgres")
	seed     = flag.Uint64("soak.seed", 0, "seed of the soak test; 0 picks one")
)

// The variables with which the test runs its own binary as another process.
const (
	roleVariable     = "SOAK_ROLE"
	ledgerVariable   = "SOAK_LEDGER"
	modelVariable    = "SOAK_MODEL"
	bankVariable     = "SOAK_BANK"
	natsPortVariable = "SOAK_NATS_PORT"
)

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case "worker":
		err = runWorker()
	case "nats":
		err = runNATS()
	default:
		m.Run()
		return
	}
	// A role runs until it is killed, so it has failed.
	fmt.Println(err)
	os.Exit(1)
}
