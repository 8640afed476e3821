// Package schema infers JSON Schemas and checks values against them.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"
	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

// compiled spares each model call the compiling of its tool sources' schemas.
var compiled, _ = lru.New[string, *validator.Schema](1024) // fails only for a size below 1

// Compile returns a schema ready for use.
func Compile(text json.RawMessage) (*validator.Schema, error) {
	if len(text) == 0 {
		return nil, errors.New("it has no schema")
	}
	if ready, ok := compiled.Get(string(text)); ok {
		return ready, nil
	}
	if err := checkForm(text); err != nil {
		return nil, err
	}
	ready, err := compile(text, lenientURL)
	if err == nil {
		compiled.Add(string(text), ready)
	}
	return ready, err
}

// checkForm refuses keywords of the wrong kind and references that lead
// nowhere. The package that does so cannot check values: it rounds numbers.
func checkForm(text json.RawMessage) error {
	var parsed jsonschema.Schema
	err := json.Unmarshal(text, &parsed)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Its own text spells out a Go type.
		keyword := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		return fmt.Errorf("its schema cannot have a JSON %s as %s", mistyped.Value, cmp.Or(keyword, "a schema"))
	} else if err != nil {
		return fmt.Errorf("reading its schema: %w", err)
	}
	// As that package has read it, which ignores the case of keywords.
	read, err := json.Marshal(&parsed)
	if err != nil {
		return fmt.Errorf("reading its schema: %w", err)
	}
	if err := cmp.Or(checkReferences(read), checkReferences(text)); err != nil {
		return err
	}
	_, err = parsed.Resolve(nil)
	return err
}

// Check reports JSON that does not fit a schema. Numbers are compared as the decimals that they spell.
func Check(schema, value json.RawMessage) error {
	ready, err := Compile(schema)
	if err != nil {
		return err
	}
	instance, err := decodeExactly(value)
	if err != nil {
		return err
	}
	return explain(ready.Validate(instance))
}

var fenced = regexp.MustCompile("(?is)\\A```(?:json)?\\s(.*)```\\z")

// Unwrap returns a model's answer without the code fence that some put around JSON.
func Unwrap(answer string) json.RawMessage {
	answer = strings.TrimSpace(answer)
	if inside := fenced.FindStringSubmatch(answer); inside != nil {
		answer = strings.TrimSpace(inside[1])
	}
	return json.RawMessage(answer)
}
