package models_test

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

var (
	toolName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	propertyKey = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// tool holds a declaration to the rules of all providers together.
func (v *verdict) tool(name string, data json.RawMessage) {
	v.need(toolName.MatchString(name), "the tool name %q is invalid", name)
	top := v.schema(data, func(s *jsonschema.Schema) {
		types := append([]string{s.Type}, s.Types...)
		v.need(s.ItemsArray == nil, "items is a list, which draft 2020-12 forbids")
		v.need(s.Items != nil || !slices.Contains(types, "array"), "array schema missing items")
		v.need(slices.Contains([]string{"", "null", "boolean", "object", "array", "number", "integer", "string"}, s.Type), "the type %q is unknown", s.Type)
		for _, name := range s.Required {
			v.need(s.Properties[name] != nil, "the required property %q is not defined", name)
		}
	})
	v.need(top.Type == "object" && top.Ref == "", "the parameters of %s are not an object", name)
	v.need(top.AnyOf == nil && top.OneOf == nil && top.AllOf == nil && top.Not == nil && top.Enum == nil, "%s has a combinator at the top level", name)
	for key := range top.Properties {
		v.need(propertyKey.MatchString(key), "the property key %q is invalid", key)
	}
}

// closed holds an output schema to the demands of constrained decoding.
func (v *verdict) closed(data json.RawMessage, allRequired bool) {
	v.schema(data, func(s *jsonschema.Schema) {
		v.need(s.MinLength == nil, "the schema keyword minLength is not supported")
		if s.Type == "object" {
			extra, _ := json.Marshal(s.AdditionalProperties)
			v.need(string(extra) == "false", "the schema must set additionalProperties to false")
			v.need(!allRequired || len(s.Required) == len(s.Properties), "the schema must require every property")
		}
	})
}

func (v *verdict) schema(data json.RawMessage, rule func(*jsonschema.Schema)) *jsonschema.Schema {
	top := new(jsonschema.Schema)
	err := json.Unmarshal(data, top)
	if err == nil {
		_, err = top.Resolve(nil)
	}
	v.need(err == nil, "the schema is invalid: %v", err)
	for queue := []*jsonschema.Schema{top}; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; s != nil {
			rule(s)
			queue = slices.Concat(queue, []*jsonschema.Schema{s.Items}, s.AnyOf, s.OneOf, s.AllOf, s.PrefixItems,
				slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.Defs)))
		}
	}
	return top
}
