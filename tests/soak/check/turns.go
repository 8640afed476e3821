package check

import "github.com/perdure-run/agents"

// turns requires that each turn ended once, and as its callers were told.
func (c *checker) turns() {
	ends, records := map[string]int{}, map[string]agents.Record{}
	for _, end := range Events[*agents.TurnEnded](c.Stored) {
		ends[end.TurnID]++
		records[end.TurnID] = end.State
	}
	awaited := map[string]bool{}
	for _, wait := range c.Waits {
		id := wait.Record.Info().TurnID
		awaited[id] = true
		if show(wait.Record) != show(records[id]) {
			c.report(FalseRecord, "got %s, stored %s", show(wait.Record), show(records[id]))
		}
	}
	must, may := map[string]bool{}, map[string]bool{}
	for _, interrupt := range c.Interrupts {
		id := interrupt.TurnID
		must[id] = must[id] || interrupt.Accepted
		may[id] = may[id] || interrupt.Accepted || interrupt.Repeated
	}

	for _, start := range Events[*agents.TurnStarted](c.Stored) {
		id := start.TurnID
		if ends[id] != 1 {
			c.report(NotOneEnd, "%s has %d ends", id, ends[id])
			continue
		}
		if !awaited[id] {
			c.report(FalseRecord, "no caller got %s", show(records[id]))
		}
		switch record, stopped := records[id].(*agents.Interrupted); {
		case stopped && (!may[id] || record.Cause != agents.CauseInterrupted):
			c.report(FalseInterrupt, "no caller asked for %s", show(record))
		case !stopped && must[id]:
			c.report(FalseInterrupt, "an interrupt was accepted, but the end is %s", show(records[id]))
		}
	}
}
