package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

var typeNames = []string{"string", "number", "integer", "boolean", "array", "object", "null"}

// Keywords are those of drafts 7 and 2020-12.
var Keywords = slices.Concat([]string{
	"type", "enum", "const", "required", "description", "title", "default", "examples", "format", "pattern",
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties", "dependentRequired",
	"contentEncoding", "contentMediaType", "deprecated", "readOnly", "writeOnly",
	"$schema", "$id", "$ref", "$comment", "$anchor", "$dynamicAnchor", "$dynamicRef", "$vocabulary",
}, otherValues.named, otherValues.plain, sameValue.plain, sameValue.named)

// HoldsSchemas reports whether a keyword's value is a schema or a list of them.
func HoldsSchemas(keyword string) bool {
	return slices.Contains(sameValue.plain, keyword) || slices.Contains(otherValues.plain, keyword)
}

// NamesSchemas reports whether a keyword's value is an object of schemas.
func NamesSchemas(keyword string) bool {
	return slices.Contains(sameValue.named, keyword) || slices.Contains(otherValues.named, keyword)
}

// Lint reports a hand-written schema that does not compile, or that does and breaks its draft's rules.
func Lint(text json.RawMessage) error {
	if _, err := Compile(text); err != nil {
		return err
	}
	root, err := decode(text)
	if draft, ok := root["$schema"].(string); ok && draft != draft2020 && strings.Replace(draft, "https:", "http:", 1) != draft7 {
		return fmt.Errorf("$schema must be %s or %s, or be left out", draft2020, draft7)
	}
	walk(root, func(n node) {
		if name := unknownType(n); name != "" {
			err = fmt.Errorf("the type %.20q is not one of %s", name, strings.Join(typeNames, ", "))
		}
	})
	if err == nil {
		_, err = compile(text, strictURL)
	}
	if invalid, ok := errors.AsType[*validator.SchemaValidationError](err); ok {
		return explain(invalid.Err)
	}
	return err
}

func isType(name string) bool { return slices.Contains(typeNames, name) }

func typesOf(n node) (names []string) {
	list, _ := n["type"].([]any)
	for _, value := range append(list, n["type"]) {
		if name, ok := value.(string); ok {
			names = append(names, name)
		}
	}
	return names
}

func unknownType(n node) string {
	for _, name := range typesOf(n) {
		if !isType(name) {
			return name
		}
	}
	return ""
}
