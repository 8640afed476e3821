package gateway

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// occupy fills the share of each caller with two rooms of 100 bytes.
func occupy(t *testing.T, s *rooms, accounts ...string) (held []*room) {
	for _, account := range accounts {
		for range 2 {
			r := &room{account: account}
			require.True(t, s.tryGrow(r, 100))
			held = append(held, r)
		}
	}
	return held
}

func TestOnlyAStalledReaderWhoseRoomIsWantedIsDropped(t *testing.T) {
	for waiter, want := range map[string][]string{"a": {"a"}, "e": {"a", "b", "c", "d"}} {
		synctest.Test(t, func(t *testing.T) {
			s := newRooms(Limits{BodyBytes: 100})
			held, dropped := occupy(t, s, "a", "b", "c", "d"), make(chan string, 100)
			var readers sync.WaitGroup
			for i, r := range held {
				cut := make(chan struct{})
				drop := sync.OnceFunc(func() { dropped <- r.account; close(cut) })
				readers.Go(func() {
					defer s.vacate(r)
					// Of each caller's two, one stalls and one is only slow.
					for range 100 {
						r.beginPiece(drop)
						select {
						case <-cut:
							return
						case <-time.After([]time.Duration{crowdedStall / 2, time.Hour}[i%2]):
						}
					}
				})
			}
			time.Sleep(10 * crowdedStall)
			require.Empty(t, dropped)

			r := &room{account: waiter}
			require.NoError(t, s.grow(t.Context(), r, 100, false))
			s.vacate(r)
			readers.Wait()
			close(dropped)
			var got []string
			for account := range dropped {
				got = append(got, account)
			}
			require.ElementsMatch(t, want, got)
			require.Empty(t, s.holders)
			require.Empty(t, s.held)
			require.Zero(t, s.total)
		})
	}
}

func TestOneCallersQueueHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRooms(Limits{BodyBytes: 100})
		occupy(t, s, "a")
		ctx, leave := context.WithCancel(t.Context())
		go func() { assert.ErrorIs(t, s.grow(ctx, &room{account: "a"}, 1, false), context.Canceled) }()
		synctest.Wait()
		require.NoError(t, s.grow(t.Context(), &room{account: "b"}, 100, false))
		require.Len(t, s.queue, 1)
		leave()
		synctest.Wait()
		require.Empty(t, s.queue)
	})
}

func TestRoomThatIsNotUsedGoesToWhoeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRooms(Limits{BodyBytes: 100})
		occupy(t, s, "a")
		require.NoError(t, s.grow(t.Context(), &room{account: "a"}, 100, false))
	})
}

func TestCallsThatGrowTogetherAllFinishWithinTheBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newRooms(Limits{BodyBytes: 100})
		var calls sync.WaitGroup
		for range 50 {
			calls.Go(func() {
				r := &room{account: "a"}
				defer s.vacate(r)
				for size := 10; size <= 100; size += 10 {
					assert.NoError(t, s.grow(t.Context(), r, size, true))
					r.beginPiece(func() { t.Error("dropped") })
					s.mu.Lock()
					assert.LessOrEqual(t, s.total, 200)
					s.mu.Unlock()
					time.Sleep(time.Millisecond)
				}
			})
		}
		calls.Wait()
	})
}
