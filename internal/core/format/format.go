// Package format numbers the shapes that releases give to histories and the archive.
//
// A field that a later format adds to anything a workflow takes in has the tag
// since:"2". A worker of format 1 drops such a field when it decodes it. So a
// run of format 1 drops it on every worker, and all replay that run alike.
package format

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"
)

// A Number is a format. A later one is greater.
type Number int

const (
	// One is that of the first release.
	One Number = 1
	// Two adds pauses, doubts, resumed turns, usage by attempt, times and authors, a second look at calls that have waited,
	// sleeps, outside events, questions and background tasks.
	Two Number = 2

	Current = Two
)

func (n Number) lacks(field reflect.StructField) bool {
	since, _ := strconv.Atoi(field.Tag.Get("since")) // with no tag, a field has always been there
	return Number(since) > n
}

// Trim clears the fields of a value, at any depth, that a format lacks.
func Trim[T any](n Number, value *T) {
	if n < Current {
		n.trim(reflect.ValueOf(value))
	}
}

func (n Number) trim(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		n.trim(v.Elem())
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			n.trim(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); n.lacks(field) {
				v.Field(i).SetZero()
			} else if field.IsExported() {
				n.trim(v.Field(i))
			}
		}
	}
}

// UnknownField returns the first key of a JSON object that T has and a format lacks, or "".
func UnknownField[T any](n Number, object []byte) string {
	decoder := json.NewDecoder(strings.NewReader(string(object)))
	if open, _ := decoder.Token(); n >= Current || open != json.Delim('{') {
		return ""
	}
	for {
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok || decoder.Decode(new(json.RawMessage)) != nil {
			return ""
		}
		for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); n.lacks(field) && strings.EqualFold(name, key) {
				return key
			}
		}
	}
}
