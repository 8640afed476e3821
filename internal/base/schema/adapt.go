package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
)

const (
	draft7    = "http://json-schema.org/draft-07/schema#"
	draft2020 = "https://json-schema.org/draft/2020-12/schema"
)

// A node is one schema object, as decoded.
type node = map[string]any

// Adapt returns a schema that another program wrote in a form that [Check] can
// use. Other drafts are translated. What cannot be checked here is left out: a
// reference to another document, or a pattern beyond Go's syntax. A schema that
// needs none of this keeps its bytes, and so the order of its properties.
func Adapt(text json.RawMessage) (json.RawMessage, error) {
	root, err := decode(text)
	if err != nil {
		return nil, err
	}
	before, _ := json.Marshal(root) // decoded JSON always encodes
	if draft, ok := root["$schema"].(string); ok && isOld(draft) {
		root["$schema"] = draft7
	} else if draft != draft2020 {
		delete(root, "$schema")
	}
	walk(root, func(n node) {
		translate(n)
		dropUncheckable(root, n)
	})
	if after, _ := json.Marshal(root); !bytes.Equal(before, after) {
		text = after
	}
	_, err = Compile(text)
	return text, err
}

func isOld(draft string) bool { return strings.Contains(draft, "/draft-0") }

func decode(text json.RawMessage) (root node, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil || root == nil {
		return nil, errors.New("its schema is not a JSON object")
	}
	return root, nil
}

// translate rewrites what drafts 3 and 4 said with booleans.
func translate(n node) {
	for exclusive, limit := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if flag, ok := n[exclusive].(bool); ok && flag && n[limit] != nil {
			n[exclusive] = n[limit]
			delete(n, limit)
		} else if ok {
			delete(n, exclusive)
		}
	}
	if _, ok := n["required"].(bool); ok {
		delete(n, "required")
	}
	// Draft 3 has "any", and generators slip in the names of their own language.
	if unknownType(n) != "" {
		delete(n, "type")
	}
}

func dropUncheckable(root, n node) {
	if ref, ok := n["$ref"].(string); ok && target(root, ref) == nil {
		delete(n, "$ref")
	}
	// Without these, every reference that is left points into root.
	delete(n, "$id")
	delete(n, "$dynamicRef")
	if pattern, ok := n["pattern"].(string); ok && !compiles(pattern) {
		delete(n, "pattern")
	}
	patterns, _ := n["patternProperties"].(node)
	for pattern := range patterns {
		if !compiles(pattern) {
			// The properties that it matched must not now count as additional.
			delete(patterns, pattern)
			delete(n, "additionalProperties")
		}
	}
}

func compiles(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err == nil
}
