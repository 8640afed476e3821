package gateway

import (
	"fmt"
	"strconv"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/signals"
)

// attempts pages by session and count. Each session's attempts come together and only grow at their end.
func (c *call) attempts() (page[*agents.Attempt], error) {
	listed, err := newPager[*agents.Attempt](c)
	if err != nil {
		return listed.page, err
	}
	begun, counts := c.after() == "", map[string]int{}
	for attempt, err := range c.session.Attempts(c.ctx) {
		if err != nil {
			return listed.page, err
		}
		counts[attempt.SessionID]++
		if cursor := strconv.Itoa(counts[attempt.SessionID]) + attempt.SessionID[len(signals.RootOf(attempt.SessionID)):]; !begun {
			begun = cursor == string(c.after())
		} else if added, err := listed.add(attempt, cursor); !added {
			return listed.page, err
		}
	}
	if !begun {
		return listed.page, fmt.Errorf("%w: %.80q is not the next of a page of this usage", agents.ErrInvalidCursor, c.after())
	}
	return listed.page, nil
}
