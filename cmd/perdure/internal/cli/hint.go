package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/perdure-run/agents/internal/base/safe"
)

// A commandLine is a perdure command for the user to paste into a shell.
type commandLine struct {
	name, data  string
	args, flags []string
}

// command returns a command that reaches the same runtime as this one.
func (a *app) command(name string, args ...string) commandLine {
	return commandLine{name: name, data: a.data, args: args}
}

// with adds a flag, unless its value is empty.
func (c commandLine) with(flag, value string) commandLine {
	if value != "" {
		c.flags = slices.Concat(c.flags, []string{flag, value})
	}
	return c
}

func (c commandLine) String() string {
	flags := c.with("--data", c.data).flags
	words := slices.Concat(c.args, flags)
	if slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "-") }) {
		words = slices.Concat(flags, []string{"--"}, c.args)
	}
	line := []string{"perdure", c.name}
	for _, word := range words {
		line = append(line, quote(word))
	}
	return strings.Join(line, " ")
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-]+(~[0-9a-f]{16})?$`)

// quote makes one word of a POSIX shell, with no control character in it.
func quote(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case safe.Line(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	var quoted strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b >= utf8.RuneSelf-1 || b == '\'' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return "$'" + quoted.String() + "'"
}

// and adds a flag that takes no value.
func (c commandLine) and(flag string) commandLine {
	c.flags = append(slices.Clip(c.flags), flag)
	return c
}
