package read

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
)

// Rules: D13.
func TestAPollThatTheServerWokeWithOldNewsIsMadeAgain(t *testing.T) {
	for message, wantCalls := range map[string]int{
		"Current and request branch tokens, or current and request versioned transitions, don't match.": 2,
		"Invalid NextPageToken.": 1,
	} {
		calls := 0
		_, err := persist(t.Context(), &Hub{patience: time.Minute}, func() (int, error) {
			if calls++; calls == 1 {
				return 0, serviceerror.NewInvalidArgument(message)
			}
			return calls, nil
		})
		require.Equal(t, wantCalls, calls, message)
		require.Equal(t, wantCalls == 1, err != nil, message)
	}
}
