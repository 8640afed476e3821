package openapi

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"
	"time"
)

type schema struct {
	Ref           string             `json:"$ref,omitempty"`
	Type          string             `json:"type,omitempty"`
	Description   string             `json:"description,omitempty"`
	Format        string             `json:"format,omitempty"`
	Encoding      string             `json:"contentEncoding,omitempty"`
	Const         string             `json:"const,omitempty"`
	Items         *schema            `json:"items,omitempty"`
	Properties    map[string]*schema `json:"properties,omitempty"`
	Required      []string           `json:"required,omitempty"`
	Values        *schema            `json:"additionalProperties,omitempty"`
	OneOf         []*schema          `json:"oneOf,omitempty"`
	Discriminator *discriminator     `json:"discriminator,omitempty"`
}

type discriminator struct {
	Property string            `json:"propertyName"`
	Mapping  map[string]string `json:"mapping"`
}

func builtIn() map[reflect.Type]schema {
	return map[reflect.Type]schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[time.Time]():       {Type: "string", Format: "date-time"},
		reflect.TypeFor[[]byte]():          {Type: "string", Encoding: "base64"},
	}
}

// Foreign documents a type as an object that another specification defines.
func Foreign[T any](d *Document, description string) {
	d.known[reflect.TypeFor[T]()] = schema{Type: "object", Description: description}
}

// Union documents an interface whose variants each encode their own "type".
// A union must be added before one that holds it.
func Union[T any](d *Document, variants ...T) {
	union := &schema{Discriminator: &discriminator{Property: "type", Mapping: map[string]string{}}}
	d.name(reflect.TypeFor[T](), union)
	for _, variant := range variants {
		var tag struct{ Type string }
		data, _ := json.Marshal(variant) // a zero variant always encodes
		_ = json.Unmarshal(data, &tag)
		ref := d.schemaOf(reflect.TypeOf(variant))
		object := d.schemas[nameOf(reflect.TypeOf(variant).Elem())]
		object.Properties["type"], object.Required = &schema{Type: "string", Const: tag.Type}, append(object.Required, "type")
		union.OneOf, union.Discriminator.Mapping[tag.Type] = append(union.OneOf, ref), ref.Ref
	}
}

// schemaOf returns a reference for a struct, and nil for nil.
func (d *Document) schemaOf(t reflect.Type) *schema {
	if t == nil {
		return nil
	}
	if known, ok := d.known[t]; ok {
		return &known
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.schemaOf(t.Elem())
	case reflect.String:
		return &schema{Type: "string"}
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.Int, reflect.Int64:
		return &schema{Type: "integer"}
	case reflect.Float64:
		return &schema{Type: "number"}
	case reflect.Slice:
		return &schema{Type: "array", Items: d.schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: d.schemaOf(t.Elem())}
	case reflect.Struct:
		object := &schema{Type: "object", Properties: map[string]*schema{}}
		d.name(t, object)
		d.addFields(object, t)
		return d.schemaOf(t)
	}
	panic("openapi: no schema for " + t.String())
}

func (d *Document) addFields(object *schema, t reflect.Type) {
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		object.Properties[name] = d.schemaOf(field.Type)
		object.Properties[name].Description = field.Tag.Get("doc")
		if !strings.Contains(options, "omit") {
			object.Required = append(object.Required, name)
		}
	}
}

func (d *Document) name(t reflect.Type, s *schema) {
	if d.schemas[nameOf(t)] != nil {
		panic("openapi: two types are named " + nameOf(t))
	}
	d.schemas[nameOf(t)], d.known[t] = s, schema{Ref: "#/components/schemas/" + nameOf(t)}
}

// nameOf gives page[agents.Event] the name EventPage.
func nameOf(t reflect.Type) string {
	name, argument, _ := strings.Cut(strings.TrimSuffix(t.Name(), "]"), "[")
	return argument[strings.LastIndex(argument, ".")+1:] + strings.ToUpper(name[:1]) + name[1:]
}
