package agentfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

var (
	secretKey = regexp.MustCompile(`(?i)(^key|^token|(api|auth|access)[-_ ]?(key|token)|secret|password|authorization)$`)
	// Other text in a key's place may be a value that slipped there, and is not repeated.
	plainKey = regexp.MustCompile(`^[\pL_ -]{1,28}\d?$`)
)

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
	mapping, ok := v.node.(*ast.MappingNode)
	if !ok {
		d.fail(v.line, `%s must be made of "key: value" pairs, with the keys %s`, v.name, strings.Join(keys, ", "))
		o.flawed = true
		return o
	}
	for _, pair := range mapping.Values {
		key, _ := scalar(pair.Key)
		line := lineOf(pair.Key)
		if earlier, ok := o.members[key]; ok {
			d.fail(line, "%s is already set on line %d", key, earlier.line)
		} else if slices.Contains(keys, key) {
			o.members[key] = value{name: key, node: pair.Value, line: line}
		} else {
			d.refuse(key, line, keys)
			o.flawed = true
		}
	}
	return o
}

func (d *decoder) refuse(key string, line int, keys []string) {
	switch {
	case !plainKey.MatchString(key):
		d.fail(line, "unknown key; the keys here are %s", strings.Join(keys, ", "))
	case secretKey.MatchString(key):
		d.fail(line, "%s is refused, as secrets do not belong in this file; put the key in an environment variable and name that in api_key_env", key)
	default:
		d.fail(line, "unknown key %q; the nearest valid key is %q", key, nearest(key, keys))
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

// nearest discounts a difference in length, so that a key with a word left
// out finds its full form and not merely the shortest key.
func nearest(key string, keys []string) string {
	key = strings.ToLower(key)
	score := func(valid string) int {
		return 3*distance(key, valid) - 2*max(len(valid)-len(key), 0)
	}
	return slices.MinFunc(keys, func(a, b string) int { return score(a) - score(b) })
}

// distance is the number of bytes to insert, delete or replace to make a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
