package agentfile

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/perdure-run/agents/internal/core/limits"
)

const maxMistakes = 20

// A decoder turns nodes into values. On a mistake its methods note it and
// return a zero value, so that one load reports all that is wrong.
type decoder struct {
	path  string
	lines []string
	// cuts are the comments that follow a value, and blanks, by their lines, those that stand in the place of one.
	cuts     map[*token.Token]cut
	blanks   map[int]cut
	mistakes []error
}

// A value is what the file gives for one key or list item.
type value struct {
	name string
	node ast.Node
	line int
}

func (v value) set() bool { return v.node != nil && v.node.Type() != ast.NullType }

func (v value) isMapping() bool { return v.set() && v.node.Type() == ast.MappingType }

func (d *decoder) errorAt(line int, format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if line >= 1 && line <= len(d.lines) && strings.ContainsAny(d.lines[line-1], noBreakSpaces) {
		text += "; " + noBreakHint
	}
	return fmt.Errorf("%s:%d: %s", d.path, line, text)
}

func (d *decoder) fail(line int, format string, args ...any) {
	if len(d.mistakes) < maxMistakes {
		d.mistakes = append(d.mistakes, d.errorAt(line, format, args...))
	}
}

// check notes another package's error.
func (d *decoder) check(line int, err error) {
	if err != nil {
		d.fail(line, "%s", limits.Reason(err))
	}
}

// scalar gives numbers and booleans as they were written, so that 007 stays 007.
func scalar(node ast.Node) (text string, ok bool) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return n.Value.Value, true
	case ast.ScalarNode:
		return n.GetToken().Value, true
	}
	return "", false
}

func (d *decoder) text(v value) string {
	if !v.set() {
		return ""
	}
	text, ok := scalar(v.node)
	if !ok {
		d.fail(v.line, "%s must be a single value; put text that has a colon or brackets in quotes", v.name)
	}
	return text
}

func (d *decoder) word(v value) string { return strings.TrimSpace(d.text(v)) }

// list takes a lone item for a list of one.
func (d *decoder) list(v value) []value {
	if !v.set() {
		return nil
	}
	sequence, ok := v.node.(*ast.SequenceNode)
	if !ok {
		return []value{v}
	}
	items := make([]value, len(sequence.Values))
	for i, node := range sequence.Values {
		items[i] = value{name: "an item of " + v.name, node: node, line: lineOf(node)}
	}
	return items
}

// each gives nil for a key that is not set and an empty list for "[]", which a subagent tells apart.
func each[T any](d *decoder, v value, read func(value) T) []T {
	if !v.set() {
		return nil
	}
	items := []T{}
	for _, item := range d.list(v) {
		items = append(items, read(item))
	}
	return items
}

var (
	yesWords = []string{"true", "yes", "on"}
	noWords  = []string{"false", "no", "off"}
)

func (d *decoder) flag(v value) bool {
	word := strings.ToLower(d.word(v))
	if v.set() && !slices.Contains(yesWords, word) && !slices.Contains(noWords, word) {
		d.fail(v.line, "%s must be true or false", v.name)
	}
	return slices.Contains(yesWords, word)
}

// statedFlag is nil for a key that is left out, and refuses one that is left empty.
func (d *decoder) statedFlag(v value) *bool {
	if v.node == nil {
		return nil
	} else if !v.set() {
		d.fail(v.line, "%s must be true or false", v.name)
	}
	return new(d.flag(v))
}

// choice refuses an empty value, which would fall back to the loosest permissions.
func (d *decoder) choice(v value, choices ...string) string {
	word := strings.ToLower(d.word(v))
	if v.node != nil && !slices.Contains(choices, word) {
		d.fail(v.line, "%s must be one of %s", v.name, strings.Join(choices, ", "))
	}
	return word
}

func (d *decoder) count(v value) int {
	if !v.set() {
		return 0
	}
	n, err := strconv.Atoi(d.word(v))
	if err != nil || n < 0 {
		d.fail(v.line, "%s must be a whole number in digits alone, such as 4096", v.name)
	}
	return n
}

func (d *decoder) temperature(v value) *float64 {
	if !v.set() {
		return nil
	}
	t, err := strconv.ParseFloat(d.word(v), 64)
	if err != nil || math.IsNaN(t) || t < 0 || t > 2 {
		d.fail(v.line, "%s must be a number from 0 to 2, such as 0.7", v.name)
	}
	return &t
}

var leadingDays = regexp.MustCompile(`^(\d{1,5})d(\d.*)?$`)

// duration reads Go's durations, and days, which suit approvals better.
func (d *decoder) duration(v value) time.Duration {
	if !v.set() {
		return 0
	}
	text := strings.ReplaceAll(strings.ToLower(d.word(v)), " ", "")
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(24*days) + "h" + match[2]
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		d.fail(v.line, "%s must be a duration with a unit, such as 90s, 15m, 1h30m or 7d", v.name)
	}
	return duration
}

// positive is for a count whose zero would be taken for the default.
func (d *decoder) positive(v value) int {
	before := len(d.mistakes)
	n := d.count(v)
	if v.set() && n == 0 && len(d.mistakes) == before {
		d.fail(v.line, "%s must be at least 1", v.name)
	}
	return n
}
