package agentfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"
)

// This file refuses text that YAML reads otherwise than its writer may have meant.

const (
	noBreakSpaces = "\u00a0\u2007\u202f"
	noBreakHint   = "this line has a no-break space, which YAML does not take for a space; type its spaces again"
	backslashHint = `in double quotes a backslash starts an escape; use single quotes, as in '\d+' or 'C:\tools', or double each backslash`
)

// A cut is a comment that may be the rest of the unquoted text before it.
type cut struct {
	// tight is true of "#4711", and false of "# why".
	tight bool
	// midSentence says that one space parts it from text with no full stop.
	midSentence bool
}

var sentenceEnd = regexp.MustCompile(`[.!?。！？]$`)

// findCuts notes each by the token before it. It must run before the parser, which drops comments.
func (d *decoder) findCuts(tokens token.Tokens) {
	d.cuts, d.blanks = map[*token.Token]cut{}, map[int]cut{}
	var keyColumn int
	for _, t := range tokens {
		if t.Type == token.MappingValueType && t.Prev != nil {
			keyColumn = t.Prev.Position.Column
		}
		if t.Type != token.CommentType || t.Prev == nil {
			continue
		}
		first, _ := utf8.DecodeRuneInString(t.Value)
		c := cut{tight: t.Value != "" && !unicode.IsSpace(first) && first != '#'}
		lead, _, _ := strings.Cut(t.Origin, "#")
		gap := t.Prev.Origin[len(strings.TrimRight(t.Prev.Origin, " \t\n")):] + lead
		_, indent, ownLine := strings.Cut(gap, "\n")
		switch opens := t.Prev.Type == token.MappingValueType || t.Prev.Type == token.SequenceEntryType; {
		case opens && !ownLine:
			d.blanks[t.Position.Line] = c
		case !ownLine:
			c.midSentence = gap == " " && !sentenceEnd.MatchString(t.Prev.Value)
			d.cuts[t.Prev] = c
		case t.Prev.PreviousType() == token.MappingValueType && len(indent) >= keyColumn && !strings.Contains(indent, "\n"):
			// It stands where the text would go on.
			d.cuts[t.Prev] = c
		}
	}
}

// freeText reads a value in which a space and a # have a place.
func (d *decoder) freeText(v value) string {
	d.checkWhole(v, false)
	return d.text(v)
}

// prose reads sentences, in which even a # between spaces may be a word.
func (d *decoder) prose(v value) string {
	d.checkWhole(v, true)
	return d.text(v)
}

func (d *decoder) checkWhole(v value, prose bool) {
	var c cut
	switch _, isScalar := scalar(v.node); {
	case !isScalar || isQuoted(v.node) || v.node.Type() == ast.LiteralType:
	case !v.set():
		c = d.blanks[v.line]
	case prose || v.node.Type() == ast.StringType:
		c = d.cuts[v.node.GetToken()]
	}
	if c.tight || (prose && c.midSentence) {
		d.fail(v.line, "%s is cut short at a #, which starts a comment; put the text in quotes, or the comment on a line of its own", v.name)
	}
}

var codeEscape = regexp.MustCompile(`\\[xuU][[:xdigit:]]*`)

// checkEscapes refuses an escape that YAML lacks. The lexer takes any letters for
// the digits of a code, as in "C:\Users", so it is shown an escape that it knows it lacks.
func (d *decoder) checkEscapes(text string) error {
	digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}
	text = codeEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape[2:]) < digits[escape[1]] {
			return `\q`
		}
		return escape
	})
	if t := lexer.Tokenize(text).InvalidToken(); t != nil && strings.Contains(t.Error, "escape") {
		return d.errorAt(t.Position.Line, "%s", backslashHint)
	}
	return nil
}

// escaped matches what becomes of \b in a pattern, and of a Windows path, in double quotes.
var escaped = regexp.MustCompile(`[\x00\a\x08\f\v\x{85}\x{2028}\x{2029}]|^([A-Z]:|\.\.?)[\t\n\r\x1b]`)

// literal reads a pattern, a path or an argument, in which each character counts.
func (d *decoder) literal(v value) string {
	text := d.freeText(v)
	if v.set() && v.node.GetToken().Type == token.DoubleQuoteType && escaped.MatchString(text) {
		d.fail(v.line, "%s", backslashHint)
	}
	d.checkSpaces(v.line, v.node)
	return text
}

// checkSpaces refuses unquoted text that begins with a no-break space, which would be a part of it.
func (d *decoder) checkSpaces(line int, node ast.Node) {
	if text, ok := node.(*ast.StringNode); ok && !isQuoted(node) && strings.IndexAny(text.Value, noBreakSpaces) == 0 {
		d.fail(line, "a key or a value starts with a stray character")
	}
}
