package schema

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"time"
)

var errNoForm = errors.New("has no JSON Schema")

// Infer returns the schema of the JSON that encoding/json decodes into a type, or into what it points to.
func Infer(typ reflect.Type) (json.RawMessage, error) {
	s, err := inference{}.bare(pointee(typ))
	if err != nil {
		return nil, err
	}
	return json.Marshal(s)
}

// InferObject is [Infer] for a tool's arguments, which are always an object.
func InferObject(typ reflect.Type) (json.RawMessage, error) {
	s, err := inference{}.bare(pointee(typ))
	if err != nil {
		return nil, err
	} else if !s.allows("object") {
		return nil, fmt.Errorf("its input type %v must be a struct or a map, or otherwise be read from a JSON object", typ)
	}
	s.types = []string{"object"}
	return json.Marshal(s)
}

func pointee(typ reflect.Type) reflect.Type {
	for typ.Kind() == reflect.Pointer && typ.Elem() != typ {
		typ = typ.Elem()
	}
	return typ
}

func implements[I any](typ reflect.Type) bool {
	return reflect.PointerTo(typ).Implements(reflect.TypeFor[I]())
}

// An inference holds the types that it is inside.
type inference []reflect.Type

func (in inference) shape(typ reflect.Type) (*shape, error) {
	s, err := in.bare(pointee(typ))
	if err == nil && typ.Kind() == reflect.Pointer {
		s = s.orNull()
	}
	return s, err
}

// bare is for a type that is no pointer.
func (in inference) bare(typ reflect.Type) (*shape, error) {
	if slices.Contains(in, typ) {
		return nil, fmt.Errorf("the type %v holds itself, and so %w unless it is given one", typ, errNoForm)
	}
	in = append(slices.Clip(in), typ)
	if text, ok := declaredBy(typ); ok {
		return readDeclared(typ, text, len(in) > 1)
	}
	switch {
	case typ == reflect.TypeFor[time.Time]():
		return of("string").with("format", "date-time"), nil
	case typ == reflect.TypeFor[json.Number]():
		return of("number"), nil
	case typ == reflect.TypeFor[big.Int]():
		return of("integer"), nil
	case implements[json.Unmarshaler](typ):
		return in.probe(typ)
	case implements[encoding.TextUnmarshaler](typ):
		if string(zeroOf(typ)) == `"00000000-0000-0000-0000-000000000000"` {
			return of("string").with("format", "uuid"), nil
		}
		return of("string"), nil
	}
	return in.plain(typ)
}

// plain goes by a type's kind, and not by its methods.
func (in inference) plain(typ reflect.Type) (s *shape, err error) {
	switch zero := reflect.Zero(typ); {
	case zero.CanInt() && typ.Bits() < 64 && typ.Kind() != reflect.Int:
		return of("integer").with("minimum", int64(-1)<<(typ.Bits()-1)).with("maximum", int64(1)<<(typ.Bits()-1)-1), nil
	case zero.CanInt():
		return of("integer"), nil
	case zero.CanUint() && typ.Bits() < 64 && typ.Kind() != reflect.Uint:
		return of("integer").with("minimum", 0).with("maximum", int64(1)<<typ.Bits()-1), nil
	case zero.CanUint():
		return of("integer").with("minimum", 0), nil
	case zero.CanFloat():
		return of("number"), nil
	}
	switch typ.Kind() {
	case reflect.Bool:
		return of("boolean"), nil
	case reflect.String:
		return of("string"), nil
	case reflect.Interface:
		return of(), nil
	case reflect.Struct:
		return in.object(typ)
	case reflect.Map:
		return in.dictionary(typ)
	case reflect.Array:
		s = of("array").with("minItems", typ.Len()).with("maxItems", typ.Len())
	case reflect.Slice:
		if typ.Elem().Kind() == reflect.Uint8 && !encodesItself(typ.Elem()) {
			return of("null", "string").with("contentEncoding", "base64"), nil
		}
		s = of("null", "array")
	default:
		return nil, fmt.Errorf("the type %v %w", typ, errNoForm)
	}
	s.items, err = in.shape(typ.Elem())
	return s, err
}

func (in inference) dictionary(typ reflect.Type) (*shape, error) {
	values, err := in.shape(typ.Elem())
	s := of("object").with("additionalProperties", values)
	switch key := typ.Key(); {
	case key.Kind() == reflect.String, implements[encoding.TextUnmarshaler](key):
	case integerPattern(key) != "":
		s.with("propertyNames", of("string").with("pattern", integerPattern(key)))
	default:
		return nil, fmt.Errorf("the type %v %w, as its keys cannot be read from text", typ, errNoForm)
	}
	return s, err
}

// integerPattern is empty for a type that is no integer.
func integerPattern(typ reflect.Type) string {
	if zero := reflect.Zero(typ); zero.CanInt() {
		return `^-?[0-9]+$`
	} else if zero.CanUint() {
		return `^[0-9]+$`
	}
	return ""
}
