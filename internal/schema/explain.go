package schema

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const mostMisfits = 10

// explain words a validator's error on one line, the same each time. Its own
// text names a URL, rounds numbers and comes in any order.
func explain(err error) error {
	misfit, ok := errors.AsType[*validator.ValidationError](err)
	if !ok {
		return err
	}
	return errors.New(join(misfits(misfit, message.NewPrinter(language.English)), "; "))
}

func misfits(e *validator.ValidationError, printer *message.Printer) (found []string) {
	var causes []string
	for _, cause := range e.Causes {
		inner := misfits(cause, printer)
		found, causes = append(found, inner...), append(causes, join(inner, ", and "))
	}
	var text string
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return found
	case *kind.AnyOf, *kind.OneOf:
		if len(causes) > 0 {
			text = fmt.Sprintf("it fits none of its alternatives (%.2000s)", join(causes, "; or "))
		}
	}
	if text == "" {
		text = describe(e.ErrorKind, printer)
	}
	if len(e.InstanceLocation) > 0 {
		text = "at /" + strings.Join(e.InstanceLocation, "/") + ": " + text
	}
	return []string{text}
}

func join(texts []string, separator string) string {
	texts = slices.Compact(slices.Sorted(slices.Values(texts)))
	if more := len(texts) - mostMisfits; more > 0 {
		texts = append(texts[:mostMisfits], fmt.Sprintf("%d more", more))
	}
	return strings.Join(texts, separator)
}

func describe(misfit validator.ErrorKind, printer *message.Printer) string {
	switch k := misfit.(type) {
	case *kind.Minimum:
		return decimal(k.Got) + " is less than " + decimal(k.Want)
	case *kind.Maximum:
		return decimal(k.Got) + " is more than " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return decimal(k.Got) + " is not more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return decimal(k.Got) + " is not less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return decimal(k.Got) + " is not a multiple of " + decimal(k.Want)
	case *kind.Pattern:
		return fmt.Sprintf("%.200q does not match the pattern %s", k.Got, k.Want)
	case *kind.FalseSchema:
		return "no value is allowed"
	}
	return misfit.LocalizedString(printer)
}

func decimal(n *big.Rat) string {
	places, _ := n.FloatPrec() // exact, since it was read from a decimal
	return n.FloatString(places)
}
