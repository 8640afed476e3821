// Package setting finds the plain settings of a struct by their tags, so that a
// new one is validated, inherited and read from agent files with no more code.
//
// The tag `setting:"key,options…"` gives the key in a file. The options are:
//
//	own       a subagent does not inherit it
//	root      only a root agent has it
//	positive  a file may not give zero, which would be taken for the default
//	off       a negative value turns it off, which a file says with "off"
//
// The tag `choices:"a b c"` lists the values of a string.
package setting

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A Setting is one field.
type Setting struct {
	// Name is the field's, and Key is for a file.
	Name, Key                string
	Own, Root, Positive, Off bool
	Choices                  []string
	// Value can be set.
	Value reflect.Value
}

// Of returns the settings of a struct, in their order.
func Of[T any](holder *T) (settings []Setting) {
	for field, value := range reflect.ValueOf(holder).Elem().Fields() {
		if tag, ok := field.Tag.Lookup("setting"); ok {
			words := strings.Split(tag, ",")
			has := func(option string) bool { return slices.Contains(words[1:], option) }
			settings = append(settings, Setting{
				Name: field.Name, Key: words[0], Own: has("own"), Root: has("root"), Positive: has("positive"), Off: has("off"),
				Choices: strings.Fields(field.Tag.Get("choices")), Value: value,
			})
		}
	}
	return settings
}

// Check refuses a negative number, a string that is not among the choices, and what its own Validate does.
func (s Setting) Check() error {
	if own, ok := reflect.TypeAssert[interface{ Validate() error }](s.Value); ok && own.Validate() != nil {
		return fmt.Errorf("%s: %w", s.Name, own.Validate())
	}
	switch {
	case s.Value.CanInt() && s.Value.Int() < 0 && !s.Off:
		return fmt.Errorf("%s cannot be negative", s.Name)
	case len(s.Choices) > 0 && !s.Value.IsZero() && !slices.Contains(s.Choices, s.Value.String()):
		return fmt.Errorf("%s %q is not one of %s", s.Name, s.Value.String(), strings.Join(s.Choices, ", "))
	}
	return nil
}

// Descend turns the settings of a parent into those of its subagent.
func Descend[T any](parent, subagent *T) {
	own := Of(subagent)
	for i, s := range Of(parent) {
		if !s.Root && (s.Own || !own[i].Value.IsZero()) {
			s.Value.Set(own[i].Value)
		}
	}
}
