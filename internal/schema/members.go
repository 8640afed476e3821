package schema

import (
	"encoding/json"
	"maps"
	"slices"
)

// Members are what a schema says of an object's own members.
type Members struct {
	// Names are those that it declares, in any of its alternatives.
	Names []string
	// Required are those that its top level demands.
	Required []string
	// open says that it declares none and forbids none.
	open bool
}

// Takes reports whether the schema has a place for a member.
func (m Members) Takes(name string) bool { return m.open || slices.Contains(m.Names, name) }

// MembersOf follows references and combinations, but does not reach into the members.
func MembersOf(text json.RawMessage) Members {
	root, _ := decode(text) // true and false declare nothing
	m := Members{open: true}
	followed := map[string]bool{}
	var visit func(node)
	visit = func(n node) {
		properties, declared := n["properties"].(node)
		m.Names = slices.AppendSeq(m.Names, maps.Keys(properties))
		m.open = m.open && !declared && n["additionalProperties"] != false
		if ref, ok := n["$ref"].(string); ok && !followed[ref] {
			followed[ref] = true
			inner, _ := target(root, ref).(node)
			visit(inner)
		}
		for _, inner := range sameValue.subschemas(n) {
			visit(inner)
		}
	}
	visit(root)
	required, _ := root["required"].([]any)
	for _, value := range required {
		if name, ok := value.(string); ok {
			m.Required = append(m.Required, name)
		}
	}
	return m
}
