// Package union gives JSON to an interface with a fixed set of variants, which a member named "type" tells apart.
package union

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
)

// ErrUntagged is returned for an object that does not say which variant it is.
var ErrUntagged = errors.New(`the object has no "type"`)

// A Union holds the variants of the interface T, each a pointer to a struct.
type Union[T any] struct {
	types map[string]reflect.Type
	tags  map[reflect.Type]string
}

// declared lets a description of the JSON find the variants, without their package exporting them.
var declared = map[reflect.Type]map[string]reflect.Type{}

// Of declares a union by its tags. It is for a package's variables.
func Of[T any](variants map[string]T) *Union[T] {
	u := &Union[T]{map[string]reflect.Type{}, map[reflect.Type]string{}}
	for tag, variant := range variants {
		t := reflect.TypeOf(variant).Elem()
		u.types[tag], u.tags[t] = t, tag
	}
	declared[reflect.TypeFor[T]()] = u.types
	return u
}

// Variants returns the struct of each tag of an interface, or nil if that is no union.
func Variants(t reflect.Type) map[string]reflect.Type { return maps.Clone(declared[t]) }

// Marshal encodes a variant with its tag first. The variant comes by value, which has no MarshalJSON to recurse into.
func (u *Union[T]) Marshal(variant any) ([]byte, error) {
	tag, ok := u.tags[reflect.TypeOf(variant)]
	if !ok {
		return nil, &json.UnsupportedTypeError{Type: reflect.TypeOf(variant)}
	}
	fields, err := json.Marshal(variant)
	if err != nil {
		return nil, err
	}
	return append([]byte(`{"type":"`+tag+`",`), fields[1:]...), nil
}

// Unmarshal decodes a variant, and leaves it to unknown if its tag is not listed.
func (u *Union[T]) Unmarshal(data []byte, unknown func(tag string) (T, error)) (variant T, _ error) {
	tag, err := Tag(data)
	if err != nil {
		return variant, err
	} else if u.types[tag] == nil {
		return unknown(tag)
	}
	variant = reflect.New(u.types[tag]).Interface().(T)
	return variant, json.Unmarshal(data, variant)
}

// Tag returns which variant an object is.
func Tag(data []byte) (string, error) {
	var head struct {
		Type string `json:"type"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Type == "" {
		err = ErrUntagged
	}
	return head.Type, err
}
