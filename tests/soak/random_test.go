package soak_test

import (
	"math/rand/v2"
	"slices"
	"time"
)

func pick[T any](random *rand.Rand, values []T) T { return values[random.IntN(len(values))] }

func shuffled[T any](random *rand.Rand, values []T) []T {
	values = slices.Clone(values)
	random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	return values
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}

// fork gives a goroutine a source of its own, whose values do not depend on scheduling.
func fork(random *rand.Rand) *rand.Rand {
	return rand.New(rand.NewPCG(random.Uint64(), random.Uint64()))
}
