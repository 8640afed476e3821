// Package names checks the names of agents and people, and finds what a misspelt name was meant to be.
package names

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var agentSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckAgent reports a name that no agent can have.
func CheckAgent(name string) error {
	if !agentSyntax.MatchString(name) {
		return fmt.Errorf("an agent's name has up to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit; %.120q does not", name)
	}
	return nil
}

// PersonBytes bounds the name of an approver or owner.
const PersonBytes = 256

// CheckPerson reports a name that no approver or owner can have.
func CheckPerson(name string) error {
	if name == "" || len(name) > PersonBytes || name != strings.TrimSpace(name) || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a person's name has 1 to %d bytes of text, with no space at either end; %.80q does not", PersonBytes, name)
	}
	return nil
}

// SamePerson ignores the case of ASCII letters only, since Unicode folds some distinct letters onto them.
func SamePerson(a, b string) bool { return FoldPerson(a) == FoldPerson(b) }

// FoldPerson returns the spelling that all of a person's spellings share.
func FoldPerson(name string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, name)
}

// Among reports whether a person is one of some people.
func Among(people []string, name string) bool {
	return slices.ContainsFunc(people, func(other string) bool { return SamePerson(other, name) })
}
