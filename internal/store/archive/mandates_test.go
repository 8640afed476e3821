package archive

import (
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

func TestRacingProcessesReserveNoMoreThanAMandateHas(t *testing.T) {
	dir := t.TempDir()
	processes := []*Archive{openFolder(t, dir), openFolder(t, dir), openFolder(t, dir)}
	claim := journal.Claim{Account: "account", Span: "2030-01-01", Amount: "0.1", Max: "1"}
	charges, results := []journal.Charge{{Claim: claim}}, make([]error, 30)
	var racing sync.WaitGroup
	for i := range results {
		racing.Go(func() { results[i] = processes[i%3].Reserve(t.Context(), "s", strconv.Itoa(i), charges) })
	}
	racing.Wait()
	balance := func() journal.Balance {
		balance, _, err := openFolder(t, dir).Balance(t.Context(), claim)
		require.NoError(t, err)
		return balance
	}
	winner, loser := strconv.Itoa(slices.Index(results, nil)), strconv.Itoa(slices.IndexFunc(results, func(err error) bool { return err != nil }))
	require.Len(t, slices.DeleteFunc(results, func(err error) bool { return errors.Is(err, ErrOverMandate) }), 10)
	require.Equal(t, journal.Balance{Used: "1", Calls: 10}, balance())

	for _, a := range processes {
		require.NoError(t, a.Reserve(t.Context(), "s", winner, charges), "a repeat takes nothing more")
	}
	for _, a := range processes {
		require.NoError(t, errors.Join(a.Release(t.Context(), "s", winner, charges), a.Release(t.Context(), "s", loser, charges)))
	}
	require.Equal(t, journal.Balance{Used: "0.9", Calls: 9}, balance())

	full := journal.Charge{Claim: journal.Claim{Account: "other", Span: claim.Span, Amount: "2", Max: "1"}}
	require.ErrorIs(t, processes[0].Reserve(t.Context(), "s", "both", append(charges, full)), ErrOverMandate)
	require.Equal(t, journal.Balance{Used: "0.9", Calls: 9}, balance(), "a call takes all of its charges or none")
}

func TestBundlingTheLedgerLosesNoLine(t *testing.T) {
	a, at := openFolder(t, t.TempDir()), time.Date(2030, time.January, 1, 9, 0, 0, 0, time.UTC)
	var entered []journal.Line
	for i := range 5 {
		entered = append(entered, journal.Line{At: at, Session: strconv.Itoa(i), Spent: &agents.ModelUsage{Cost: "1"}})
		require.NoError(t, a.Enter(t.Context(), &journal.Scope{}, entered[i:]))
	}
	require.NoError(t, a.BundleLedger(t.Context(), "2030-01-02"))
	parts, err := a.byDay(t.Context(), partsPrefix)
	require.NoError(t, err)
	require.Empty(t, parts)
	lines, err := a.Ledger(t.Context(), "2030-01-01")
	require.NoError(t, err)
	require.ElementsMatch(t, entered, lines)
}
