package schema

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The keywords that hold schemas, by whether those apply to the same value or to its parts.
var (
	sameValue = keywords{
		plain: []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"},
		named: []string{"dependentSchemas", "dependencies"},
	}
	otherValues = keywords{
		plain: []string{
			"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains",
			"additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema",
		},
		named: []string{"properties", "patternProperties", "$defs", "definitions"},
	}
)

// A plain keyword holds a schema or a list of them, and a named one an object of them.
type keywords struct{ plain, named []string }

func (k keywords) subschemas(n node) []node {
	var values []any
	for _, keyword := range k.plain {
		list, _ := n[keyword].([]any)
		values = append(append(values, n[keyword]), list...)
	}
	for _, keyword := range k.named {
		members, _ := n[keyword].(node)
		values = slices.AppendSeq(values, maps.Values(members))
	}
	var found []node
	for _, value := range values {
		if inner, ok := value.(node); ok {
			found = append(found, inner)
		}
	}
	return found
}

func walk(n node, visit func(node)) {
	visit(n)
	for _, inner := range append(sameValue.subschemas(n), otherValues.subschemas(n)...) {
		walk(inner, visit)
	}
}

// target returns what a JSON pointer refers to within root, or nil.
func target(root node, ref string) any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var at any = root
	for _, step := range steps[1:] {
		list, _ := at.([]any)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			at = list[i]
		} else {
			members, _ := at.(node)
			at = members[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		}
	}
	return at
}

// mostApplied bounds the schemas that one schema applies to a single value.
const mostApplied = 10_000

// checkReferences refuses pointers that go round without reaching into the
// value. The validator would follow them until the stack overflows, which no
// recover survives. Other kinds of reference could hide such a loop.
func checkReferences(text json.RawMessage) (err error) {
	root, _ := decode(text) // true and false are schemas too, and refer to nothing
	counted := map[string]int{}
	var applied func(node) int
	applied = func(n node) int {
		count := 1
		if ref, ok := n["$ref"].(string); ok {
			if _, seen := counted[ref]; !seen {
				counted[ref] = mostApplied // what a way back here finds
				inner, _ := target(root, ref).(node)
				counted[ref] = applied(inner)
			}
			count += counted[ref]
		}
		for _, inner := range sameValue.subschemas(n) {
			count += applied(inner)
		}
		return min(count, mostApplied)
	}
	walk(root, func(n node) {
		ref, _ := n["$ref"].(string)
		switch nested := n["$id"] != nil && reflect.ValueOf(n).Pointer() != reflect.ValueOf(root).Pointer(); {
		case err != nil:
		case nested || n["$dynamicRef"] != nil || (n["$ref"] != nil && ref != "#" && !strings.HasPrefix(ref, "#/")):
			err = errors.New(`its schema may refer only by pointers such as "#/$defs/name", with no $dynamicRef and no inner $id`)
		case applied(n) == mostApplied:
			err = errors.New("its schema's references form a loop, or are too many to follow")
		}
	})
	return err
}
