package schema

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// A declarer is a type that gives its own schema.
type declarer interface{ JSONSchema() json.RawMessage }

// attempt runs a type's own method on a zero value, for which it may not be ready.
func attempt(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}

func declaredBy(typ reflect.Type) (text json.RawMessage, ok bool) {
	own, ok := reflect.TypeAssert[declarer](reflect.New(typ))
	if !ok {
		return nil, false
	}
	panicked := attempt(func() error { text = own.JSONSchema(); return nil }) != nil
	if typ.Kind() == reflect.Struct && !implements[json.Unmarshaler](typ) && !implements[encoding.TextUnmarshaler](typ) {
		// The method of an embedded struct is promoted, but knows only that struct's fields.
		for f := range typ.Fields() {
			if f.Anonymous && pointee(f.Type) != typ {
				if inner, ok := declaredBy(pointee(f.Type)); ok && (panicked || bytes.Equal(inner, text)) {
					return nil, false
				}
			}
		}
	}
	return text, true
}

func readDeclared(typ reflect.Type, text json.RawMessage, nested bool) (*shape, error) {
	err := Lint(text)
	root, _ := decode(text)
	walk(root, func(n node) {
		if nested && n["$ref"] != nil {
			err = errors.New("it cannot have a $ref, as the type is inside another")
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the JSONSchema method of %v: %w", typ, err)
	}
	s := of(typesOf(root)...)
	var keywords map[string]json.RawMessage
	_ = json.Unmarshal(text, &keywords) // known to be an object
	for keyword, value := range keywords {
		if keyword == "enum" {
			s.with(keyword, root[keyword])
		} else if keyword != "type" {
			s.with(keyword, value)
		}
	}
	return s, nil
}

func encodesItself(typ reflect.Type) bool {
	return implements[json.Marshaler](typ) || implements[encoding.TextMarshaler](typ)
}

// zeroOf returns the JSON of a type's zero value, or nil if the type does not write its own.
func zeroOf(typ reflect.Type) (text json.RawMessage) {
	if encodesItself(typ) {
		_ = attempt(func() (err error) { text, err = json.Marshal(reflect.New(typ).Interface()); return err }) // then it tells nothing
	}
	return text
}

// try decodes a sample. A mistyped one is refused for its type, and not for its value.
func try(typ reflect.Type, sample string) (mistyped bool, err error) {
	err = attempt(func() error { return json.Unmarshal([]byte(sample), reflect.New(typ).Interface()) })
	_, mistyped = errors.AsType[*json.UnmarshalTypeError](err)
	return mistyped, err
}

var samples = map[string][]string{
	"string": {`""`, `"1"`}, "number": {"0.5"}, "integer": {"1"}, "boolean": {"true"}, "array": {"[]"}, "object": {"{}"},
}

// probe finds the shape of a type that decodes itself, by what it writes and
// what it reads. In doubt it allows too much, which the type can still refuse.
func (in inference) probe(typ reflect.Type) (*shape, error) {
	plain, err := in.plain(typ)
	if errors.Is(err, errNoForm) {
		plain = of()
	} else if err != nil {
		return nil, err
	}
	zero := zeroOf(typ)
	s := of(typesRead(typ, typeOfJSON(zero))...)
	if typ.Kind() == reflect.Slice && s.allows("array") {
		s = s.orNull()
	}
	switch {
	case s.allows("object") && typ.Kind() == reflect.Struct && readsFields(typ, plain, zero):
		s.properties, s.keywords = plain.properties, plain.keywords
	case s.allows("object") && typ.Kind() == reflect.Map && plain.keywords != nil && reads(typ, `{"1":%s}`, plain.keywords["additionalProperties"].(*shape)):
		s.keywords = plain.keywords
	case s.allows("array") && plain.items != nil && reads(typ, `[%s]`, plain.items):
		s.items = plain.items
	default:
		for _, name := range namesIn(zero) {
			s.properties.add(name, of())
		}
	}
	return s, nil
}

// typesRead returns the types of JSON that a type may read, or nil for all.
func typesRead(typ reflect.Type, written string) (types []string) {
	for _, name := range []string{"string", "number", "integer", "boolean", "array", "object"} {
		// What a type writes rules out the others that it refuses, except that zero is a whole number in any case.
		needsProof := written != "" && written != "null" && (name != "number" || written != "integer")
		possible := slices.ContainsFunc(samples[name], func(sample string) bool {
			mistyped, err := try(typ, sample)
			return err == nil || (!mistyped && !needsProof)
		})
		if (possible || name == written) && (name != "integer" || !slices.Contains(types, "number")) {
			types = append(types, name)
		}
	}
	if all := len(types) == 5 && slices.Contains(types, "number"); all || types == nil {
		return nil
	} else if written == "null" {
		return append([]string{"null"}, types...)
	}
	return types
}

// reads reports whether a type may read a part of some shape, in a frame.
func reads(typ reflect.Type, frame string, part *shape) bool {
	i := slices.IndexFunc(part.types, func(name string) bool { return name != "null" })
	if i < 0 {
		return true
	}
	mistyped, _ := try(typ, fmt.Sprintf(frame, samples[part.types[i]][0]))
	return !mistyped
}

// readsFields reports whether a struct's JSON has its fields' names. It frees the fields that are read in another form.
func readsFields(typ reflect.Type, plain *shape, zero json.RawMessage) (heeded bool) {
	for _, name := range namesIn(zero) {
		if !slices.ContainsFunc(plain.properties, func(p member[*shape]) bool { return p.name == name }) {
			return false
		}
	}
	emptyMistyped, emptyErr := try(typ, "{}")
	for _, p := range plain.properties {
		name, _ := json.Marshal(p.name) // a string always encodes
		frame := "{" + string(bytes.ReplaceAll(name, []byte("%"), []byte("%%"))) + ":%s}"
		for _, sample := range []string{"true", "[[]]"} {
			mistyped, err := try(typ, fmt.Sprintf(frame, sample))
			heeded = heeded || mistyped != emptyMistyped || (err == nil) != (emptyErr == nil)
		}
		if !reads(typ, frame, p.value) {
			p.value.types, p.value.properties, p.value.items = nil, nil, nil
			maps.DeleteFunc(p.value.keywords, func(keyword string, _ any) bool { return keyword != "description" })
		}
	}
	return heeded
}

func namesIn(object json.RawMessage) []string {
	root, _ := decode(object) // anything else has none
	return slices.Sorted(maps.Keys(root))
}

// typeOfJSON is empty for no JSON.
func typeOfJSON(text json.RawMessage) string {
	for _, name := range []string{"integer", "number", "string", "boolean", "array", "object", "null"} {
		if Check(fmt.Appendf(nil, `{"type":%q}`, name), text) == nil {
			return name
		}
	}
	return ""
}
