package behaviour_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
)

// placements records where each test's workers ran, so that a run on a cluster claims no more than it proved.
var placements = placementLog{whyHere: map[string]string{}}

type placementLog struct {
	sync.Mutex
	// whyHere says, by test, why it had a worker in this process. It is empty for a test that had none.
	whyHere map[string]string
}

func (l *placementLog) note(test, whyHere string) {
	l.Lock()
	defer l.Unlock()
	l.whyHere[test] = cmp.Or(l.whyHere[test], whyHere)
}

func (l *placementLog) report(w io.Writer) error {
	l.Lock()
	defer l.Unlock()
	here := maps.Clone(l.whyHere)
	maps.DeleteFunc(here, func(_, why string) bool { return why == "" })
	away := len(l.whyHere) - len(here)
	fmt.Fprintf(w, "cluster %s: %d tests hosted their agent on %d worker processes, and %d in the test's process\n", *cluster, away, workerProcesses, len(here))
	for _, test := range slices.Sorted(maps.Keys(here)) {
		fmt.Fprintf(w, "  %s: %s\n", test, here[test])
	}
	if len(l.whyHere) == 0 {
		return errors.New("no test ran on the cluster")
	}
	return nil
}
