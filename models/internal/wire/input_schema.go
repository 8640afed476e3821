package wire

import (
	"bytes"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxSchemaDepth bounds the work on a schema, which is read again at each level.
const maxSchemaDepth = 32

var (
	anything    = json.RawMessage("{}")
	combinators = []string{"allOf", "anyOf", "oneOf"}
	typeNames   = []string{"null", "boolean", "object", "array", "number", "integer", "string"}
)

// plainObject returns a tool's schema as the plain object that providers insist
// on at the top. What has to go is described in words.
func plainObject(root json.RawMessage) object {
	top := inline(root, root)
	properties := readObject(top.get("properties"))
	var moved, alternatives object
	for _, keyword := range append([]string{"not", "enum"}, combinators...) {
		if value := top.take(keyword); value != nil {
			moved.set(keyword, value)
		}
	}
	// A model may be unable to write an argument that is not among the properties.
	for _, keyword := range combinators {
		for _, variant := range read[[]json.RawMessage](moved.get(keyword)) {
			for _, p := range readObject(inline(root, variant).get("properties")) {
				alternatives.set(p.name, write(append(read[[]json.RawMessage](alternatives.get(p.name)), p.value)))
			}
		}
	}
	for _, p := range alternatives {
		properties.setDefault(p.name, object{{"anyOf", p.value}}.json())
	}
	top.set("type", write("object"))
	top.set("properties", properties.json())
	declareRequired(&top)
	if moved != nil {
		top.describe("The arguments must also be valid under " + string(moved.json()))
	}
	return top
}

// inline replaces a schema's own reference by what it refers to.
func inline(root, schema json.RawMessage) object {
	o := readObject(schema)
	if ref := o.take("$ref"); ref != nil {
		for _, m := range readObject(resolve(root, ref)) {
			o.setDefault(m.name, m.value)
		}
	}
	return o
}

// resolve returns what a reference points to within root, or nil.
func resolve(root, ref json.RawMessage) json.RawMessage {
	pointer, err := url.PathUnescape(read[string](ref))
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	for _, step := range steps[1:] {
		if list := read[[]json.RawMessage](root); list == nil {
			root = readObject(root).get(strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~"))
		} else if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
			root = list[i]
		} else {
			return nil
		}
	}
	return root
}

// repair mends what makes a provider refuse a whole request, at every level of
// a schema: the forms of older drafts, and the slips of schema generators.
func repair(root json.RawMessage) json.RawMessage {
	repaired := repairLevel(root, root, 0)
	if bytes.Contains(repaired, []byte(`"$ref"`)) {
		// The first pass may have moved what a reference points to.
		return repairLevel(repaired, repaired, 0)
	}
	return repaired
}

func repairLevel(root, schema json.RawMessage, depth int) json.RawMessage {
	o := readObject(schema)
	switch {
	case string(schema) == "false":
		return schema
	case o == nil, depth > maxSchemaDepth:
		return anything
	}
	if ref := o.get("$ref"); ref != nil && resolve(root, ref) == nil {
		o.take("$ref")
	}
	modernize(&o)
	for i, m := range o {
		o[i].value = withSubschemas(m, func(inner json.RawMessage) json.RawMessage { return repairLevel(root, inner, depth+1) })
	}
	return o.json()
}

// withSubschemas returns a keyword's value with each schema in it changed.
func withSubschemas(keyword member, change func(json.RawMessage) json.RawMessage) json.RawMessage {
	switch keyword.name {
	case "properties", "patternProperties", "$defs", "definitions":
		named := readObject(keyword.value)
		for i, m := range named {
			named[i].value = change(m.value)
		}
		return named.json()
	case "allOf", "anyOf", "oneOf", "prefixItems":
		list := read[[]json.RawMessage](keyword.value)
		if len(list) == 0 {
			list = []json.RawMessage{anything}
		}
		for i, schema := range list {
			list[i] = change(schema)
		}
		return write(list)
	case "items", "not":
		return change(keyword.value)
	case "additionalProperties":
		if string(keyword.value) != "true" {
			return change(keyword.value)
		}
	}
	return keyword.value
}

// modernize makes one level valid under draft 2020-12, which Anthropic checks.
func modernize(o *object) {
	types := o.types()
	if len(types) == 0 || slices.ContainsFunc(types, func(name string) bool { return !slices.Contains(typeNames, name) }) {
		o.take("type")
	}
	if read[[]json.RawMessage](o.get("items")) != nil {
		o.set("prefixItems", o.take("items"))
	}
	if slices.Contains(types, "array") {
		// OpenAI demands it.
		o.setDefault("items", anything)
	}
	for _, bound := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		exclusive, limit := bound[0], bound[1]
		switch flag := string(o.get(exclusive)); {
		case flag == "true" && o.get(limit) != nil:
			o.set(exclusive, o.take(limit))
		case flag == "true", flag == "false":
			o.take(exclusive)
		}
	}
	if read[[]string](o.get("required")) == nil {
		o.take("required")
	}
	if slices.Contains(types, "object") {
		declareRequired(o)
	}
}

// declareRequired adds the properties that are only named as required, which Gemini refuses.
func declareRequired(o *object) {
	required := read[[]string](o.get("required"))
	if len(required) == 0 {
		return
	}
	properties := readObject(o.get("properties"))
	for _, name := range required {
		properties.setDefault(name, anything)
	}
	o.set("properties", properties.json())
}

func (o object) types() []string {
	if name := read[string](o.get("type")); name != "" {
		return []string{name}
	}
	return read[[]string](o.get("type"))
}

// describe adds a sentence to a schema's description.
func (o *object) describe(sentence string) {
	o.set("description", write(strings.TrimSpace(read[string](o.get("description"))+" "+sentence)))
}
