package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

var typeNames = []string{"string", "number", "integer", "boolean", "array", "object", "null"}

// Lint reports a hand-written schema that does not compile, or that does and can never be met.
func Lint(text json.RawMessage) error {
	if _, err := Compile(text); err != nil {
		return err
	}
	root, err := decode(text)
	if draft, ok := root["$schema"].(string); ok && draft != draft2020 && strings.Replace(draft, "https:", "http:", 1) != draft7 {
		return fmt.Errorf("$schema must be %s or %s, or be left out", draft2020, draft7)
	}
	walk(root, func(n node) {
		types, _ := n["type"].([]any)
		for _, value := range append(types, n["type"]) {
			if name, ok := value.(string); ok && !slices.Contains(typeNames, name) {
				err = fmt.Errorf("the type %.20q is not one of %s", name, strings.Join(typeNames, ", "))
			}
		}
	})
	return err
}
