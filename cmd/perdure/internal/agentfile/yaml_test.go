package agentfile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents/cmd/perdure/internal/agentfile"
)

func TestAnchorsAliasesAndMergesMeanWhatTheySpellOut(t *testing.T) {
	want, err := load(t, local+`instructions: "Be brief.\n"
approvals: {timeout: 7d, approvers: [a, b], quorum: 2}
permissions:
  client_tools: [x.a, x.b, x.c]
  default: ask
  rules:
    - {tools: x.a, decision: ask, approvals: {timeout: 7d, approvers: [a, b], quorum: 2}}
    - {tools: x.b, decision: ask, approvals: {timeout: 1h, approvers: [a, b], quorum: 2}}
    - {tools: x.c, sensitive: [{argument: a, min: 1}], decision: allow, approvals: {timeout: 7d, approvers: [a, b], quorum: 2}}
subagents:
  - {name: one, description: Reads., instructions: "Be brief.\n"}
  - {name: two, description: Reads., instructions: "Be brief.\n"}
`)
	require.NoError(t, err)
	got, err := load(t, local+`instructions: &brief |
  Be brief.
approvals: &terms
  timeout: 7d
  approvers: &people
  - a
  - b
  quorum: 2
permissions:
  client_tools: [x.a, x.b, x.c]
  default: &ask ask
  rules:
    - &first {tools: x.a, decision: *ask, approvals: *terms}
    - tools: x.b
      decision: *ask
      approvals:
        timeout: 1h
        <<: *terms
        approvers: *people
    - <<: [{sensitive: [{argument: a, min: 1}], decision: allow}, *first]
      tools: x.c
subagents:
  - &reader
    name: one
    description: Reads.
    instructions: *brief
  - {<<: *reader, name: two}
`)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAnAliasIsTheLatestValueWithItsName(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var lines []string
		var values []any
		anchors := map[string]any{}
		for i := range rapid.IntRange(1, 8).Draw(rt, "items") {
			name, other := rapid.StringMatching(`[abc]`).Draw(rt, "name"), rapid.StringMatching(`[abc]`).Draw(rt, "other")
			var value any = i
			text := fmt.Sprint(i)
			if earlier, ok := anchors[other]; ok && other != name {
				forms := map[string]any{"[*%s, 1]": []any{earlier, 1}, "{k: *%s}": map[string]any{"k": earlier}, "\n      k: *%s": map[string]any{"k": earlier}}
				form := rapid.SampledFrom([]string{"[*%s, 1]", "{k: *%s}", "\n      k: *%s"}).Draw(rt, "form")
				text, value = fmt.Sprintf(form, other), forms[form]
			}
			anchors[name] = value
			lines, values = append(lines, "    - &"+name+" "+text, "    - *"+name), append(values, value, value)
		}
		agent, err := load(t, local+"output_schema:\n  const:\n"+strings.Join(lines, "\n"))
		require.NoError(rt, err)
		want, _ := json.Marshal(map[string]any{"const": values})
		require.JSONEq(rt, string(want), string(agent.OutputType.Schema))
	})
}

func TestWhatAliasesRepeatCountsTowardsTheLimits(t *testing.T) {
	chain := func(first, next string, n int) string {
		text := local + "output_schema:\n  const:\n  - &a0 " + first + "\n"
		for i := range n {
			text += fmt.Sprintf("  - &a%d %s\n", i+1, strings.ReplaceAll(next, "*", fmt.Sprint("*a", i)))
		}
		return text
	}
	for _, c := range []struct{ content, want string }{
		{chain("[]", "[*, *, *, *, *, *, *, *, *]", 100), "limit of 10000 keys"},
		{chain("{a: 1}", "{<<: [*, *]}", 100), "limit of 10000 keys"},
		{chain(strings.Repeat("a", 200_000), "[*, *]", 3), "limit of 1 MiB"},
		{chain("a", strings.Repeat("[", 80)+"*"+strings.Repeat("]", 80), 3), "limit of 200 levels"},
	} {
		_, err := load(t, c.content)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestTextThatYAMLWouldCutOrChangeIsRefused(t *testing.T) {
	const rule = "permissions:\n  default: allow\n  rules:\n  - tools: a.b\n    decision: allow\n    denylist:\n    - argument: a\n      pattern: "
	for content, want := range map[string]string{
		"instructions: Refund order #4711 only if broken":            ":3: instructions is cut short at a #",
		"instructions: Be kind. #4711 is broken":                     ":3: instructions is cut short",
		"instructions: Press the # key":                              ":3: instructions is cut short",
		"instructions: Refund\n  order #4711 only":                   ":3: instructions is cut short",
		"instructions: Refund order\n  #4711 only\nname: a":          ":3: instructions is cut short",
		"instructions: #1 rule is kindness\nname: a":                 ":3: instructions is cut short",
		"instructions: 2 #4711":                                      ":3: instructions is cut short",
		"description: &d Handles #returns":                           ":3: description is cut short",
		rule + `order #\d+`:                                          ":10: pattern is cut short",
		"mcp:\n  a:\n    command: a\n    env:\n      ROOM: #general": ":7: ROOM is cut short",
		"output_schema:\n  description: The # of items":              ":4: description is cut short",
		"output_schema:\n  enum:\n  - #fff\n  - red":                 ":5: an item of enum is cut short",
		rule + `"\d+"`:                                                             ":10: in double quotes a backslash starts an escape",
		rule + `"\bdrop\b"`:                                                        ":10: in double quotes a backslash starts an escape",
		`mcp: {a: {command: ["C:\Users\me"]}}`:                                     ":3: in double quotes a backslash starts an escape",
		`mcp: {a: {command: ["C:\tools\run"]}}`:                                    ":3: in double quotes a backslash starts an escape",
		`instructions: "Look in C:\Users\someone"`:                                 ":3: in double quotes a backslash starts an escape",
		`instructions: "Look in D:\users and D:\xray"`:                             ":3: in double quotes a backslash starts an escape",
		`{"description": "\u00e9\"", "instructions": "\xray"}`:                     "in double quotes a backslash starts an escape",
		"description: |\n  é\n\n  b\n# why\nname: 'a'\ninstructions:\t\"\\users\"": ":9: in double quotes a backslash starts an escape",
		"name:\u00a0a": "no-break space",
		"name: a\ndescription:\u00a0b\ninstructions: c":                           "no-break space",
		"approvals:\n\u00a0\u00a0timeout: 1d":                                     "no-break space",
		"instructions: |\n  a\n\u00a0\u00a0b\n":                                   "no-break space",
		"output_schema: {enum: [a,\u00a0b]}":                                      "no-break space",
		"output_schema:\n  properties:\n    \u00a0a: {}":                          "no-break space",
		"mcp: {a: {command: a, disabled_tools: *_all}}":                           ":3: no anchor before this alias has its name; put a value that starts with * in quotes",
		"approvals: &a {approvers: *a}":                                           ":3: this alias is inside the value that it names",
		"name: &a b\napprovals: {<<: *a}":                                         ":4: << takes",
		"name: !!str a":                                                           ":3: tags are not supported",
		"name: &a [b]\napprovals: {*a : c}":                                       ":4: a key must be a single value",
		"system_prompt: a":                                                        `write "instructions"`,
		"tools: [a]":                                                              "MCP servers under mcp",
		"mcpServers: {}":                                                          `write "mcp"`,
		"output_schema:\n  type: object\n  requierd: [a]":                         `:5: unknown keyword "requierd"; the nearest valid one is "required"`,
		"output_schema: {properties: {a: {items: {maxlength: 1}}}}":               `unknown keyword "maxlength"; the nearest valid one is "maxLength"`,
		"output_schema: {anyOf: [{$ref: '#/$defs/a'}], $defs: {a: {enums: [1]}}}": `the nearest valid one is "enum"`,
		"output_schema: {type: object, verdict: {type: string}}":                  `unknown keyword "verdict"; a field goes under properties`,
		"output_schema: {type: string, nullable: true}":                           `write "type: [string, null]"`,
		"output_schema: {minLength: -1}":                                          "output_schema: minLength: -1 is less than 0",
	} {
		_, err := load(t, local+content)
		assert.ErrorContains(t, err, want, "%q", content)
	}
}

func TestCommentsAndTextThatCannotBeMistakenAreKept(t *testing.T) {
	for content, want := range map[string]string{
		`instructions: "Refund order #4711" #why`:                                          "Refund order #4711",
		"instructions: | #why\n  # Role\n  Order #4711":                                    "# Role\nOrder #4711",
		"instructions: Use C# and a#b":                                                     "Use C# and a#b",
		"instructions: Be brief. # why":                                                    "Be brief.",
		"instructions: Be brief  # why":                                                    "Be brief",
		"instructions: Be brief\n#name: a\n  # why":                                        "Be brief",
		"instructions: Be brief\nmax_iterations: 3 #enough":                                "Be brief",
		`instructions: "\\users \x41\u00e9\U0001F642"`:                                     `\users Aé🙂`,
		"output_schema:\n  type: string #why\n  const: 1 #why\n  enum:\n    - a\n    #- b": "",
		"instructions: # why\n  Be brief":                                                  "Be brief",
		"instructions: Note\u00a0:\u00a0oui":                                               "Note\u00a0:\u00a0oui",
		"output_schema: {x-note: 1, properties: {requierd: {default: {nullable: 1}}}}":     "",
	} {
		agent, err := load(t, local+content)
		if assert.NoError(t, err, "%q", content) {
			assert.Equal(t, want, agent.Instructions)
		}
	}
}

func TestNoJumbleOfYAMLPanics(t *testing.T) {
	pieces := []string{"&a ", "*a", "<<", ": ", "- ", "? ", "\n", "\n  ", " #", "#", "[", "]", "{", "}", ",", `"`, `\u`, "|", "\t", "\u00a0", "b", "instructions: ", "output_schema:"}
	path := filepath.Join(t.TempDir(), "agent.yaml")
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 12).Draw(rt, "pieces"), "")
		for _, key := range []string{"", "instructions: ", "output_schema:\n  const: "} {
			require.NoError(rt, os.WriteFile(path, []byte(local+key+text), 0o600))
			if _, err := agentfile.Load(path); err != nil {
				require.ErrorContains(rt, err, "agent.yaml")
			}
		}
	})
}
