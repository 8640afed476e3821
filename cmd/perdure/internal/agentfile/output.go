package agentfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/schema"
)

func (d *decoder) outputType(v value) *agents.OutputType {
	if !v.set() {
		return nil
	}
	if !v.isMapping() {
		d.fail(v.line, `output_schema must be a JSON Schema, written in place, as in "output_schema: {type: object}"`)
		return nil
	}
	before := len(d.mistakes)
	output := &agents.OutputType{Schema: d.json(v)}
	if len(d.mistakes) == before {
		d.checkKeywords(v)
	}
	if err := schema.Lint(output.Schema); err != nil && len(d.mistakes) == before {
		d.fail(v.line, "output_schema: %v", err)
	}
	return output
}

// checkKeywords refuses what JSON Schema would pass over, and so leave unchecked.
func (d *decoder) checkKeywords(v value) {
	for _, item := range d.list(v) {
		if !item.isMapping() {
			continue
		}
		for _, member := range d.pairs(item) {
			switch keyword := member.name; {
			case schema.HoldsSchemas(keyword):
				d.checkKeywords(member)
			case schema.NamesSchemas(keyword) && member.isMapping():
				for _, named := range d.pairs(member) {
					d.checkKeywords(named)
				}
			case !slices.Contains(schema.Keywords, keyword) && !strings.HasPrefix(keyword, "x-"):
				d.refuseKeyword(member)
			}
		}
	}
}

func (d *decoder) refuseKeyword(member value) {
	keyword, near := member.name, names.Nearest(member.name, schema.Keywords)
	hint := fmt.Sprintf("the nearest valid one is %q", near)
	switch {
	case keyword == "nullable":
		hint = `write "type: [string, null]"`
	case member.isMapping() && names.Distance(keyword, near) > 2:
		hint = "a field goes under properties"
	}
	if plainKey.MatchString(strings.TrimPrefix(keyword, "$")) {
		d.fail(member.line, "unknown keyword %q; %s", keyword, hint)
	} else {
		d.fail(member.line, "unknown keyword; %s", hint)
	}
}

// json keeps the order of keys, which is the order in which a model writes its answer.
func (d *decoder) json(v value) json.RawMessage {
	switch _, isScalar := scalar(v.node); {
	case isScalar && v.name == "pattern":
		d.literal(v)
	case slices.Contains([]string{"description", "title", "const", "default", "an item of enum", "an item of examples"}, v.name):
		d.checkWhole(v, v.name == "description")
	}
	d.checkSpaces(v.line, v.node)
	var items [][]byte
	switch node := v.node.(type) {
	case *ast.MappingNode:
		for _, member := range d.pairs(v) {
			text := d.json(member)
			if member.name == "type" {
				// YAML reads the type null as a value.
				text = nameNull(text)
			}
			items = append(items, bytes.Join([][]byte{quote(member.name), text}, []byte(":")))
		}
		return enclose("{", items, "}")
	case *ast.SequenceNode:
		for _, item := range d.list(v) {
			items = append(items, d.json(item))
		}
		return enclose("[", items, "]")
	case *ast.NullNode:
		return json.RawMessage("null")
	case *ast.BoolNode:
		return json.RawMessage(strings.ToLower(d.text(v)))
	case *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		// Digits stay as they were written. YAML takes JSON's 1e6 for text.
		if text := []byte(d.text(v)); !isQuoted(node) && json.Valid(text) {
			return text
		} else if _, isText := node.(*ast.StringNode); !isText {
			d.fail(v.line, "write this number as JSON does, such as 0.5, or put it in quotes to make it text")
		}
	}
	return quote(d.text(v))
}

func isQuoted(node ast.Node) bool {
	kind := node.GetToken().Type
	return kind == token.SingleQuoteType || kind == token.DoubleQuoteType
}

func nameNull(text json.RawMessage) json.RawMessage {
	var types []*string
	if string(text) == "null" {
		return quote("null")
	} else if json.Unmarshal(text, &types) != nil {
		return text
	}
	var items [][]byte
	for _, name := range types {
		items = append(items, quote(*cmp.Or(name, new("null"))))
	}
	return enclose("[", items, "]")
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func enclose(open string, items [][]byte, end string) json.RawMessage {
	return json.RawMessage(open + string(bytes.Join(items, []byte(","))) + end)
}

// outputValidation gives an empty list for "false", so that a subagent does not inherit the hook.
func (d *decoder) outputValidation(agent object) []agents.Hook {
	v := agent.get("output_validation")
	var opts agents.ValidationOptions
	switch {
	case !v.set():
		return nil
	case v.isMapping():
		o := d.object(v, "corrections", "reject")
		opts = agents.ValidationOptions{Corrections: d.positive(o.get("corrections")), Reject: d.flag(o.get("reject"))}
	case !d.flag(v):
		return []agents.Hook{}
	}
	return []agents.Hook{agents.ValidateOutput(&opts)}
}
