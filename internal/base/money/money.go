// Package money does exact arithmetic on decimal numbers that are held as text. Empty text counts as zero.
package money

import (
	"regexp"

	"github.com/shopspring/decimal"
)

var syntax = regexp.MustCompile(`^\d{1,30}(\.\d{1,30})?$`)

// IsPlain reports whether a text is digits, perhaps with a point among them.
func IsPlain[T ~string](text T) bool { return syntax.MatchString(string(text)) }

func of[T ~string](text T) decimal.Decimal {
	number, _ := decimal.NewFromString(string(text)) // what is empty is zero, and all else was checked
	return number
}

// Add returns a sum, with no needless zero.
func Add[T ~string](a, b T) T { return T(of(a).Add(of(b)).String()) }

// Sub returns a difference.
func Sub[T ~string](a, b T) T { return T(of(a).Sub(of(b)).String()) }

// Left returns a difference, or zero if that is negative.
func Left[T ~string](a, b T) T { return T(decimal.Max(of(a).Sub(of(b)), decimal.Zero).String()) }

// Compare is as [cmp.Compare].
func Compare[T ~string](a, b T) int { return of(a).Cmp(of(b)) }

// PerMillion returns what a count costs at a rate for a million.
func PerMillion[T ~string](count int, rate T) T {
	return T(of(rate).Mul(decimal.NewFromInt(int64(count))).Shift(-6).String())
}

// Share returns one of n equal parts, rounded down to a billionth and never nothing.
func Share[T ~string](whole T, n int) T {
	part, _ := of(whole).QuoRem(decimal.NewFromInt(int64(n)), 9)
	return T(decimal.Max(part, decimal.New(1, -9)).String())
}

// Float is for a metric, which cannot be exact.
func Float[T ~string](number T) float64 { return of(number).InexactFloat64() }
