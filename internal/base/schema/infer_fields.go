package schema

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A field is one member of a struct's JSON.
type field struct {
	reflect.StructField
	name    string
	options []string
	// Of fields with one name, encoding/json takes the one of lowest rank, if there is only one.
	rank int
}

func (in inference) object(typ reflect.Type) (*shape, error) {
	s := of("object").with("additionalProperties", false)
	var required []string
	all := fieldsOf([]reflect.Type{typ})
	for i, f := range all {
		others := slices.Delete(slices.Clone(all), i, i+1)
		if slices.ContainsFunc(others, func(other field) bool { return other.name == f.name && other.rank <= f.rank }) {
			continue
		}
		property, err := in.property(f)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		s.properties.add(f.name, property)
		if !slices.Contains(f.options, "omitempty") && !slices.Contains(f.options, "omitzero") {
			required = append(required, f.name)
		}
	}
	if required != nil {
		s.with("required", required)
	}
	return s, nil
}

// fieldsOf returns the fields of the last of some structs, each embedded in the one before.
func fieldsOf(path []reflect.Type) (fields []field) {
	for f := range path[len(path)-1].Fields() {
		tag := strings.Split(f.Tag.Get("json"), ",")
		inner := pointee(f.Type)
		embeds := f.Anonymous && inner.Kind() == reflect.Struct
		switch {
		case f.Tag.Get("json") == "-", !f.IsExported() && !embeds:
		case tag[0] != "":
			fields = append(fields, field{f, tag[0], tag[1:], 2 * len(path)})
		case !embeds:
			fields = append(fields, field{f, f.Name, tag[1:], 2*len(path) + 1})
		case !slices.Contains(path, inner):
			fields = append(fields, fieldsOf(append(slices.Clip(path), inner))...)
		}
	}
	return fields
}

func (in inference) property(f field) (*shape, error) {
	typ := pointee(f.Type)
	s, err := in.bare(typ)
	if err != nil {
		return nil, err
	}
	if slices.Contains(f.options, "string") {
		s = cmp.Or(quoted(typ), s)
	}
	if tag, ok := f.Tag.Lookup("jsonschema"); ok {
		if err := s.readTag(tag); err != nil {
			return nil, fmt.Errorf("its jsonschema tag: %w", err)
		}
	}
	if f.Type.Kind() == reflect.Pointer {
		s = s.orNull()
	}
	return s, nil
}

// quoted returns the shape of a field with the option "string", or nil for a type that ignores it.
func quoted(typ reflect.Type) *shape {
	var pattern string
	switch {
	case reflect.Zero(typ).CanFloat(), typ == reflect.TypeFor[json.Number]():
		pattern = `^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$`
	case typ.Kind() == reflect.Bool:
		pattern = `^(true|false)$`
	case typ.Kind() == reflect.String:
		pattern = `^".*"$`
	default:
		pattern = integerPattern(typ)
	}
	switch {
	case pattern == "":
		return nil
	case implements[json.Unmarshaler](typ):
		return of("string")
	case implements[encoding.TextUnmarshaler](typ):
		pattern = `^".*"$`
	}
	return of("string").with("pattern", pattern)
}
