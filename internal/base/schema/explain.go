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
		text = strings.Join(e.InstanceLocation, ".") + ": " + text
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

var typeWords = map[string]string{
	"string": "text", "number": "a number", "integer": "a whole number", "boolean": "true or false", "array": "a list", "object": "an object", "null": "null",
}

func quotedNames(names []string) string {
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	return join(quoted, ", ")
}

func describe(misfit validator.ErrorKind, printer *message.Printer) string {
	switch k := misfit.(type) {
	case *kind.Type:
		var wanted []string
		for _, name := range k.Want {
			wanted = append(wanted, typeWords[name])
		}
		if k.Got == "number" && slices.Contains(k.Want, "integer") {
			return "it must be a whole number"
		}
		return "it must be " + strings.Join(wanted, " or ") + ", not " + typeWords[k.Got]
	case *kind.Required:
		return quotedNames(k.Missing) + " must be given"
	case *kind.AdditionalProperties:
		return "there is no field " + quotedNames(k.Properties)
	case *kind.MinLength:
		return fmt.Sprintf("it has %d characters, and needs at least %d", k.Got, k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("it has %d characters, and may have at most %d", k.Got, k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("it has %d items, and needs at least %d", k.Got, k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("it has %d items, and may have at most %d", k.Got, k.Want)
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
