package read

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestACrowdOfAnySizeIsWokenInWavesAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w waves
		awake := func(readers ...<-chan struct{}) (n int) {
			synctest.Wait()
			for _, reader := range readers {
				select {
				case <-reader:
					n++
				default:
				}
			}
			return n
		}
		crowd := make([]<-chan struct{}, 5000)
		for i := range crowd {
			crowd[i] = w.join()
		}
		first := w.first()
		require.Zero(t, awake(crowd...))

		w.wake()
		later := w.join()
		require.Equal(t, 2, awake(first, crowd[0]))
		require.Less(t, awake(crowd...), len(crowd)/10)
		time.Sleep(60 * time.Millisecond)
		require.Equal(t, len(crowd), awake(crowd...))
		require.Zero(t, awake(later))
	})
}
