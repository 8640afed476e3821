package agentfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/perdure-run/agents/internal/base/names"
)

// Other text in a key's place may be a value that slipped there, and is not repeated.
var plainKey = regexp.MustCompile(`^[\pL_ -]{1,28}\d?$`)

// An object is a mapping whose keys have been checked.
type object struct {
	value
	members map[string]value
	// flawed says that a key that seems to be missing may be among those refused.
	flawed bool
}

func (o object) get(key string) value { return o.members[key] }

func (d *decoder) object(v value, keys ...string) object {
	o := object{value: v, members: map[string]value{}}
	if !v.isMapping() {
		d.fail(v.line, `%s must be made of "key: value" pairs, with the keys %s`, v.name, strings.Join(keys, ", "))
		o.flawed = true
		return o
	}
	for _, member := range d.pairs(v) {
		if slices.Contains(keys, member.name) {
			o.members[member.name] = member
		} else {
			d.refuse(member, keys)
			o.flawed = true
		}
	}
	return o
}

// pairs returns a mapping's members in order, each named by its key.
func (d *decoder) pairs(v value) (members []value) {
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		if v.set() {
			d.fail(v.line, `%s must be made of "name: value" pairs`, v.name)
		}
		return nil
	}
	lines := map[string]int{}
	for _, pair := range mapping.Values {
		key, _ := scalar(pair.Key)
		if earlier, ok := lines[key]; ok {
			d.fail(lineOf(pair.Key), "%s is already set on line %d", mention(key), earlier)
			continue
		}
		lines[key] = lineOf(pair.Key)
		d.checkSpaces(lines[key], pair.Key)
		members = append(members, value{name: key, node: pair.Value, line: lines[key]})
	}
	return members
}

// mention returns a key if it is safe to repeat.
func mention(key string) string {
	if !plainKey.MatchString(key) {
		return "this key"
	}
	return key
}

// homes says where keys belong that are often tried elsewhere, and have no near neighbour there.
var homes = map[string]string{
	"approval_timeout": `write "approvals: {timeout: 7d}"`,
	"args":             `put them in command, as in "command: [mcp-files, ./docs]"`,
	"ignore_hints":     `a server's hints are now ignored by default, so remove it, or write "trust_hints: true" where it was false`,
}

// synonyms are what other programs call an agent's keys, in lower case and without underscores.
var synonyms = map[string]string{
	"systemprompt": `write "instructions"`,
	"system":       `write "instructions"`,
	"prompt":       `write "instructions"`,
	"mcpservers":   `write "mcp", and give each server a url or a command`,
	"tools":        "a file's agent has the tools of the MCP servers under mcp, and those under builtin_tools; tools of your own need Go",
	"memory":       `write "builtin_tools: [memory]", and perhaps memory_policy`,
}

func (d *decoder) refuse(member value, keys []string) {
	synonym := synonyms[strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(member.name))]
	switch key := member.name; {
	case !plainKey.MatchString(key):
		d.fail(member.line, "unknown key; the keys here are %s", strings.Join(keys, ", "))
	case secretKey.MatchString(key) || (key == "url" && slices.Contains(keys, "url_env")):
		d.refuseSecret(member.line, key, secretsHome(keys))
	case homes[key] != "":
		d.fail(member.line, "unknown key %q; %s", key, homes[key])
	case synonym != "" && slices.Contains(keys, "instructions"):
		d.fail(member.line, "unknown key %q; %s", key, synonym)
	case slices.Contains(rootKeys, key):
		d.fail(member.line, "%s belongs at the top of the file, and holds for subagents too", key)
	default:
		d.fail(member.line, "unknown key %q; the nearest valid key is %q", key, names.Nearest(key, keys))
	}
}

// required reports a missing key, unless a mistake already noted may explain it.
func (d *decoder) required(o object, key, example string) value {
	v := o.get(key)
	if !v.set() && !o.flawed {
		d.fail(o.line, "%s needs the key %s, as in %q", o.name, key, example)
	}
	return v
}
