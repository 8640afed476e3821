package bench_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A sample holds one measure from each round.
type sample []float64

// quantile is by nearest rank.
func (s sample) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(math.Ceil(q*float64(len(s))))-1]
}

func (s sample) String() string {
	return fmt.Sprintf("median %.1f (quartiles %.1f to %.1f), p99 %.1f", s.quantile(.5), s.quantile(.25), s.quantile(.75), s.quantile(.99))
}

// ratio returns the ratio of two medians with its 95% interval, found by drawing the rounds again.
func ratio(over, under sample) (ratio, low, high float64) {
	random := rand.New(rand.NewPCG(1, 1))
	ratios, a, b := make(sample, 1000), slices.Clone(over), slices.Clone(under)
	for i := range ratios {
		for j := range a {
			round := random.IntN(len(a))
			a[j], b[j] = over[round], under[round]
		}
		ratios[i] = a.quantile(.5) / b.quantile(.5)
	}
	return over.quantile(.5) / under.quantile(.5), ratios.quantile(.025), ratios.quantile(.975)
}

// report prints samples by their names, each beside the last, and gives the first's ratio as the benchmark's result.
func report(b *testing.B, unit string, samples []sample, names ...string) float64 {
	b.Helper()
	last := len(samples) - 1
	for i, s := range samples[:last] {
		r, low, high := ratio(s, samples[last])
		b.Logf("%s, %s: %v; ratio %.2f (%.2f to %.2f)", names[i], unit, s, r, low, high)
	}
	b.Logf("%s, %s: %v", names[last], unit, samples[last])
	b.ReportMetric(0, "ns/op")
	first := samples[0].quantile(.5) / samples[last].quantile(.5)
	b.ReportMetric(first, "ratio")
	return math.Round(100*first) / 100
}

func TestTheStatistics(t *testing.T) {
	var once, noisy sample
	for i := range 200 {
		once, noisy = append(once, float64(200-i)), append(noisy, float64(2*(1+i)))
	}
	assert.Equal(t, "median 100.0 (quartiles 50.0 to 150.0), p99 198.0", once.String())
	r, low, high := ratio(noisy, once)
	assert.InDelta(t, 2, r, 0)
	assert.True(t, 1.4 < low && low < 1.9 && 2.1 < high && high < 2.8, "from %v to %v", low, high)
}
