package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
)

// A shape is a schema that is being inferred. The zero shape allows any value.
type shape struct {
	types      []string
	properties members[*shape]
	items      *shape
	// keywords holds all the others.
	keywords map[string]any
}

func of(types ...string) *shape { return &shape{types: types} }

func (s *shape) with(keyword string, value any) *shape {
	if s.keywords == nil {
		s.keywords = map[string]any{}
	}
	s.keywords[keyword] = value
	return s
}

func (s *shape) allows(name string) bool {
	return s.types == nil || slices.Contains(s.types, name) || (name == "integer" && s.allows("number"))
}

// narrow leaves one type, and null if that was among them.
func (s *shape) narrow(name string) {
	s.types = append(slices.DeleteFunc(s.types, func(other string) bool { return other != "null" }), name)
}

func (s *shape) orNull() *shape {
	if slices.ContainsFunc(append([]string{"const"}, sameValue.plain...), func(keyword string) bool { return s.keywords[keyword] != nil }) {
		return of().with("anyOf", []*shape{s, of("null")})
	}
	if !s.allows("null") {
		s.types = append([]string{"null"}, s.types...)
	}
	if values, ok := s.keywords["enum"].([]any); ok && !slices.Contains(values, nil) {
		s.with("enum", append(values, nil))
	}
	return s
}

func (s *shape) MarshalJSON() ([]byte, error) {
	var all members[any]
	if len(s.types) == 1 {
		all.add("type", s.types[0])
	} else if s.types != nil {
		all.add("type", s.types)
	}
	if s.properties != nil {
		all.add("properties", s.properties)
	}
	if s.items != nil {
		all.add("items", s.items)
	}
	rank := map[string]int{"description": -1, "required": 1, "additionalProperties": 2}
	for _, keyword := range slices.SortedFunc(maps.Keys(s.keywords), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) }) {
		all.add(keyword, s.keywords[keyword])
	}
	return all.MarshalJSON()
}

// members are a JSON object that keeps its order, which is the order in which a model writes.
type members[T any] []member[T]

type member[T any] struct {
	name  string
	value T
}

func (m *members[T]) add(name string, value T) { *m = append(*m, member[T]{name, value}) }

func (m members[T]) MarshalJSON() ([]byte, error) {
	text := []byte("{")
	for i, item := range m {
		name, _ := json.Marshal(item.name) // a string always encodes
		value, err := json.Marshal(item.value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, name...), ':'), value...)
	}
	return append(text, '}'), nil
}
