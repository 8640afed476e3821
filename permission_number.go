package agents

import (
	"math/big"
	"regexp"
	"strings"
)

// An argumentValue is a string, a number or a boolean, as it was written.
type argumentValue struct {
	Text     string
	IsNumber bool
}

// decimalSyntax bounds the digits, as exact arithmetic costs by them.
var decimalSyntax = regexp.MustCompile(`^[-+]?(\d{1,400}(\.\d{0,400})?|\.\d{1,400})([eE][-+]?\d{1,3})?$`)

// decimalOf returns the number that a text spells, exactly, or nil.
func decimalOf(text string) *big.Rat {
	if text = strings.TrimSpace(text); !decimalSyntax.MatchString(text) {
		return nil
	}
	number, _ := new(big.Rat).SetString(text)
	return number
}

// Plain returns a number with no exponent and no needless zero, and any other value as it is.
func (v argumentValue) Plain() string {
	if number := decimalOf(v.Text); v.IsNumber && number != nil {
		return plain(number)
	}
	return v.Text
}

// Spellings returns the ways in which the author of a pattern may have thought of the value.
func (v argumentValue) Spellings() []string {
	spellings, number := []string{v.Text}, decimalOf(v.Text)
	if number != nil {
		whole, _, _ := strings.Cut(strings.TrimPrefix(plain(number), "-"), ".")
		spellings = append(spellings, plain(number), whole, whole+".0", whole+".00", number.FloatString(2))
	}
	return spellings
}

func plain(number *big.Rat) string {
	places, _ := number.FloatPrec()
	return number.FloatString(places)
}
