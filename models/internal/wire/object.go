package wire

import (
	"bytes"
	"encoding/json"
	"slices"
)

// An object is a JSON object that keeps its order, since a model fills in
// properties in the order in which it reads them.
type object []member

type member struct {
	name  string
	value json.RawMessage
}

// readObject returns nil for JSON that is absent, invalid or of another type.
func readObject(data json.RawMessage) object {
	d := json.NewDecoder(bytes.NewReader(data))
	if open, _ := d.Token(); open != json.Delim('{') || !json.Valid(data) {
		return nil
	}
	o := object{}
	for d.More() {
		// Neither can fail in a valid object.
		token, _ := d.Token()
		var m member
		_ = d.Decode(&m.value)
		m.name, _ = token.(string)
		o = append(o, m)
	}
	return o
}

// read returns the zero T for JSON that is absent or of another type.
func read[T string | []string | []json.RawMessage](data json.RawMessage) (value T) {
	if json.Unmarshal(data, &value) != nil {
		var zero T
		return zero
	}
	return value
}

func write[T string | []string | []json.RawMessage](value T) json.RawMessage {
	data, _ := json.Marshal(value) // raw values come from valid JSON
	return data
}

func (o object) index(name string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.name == name })
}

func (o object) get(name string) json.RawMessage {
	if i := o.index(name); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(name string, value json.RawMessage) {
	if i := o.index(name); i >= 0 {
		(*o)[i].value = value
	} else {
		*o = append(*o, member{name, value})
	}
}

// setDefault leaves a member that is already there alone.
func (o *object) setDefault(name string, value json.RawMessage) {
	if o.index(name) < 0 {
		*o = append(*o, member{name, value})
	}
}

// take removes a member and returns its value, or nil if there is none.
func (o *object) take(name string) json.RawMessage {
	value := o.get(name)
	*o = slices.DeleteFunc(*o, func(m member) bool { return m.name == name })
	return value
}

func (o object) json() json.RawMessage {
	out := []byte("{")
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, write(m.name)...), ':'), m.value...)
	}
	return append(out, '}')
}
