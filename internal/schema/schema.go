// Package schema infers JSON Schemas and checks values against them.
package schema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	lru "github.com/hashicorp/golang-lru/v2"
)

// Infer returns the schema of a type, or of what it points to.
func Infer(typ reflect.Type) (json.RawMessage, error) {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	inferred, err := jsonschema.ForType(typ, nil)
	if err != nil {
		return nil, err
	}
	return json.Marshal(inferred)
}

// compiled spares each model call the compiling of its tool sources' schemas.
var compiled, _ = lru.New[string, *jsonschema.Resolved](1024) // fails only for a size below 1

// Compile returns a schema ready for use.
func Compile(text json.RawMessage) (*jsonschema.Resolved, error) {
	if len(text) == 0 {
		return nil, errors.New("it has no schema")
	}
	if resolved, ok := compiled.Get(string(text)); ok {
		return resolved, nil
	}
	var parsed jsonschema.Schema
	err := json.Unmarshal(text, &parsed)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// Its own text spells out a Go type.
		keyword := mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:]
		return nil, fmt.Errorf("its schema cannot have a JSON %s as %s", mistyped.Value, cmp.Or(keyword, "a schema"))
	} else if err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	// As the validator has read it, which ignores the case of keywords.
	read, err := json.Marshal(&parsed)
	if err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	if err := checkReferences(read); err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	if err == nil {
		compiled.Add(string(text), resolved)
	}
	return resolved, err
}

// Check reports JSON that does not fit a schema.
func Check(schema, value json.RawMessage) error {
	resolved, err := Compile(schema)
	if err != nil {
		return err
	}
	var instance any
	if err := json.Unmarshal(value, &instance); err != nil {
		return fmt.Errorf("it is not JSON: %w", err)
	}
	return resolved.Validate(instance)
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
