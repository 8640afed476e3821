package agents

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// argumentValues are all that a call has for one argument.
type argumentValues struct {
	All []argumentValue
	// Missing says that some place which could hold the argument lacks it, or holds null or nothing.
	Missing bool
}

// valuesAt returns the values under names that are joined by dots. A key that is repeated, or is in
// another letter case, adds its values too, since decoders differ in which they take. The JSON must be valid.
func valuesAt(arguments json.RawMessage, path string) (found argumentValues) {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	found.read(decoder, strings.Split(path, "."))
	return found
}

func (v *argumentValues) read(decoder *json.Decoder, names []string) {
	token, _ := decoder.Token()
	if _, opens := token.(json.Delim); !opens {
		if v.Missing = v.Missing || len(names) > 0 || token == nil; len(names) == 0 && token != nil {
			_, isNumber := token.(json.Number)
			v.All = append(v.All, argumentValue{Text: fmt.Sprint(token), IsNumber: isNumber})
		}
		return
	}
	held := false
	for decoder.More() {
		if token == json.Delim('[') {
			held = true
			v.read(decoder, names)
			continue
		}
		key, _ := decoder.Token()
		switch name := fmt.Sprint(key); {
		case len(names) == 0:
			held = true
			v.read(decoder, nil)
		case strings.EqualFold(name, names[0]):
			held = held || name == names[0]
			v.read(decoder, names[1:])
		default:
			_ = decoder.Decode(new(json.RawMessage))
		}
	}
	_, _ = decoder.Token()
	v.Missing = v.Missing || !held
}
