package chat

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/perdure-run/agents/internal/base/safe"
)

// The terminal's own palette suits a light background and a dark one.
var (
	plain   = lipgloss.NewStyle()
	faint   = plain.Faint(true)
	bold    = plain.Bold(true)
	accent  = plain.Foreground(lipgloss.Blue).Bold(true)
	good    = plain.Foreground(lipgloss.Green)
	caution = plain.Foreground(lipgloss.Yellow)
	bad     = plain.Foreground(lipgloss.Red)
)

// Only the chat itself writes in the margin, so no reply can pass for a question or for the user.
const margin = "  "

// marked puts a mark in the margin of a block's first line.
func marked(mark, block string) string {
	return mark + " " + strings.ReplaceAll(block, "\n", "\n"+margin)
}

// paragraph escapes and wraps text.
func paragraph(text string, width int, style lipgloss.Style) string {
	lines := strings.Split(ansi.Wrap(strings.ReplaceAll(safe.Text(text), "\t", "    "), width, ""), "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

// brief escapes text and cuts it to one line.
func brief(text string, width int) string {
	// A huge result is not escaped only to be cut.
	return ansi.Truncate(safe.Line(text[:min(len(text), 16*(width+1))]), width, "…")
}

// lastLines keeps the end of a block that is taller than n.
func lastLines(block string, n int) string {
	lines := strings.Split(block, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
