package openapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/union"
)

func builtIn() map[reflect.Type]*jsonschema.Schema {
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[agents.Decimal]():  {AnyOf: []*jsonschema.Schema{{Type: "number", Minimum: new(0.0)}, {Type: "null"}}},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}
}

// Foreign documents a type as an object that another specification defines.
func Foreign[T any](d *Document, description string) {
	d.known[reflect.TypeFor[T]()] = &jsonschema.Schema{Type: "object", Description: description}
}

// schemaOf returns nil for nil, and otherwise a schema in which each struct and union is a reference.
func (d *Document) schemaOf(t reflect.Type) *jsonschema.Schema {
	if t == nil {
		return nil
	}
	return d.infer(t, t)
}

// infer has the library do so, and stop at the types that parts lead to.
func (d *Document) infer(t reflect.Type, parts ...reflect.Type) *jsonschema.Schema {
	stops := map[reflect.Type]*jsonschema.Schema{}
	for _, part := range parts {
		for d.declare(part); d.known[part] == nil && slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, part.Kind()); d.declare(part) {
			part = part.Elem()
		}
		stops[part] = d.known[part]
	}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: stops})
	if err != nil {
		panic(err)
	}
	dropNull(schema)
	return schema
}

// dropNull is for what Go could send as null, and the gateway leaves out or sends empty.
func dropNull(s *jsonschema.Schema) {
	if s == nil {
		return
	} else if len(s.Types) == 2 {
		s.Type = s.Types[1]
	}
	s.Types = nil
	for _, inner := range append(slices.Collect(maps.Values(s.Properties)), s.Items, s.AdditionalProperties) {
		dropNull(inner)
	}
}

func (d *Document) declare(t reflect.Type) {
	variants, values := union.Variants(t), d.enums[t.String()]
	switch {
	case d.known[t] != nil:
	case values != nil:
		d.known[t] = &jsonschema.Schema{Type: "string", Enum: values}
	case variants != nil:
		d.addUnion(d.name(t), variants)
	case t.Kind() == reflect.Struct:
		var fields []reflect.Type
		for _, field := range reflect.VisibleFields(t) {
			if field.IsExported() && !field.Anonymous && field.Tag.Get("json") != "-" {
				fields = append(fields, field.Type)
			}
		}
		object := d.name(t)
		*object = *d.infer(t, fields...)
		object.AdditionalProperties = nil // a later release may add some
		object.Description = d.comments[t.String()]
		d.describeFields(t, object)
	}
}

// describeFields gives each property its field's comment, unless a tag has described it.
func (d *Document) describeFields(t reflect.Type, object *jsonschema.Schema) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			d.describeFields(field.Type, object)
		} else if property := object.Properties[name]; property != nil && property.Description == "" {
			property.Description = d.comments[t.String()+"."+field.Name]
		}
	}
}

func (d *Document) addUnion(schema *jsonschema.Schema, variants map[string]reflect.Type) {
	mapping := map[string]string{}
	for _, tag := range slices.Sorted(maps.Keys(variants)) {
		ref := d.schemaOf(variants[tag])
		object := d.schemas[nameOf(variants[tag])]
		object.Properties["type"], object.Required = &jsonschema.Schema{Type: "string", Const: new(any(tag))}, append(object.Required, "type")
		schema.OneOf, mapping[tag] = append(schema.OneOf, ref), ref.Ref
	}
	schema.Extra = map[string]any{"discriminator": map[string]any{"propertyName": "type", "mapping": mapping}}
}

// name returns the component for a type, to be filled in. The type is a reference from now on, also inside itself.
func (d *Document) name(t reflect.Type) *jsonschema.Schema {
	name := nameOf(t)
	if d.schemas[name] != nil {
		panic(fmt.Sprintf("openapi: two types are named %s", name))
	}
	d.schemas[name], d.known[t] = &jsonschema.Schema{}, &jsonschema.Schema{Ref: "#/components/schemas/" + name}
	return d.schemas[name]
}

// nameOf gives page[agents.Event] the name EventPage.
func nameOf(t reflect.Type) string {
	name, argument, _ := strings.Cut(strings.TrimSuffix(t.Name(), "]"), "[")
	return argument[strings.LastIndex(argument, ".")+1:] + strings.ToUpper(name[:1]) + name[1:]
}
