package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
)

// The validator holds a schema to its draft's metaschema, unless its URL is on
// the drafts' own site. Generated schemas often miss it in harmless ways.
const (
	lenientURL = "https://json-schema.org/perdure"
	strictURL  = "urn:perdure:schema"
)

func compile(text json.RawMessage, url string) (*validator.Schema, error) {
	document, err := decodeExactly(text)
	if err != nil {
		return nil, fmt.Errorf("reading its schema: %w", err)
	}
	compiler := validator.NewCompiler()
	// By default it would read files that a schema names.
	compiler.UseLoader(validator.SchemeURLLoader{})
	compiler.DefaultDraft(validator.Draft2020)
	root, _ := document.(node)
	if draft, _ := root["$schema"].(string); isOld(draft) {
		compiler.DefaultDraft(validator.Draft7)
	}
	if url == lenientURL {
		walk(root, mend)
	}
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// mend changes the validator's own copy of a schema to what its author meant.
func mend(n node) {
	maps.DeleteFunc(n, func(keyword string, value any) bool { return value == nil && keyword != "const" })
	// A format only informs, and the others could lead to another document.
	for _, keyword := range []string{"format", "$schema", "$id", "$recursiveRef"} {
		delete(n, keyword)
	}
	if step, ok := n["multipleOf"].(json.Number); ok {
		if exact, _ := new(big.Rat).SetString(string(step)); exact.Sign() == 0 {
			delete(n, "multipleOf")
		}
	}
	if types := typesOf(n); len(types) > 0 && !slices.ContainsFunc(types, isType) {
		// The validator would let anything pass for a misspelt type.
		n["enum"] = []any{}
	}
	if n["nullable"] == true {
		allowNull(n)
	}
}

// allowNull is OpenAPI's "nullable". It moves no schema that a pointer could lead to.
func allowNull(n node) {
	if types := typesOf(n); types != nil {
		list := []any{"null"}
		for _, name := range types {
			list = append(list, name)
		}
		n["type"] = list
	}
	for keyword, null := range map[string]any{"enum": nil, "anyOf": node{"type": "null"}, "oneOf": node{"type": "null"}} {
		if list, ok := n[keyword].([]any); ok {
			n[keyword] = append(list, null)
		}
	}
	all, _ := n["allOf"].([]any)
	for _, part := range all {
		if inner, ok := part.(node); ok {
			inner["nullable"] = true
		}
	}
	for _, keyword := range []string{"$ref", "const"} {
		if value, ok := n[keyword]; ok {
			all = append(all, node{"if": node{"type": "null"}, "else": node{keyword: value}})
			n["allOf"] = all
			delete(n, keyword)
		}
	}
}

// mostDigits bounds a number's digits and its exponent, as exact arithmetic costs by them.
const mostDigits = 1000

func decodeExactly(text json.RawMessage) (any, error) {
	value, err := validator.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		// The decoder's errors for text that ends early say only "EOF".
		return nil, fmt.Errorf("it is not JSON: %w", json.Unmarshal(text, new(json.RawMessage)))
	}
	if hasHugeNumber(value) {
		return nil, errors.New("it has a number of more than " + strconv.Itoa(mostDigits) + " digits")
	}
	return value, nil
}

func hasHugeNumber(value any) bool {
	switch v := value.(type) {
	case node:
		return hasHugeNumber(slices.Collect(maps.Values(v)))
	case []any:
		return slices.ContainsFunc(v, hasHugeNumber)
	case json.Number:
		digits, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
		power, _ := strconv.Atoi(exponent) // zero if there is none, and the largest if it overflows
		return len(digits) > mostDigits || power > mostDigits || power < -mostDigits
	}
	return false
}
