package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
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

// A Place is what a schema says of one argument.
type Place struct {
	// Exists is false if the schema has no place for it. Beside then holds the paths that it does have there.
	Exists bool
	Beside []string
	// Numeric says that the schema declares it, or something in it, a number. Whole says that it is an integer.
	Numeric, Whole bool
}

// PlaceOf follows names that are joined by dots, through lists, references and combinations.
func PlaceOf(text json.RawMessage, path string) Place {
	root, _ := decode(text)
	at, prefix := alternatives(root, root), ""
	for name := range strings.SplitSeq(path, ".") {
		var inner []node
		var beside []string
		closed := false
		for _, n := range at {
			properties, declared := n["properties"].(node)
			for _, other := range slices.Sorted(maps.Keys(properties)) {
				beside = append(beside, prefix+other)
			}
			types := typesOf(n)
			closed = closed || declared || n["additionalProperties"] == false || (types != nil && !slices.Contains(types, "object") && !slices.Contains(types, "array"))
			if values, isMap := n["additionalProperties"].(node); properties[name] != nil || (isMap && !declared) {
				if declared {
					values, _ = properties[name].(node)
				}
				inner = append(inner, alternatives(root, values)...)
			}
		}
		if inner == nil {
			return Place{Exists: !closed, Beside: beside}
		}
		at, prefix = inner, prefix+name+"."
	}
	is := func(kind string) bool {
		return slices.ContainsFunc(at, func(n node) bool { return slices.Contains(typesOf(n), kind) })
	}
	return Place{Exists: true, Numeric: is("number") || is("integer"), Whole: is("integer") && !is("number")}
}

// alternatives returns some schemas with all that apply to the same value, or to the items of a list.
func alternatives(root node, all ...node) []node {
	followed := map[string]bool{}
	for i := 0; i < len(all); i++ {
		all = slices.Concat(all, sameValue.subschemas(all[i]), keywords{plain: []string{"items", "prefixItems"}}.subschemas(all[i]))
		if ref, ok := all[i]["$ref"].(string); ok && !followed[ref] {
			followed[ref] = true
			inner, _ := target(root, ref).(node)
			all = append(all, inner)
		}
	}
	return all
}
