// Package safe makes text fit to be taken in, and to be shown. Text from a model, a tool or
// another user could move the cursor, or reorder what an approver reads. So
// control characters are shown as escapes.
package safe

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

func isControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line escapes a field that must stay on one line.
func Line(text string) string { return escape(text, isControl, goEscape) }

// Text escapes a reply, which keeps its newlines and tabs.
func Text(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return escape(text, func(r rune) bool { return r != '\n' && r != '\t' && isControl(r) }, goEscape)
}

// JSON escapes what encoding/json leaves raw, and keeps the value as it
// was. Since that loses nothing, it brings invisible characters to light too.
func JSON(text string) string {
	// Valid JSON has these three only between its tokens.
	return escape(text, func(r rune) bool {
		return r != '\n' && r != '\t' && r != '\r' && (isControl(r) || unicode.Is(unicode.Cf, r))
	}, jsonEscape)
}

// escape also turns each byte that is not UTF-8 into U+FFFD, as a lone 0x9b starts an escape sequence.
func escape(text string, unsafe func(rune) bool, spell func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(spell(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func goEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonEscape(r rune) string {
	if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
