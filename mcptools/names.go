package mcptools

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"
)

const maxName = 128

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func plainName(name string) string { return notInName.ReplaceAllString(name, "_") }

// identify gives each tool its id, and sorts them by it so that a provider's
// prompt cache outlasts a server's change of order. A character that no id may
// hold becomes an underscore. If that makes two alike, or the name is too long,
// a hash tells them apart. Of tools with one name, the first is kept.
func identify(server string, tools []*tool) []*tool {
	slices.SortStableFunc(tools, func(a, b *tool) int { return strings.Compare(a.name, b.name) })
	tools = slices.CompactFunc(tools, func(a, b *tool) bool { return a.name == b.name })
	alike := map[string]int{}
	for _, t := range tools {
		alike[plainName(t.name)]++
	}
	for _, t := range tools {
		name := plainName(t.name)
		if len(name) > maxName || (name != t.name && alike[name] > 1) {
			suffix := "-" + digest(t.name)[:10]
			name = name[:min(len(name), maxName-len(suffix))] + suffix
		}
		t.spec.ID = server + "." + name
	}
	slices.SortStableFunc(tools, func(a, b *tool) int { return strings.Compare(a.spec.ID, b.spec.ID) })
	return slices.CompactFunc(tools, func(a, b *tool) bool { return a.spec.ID == b.spec.ID })
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// named returns the tool that a setting names, or nil.
func named(tools []*tool, name string) *tool {
	for _, t := range tools {
		if t.name == name || t.spec.ID == t.server.name+"."+name {
			return t
		}
	}
	return nil
}

// matches takes every spelling, since a tool left on by mistake is the worse error.
func (t *tool) matches(globs []string) bool {
	_, short, _ := strings.Cut(t.spec.ID, ".")
	for _, glob := range globs {
		for _, spelling := range []string{t.name, plainName(t.name), short, t.spec.ID} {
			if matched, _ := path.Match(glob, spelling); matched || glob == spelling {
				return true
			}
		}
	}
	return false
}
