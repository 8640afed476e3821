package crash_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/tests/soak/check"
)

var racers = flag.Int("racers", 40, "the `number` of sessions that race for one mandate")

// applyMandate gives the agent the tool move, which adds its key and its amount to the ledger.
func applyMandate(agent *agents.Agent, dir string) {
	most, zone, _ := strings.Cut(os.Getenv("CRASH_TEST_MANDATE"), " ")
	if most == "" {
		return
	}
	agent.Mandates = []agents.Mandate{{Tools: []string{"client.move"}, Argument: "amount", Max: agents.Decimal(most), Period: agents.PeriodMonth, Zone: zone}}
	var entered atomic.Bool
	agent.Tools = append(agent.Tools, agents.NewTool("move", "", func(ctx context.Context, in struct {
		Amount int `json:"amount"`
	}) (string, error) {
		ledger, err := os.OpenFile(filepath.Join(dir, "ledger"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
		if err != nil {
			return "", err
		}
		defer ledger.Close()
		_, err = fmt.Fprintf(ledger, "%s=%d\n", agents.CallFrom(ctx).Key(), in.Amount)
		// A worker's first call lasts until the worker is killed, so that some are sure to end in doubt.
		if _, unreleased := os.Stat(filepath.Join(dir, "released")); !entered.Swap(true) && unreleased != nil {
			<-ctx.Done()
		}
		return "moved", err
	}, nil))
}

func TestRacingSessionsAndKillsNeverPassAMandate(t *testing.T) {
	s := newStack(t, rig.Puppet, quickly)
	// They ask for 5.5 each on average, so about half is refused.
	mandate, zone := check.Mandate{Max: 3 * *racers, Moved: map[string][]int{}}, "UTC"
	if time.Now().UTC().Hour() >= 12 {
		zone = "Etc/GMT+12" // where the month is not about to end
	}
	terms := fmt.Sprintf("CRASH_TEST_MANDATE=%d %s", mandate.Max, zone)
	other := s.worker
	replaceBothWorkers := func() {
		other.Kill()
		s.worker.Kill()
		s.startWorker(terms)
		other = s.worker
		s.startWorker(terms)
	}
	replaceBothWorkers()

	records := make([]agents.Record, *racers)
	var racing sync.WaitGroup
	for i := range records {
		session, err := s.client.StartSession(s.ctx, "", nil)
		require.NoError(t, err)
		racing.Go(func() {
			for range 10 {
				records[i], err = session.Run(s.ctx, agents.Text(fmt.Sprintf(`call move {"amount":%d}`, 1+i%10)), &starter.RunOptions{IdempotencyKey: "race"})
				if !errors.Is(err, agents.ErrPending) && !errors.Is(err, agents.ErrUnconfirmed) {
					break
				}
			}
			assert.NoError(t, err)
		})
	}
	for kill := range 3 {
		s.awaitLedger(1 + kill**racers/8)
		if kill == 2 {
			s.release()
		}
		replaceBothWorkers()
	}
	racing.Wait()

	sum := 0
	for _, line := range s.ledger() {
		key, text, _ := strings.Cut(line, "=")
		amount, err := strconv.Atoi(text)
		require.NoError(t, err)
		mandate.Moved[key], sum = append(mandate.Moved[key], amount), sum+amount
	}
	mandate.Listed = rig.Collect(t, s.client.ListEffects(s.ctx, nil))
	require.Len(t, mandate.Listed, *racers)
	require.Empty(t, mandate.Faults())
	reserved, doubts := 0, 0
	for _, effect := range mandate.Listed {
		if effect.Outcome != agents.OutcomeNotRun {
			amount, _ := strconv.Atoi(string(effect.Mandates[0].Amount))
			reserved += amount
		}
		if effect.Doubt != nil {
			doubts++
		}
	}
	require.LessOrEqual(t, reserved, mandate.Max)
	require.Greater(t, reserved, mandate.Max-10, "a call was refused that the mandate had room for")
	require.Positive(t, doubts)
	t.Logf("%d sessions: %d moved of %d, and %d calls are in doubt", *racers, sum, mandate.Max, doubts)
}
