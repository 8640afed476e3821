package markdown

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/util"
)

func (r renderer) inlines(parent ast.Node, style lipgloss.Style) string {
	var all strings.Builder
	for child := range children(parent) {
		all.WriteString(r.inline(child, style))
	}
	return all.String()
}

func (r renderer) inline(node ast.Node, style lipgloss.Style) string {
	switch n := node.(type) {
	case *ast.Text:
		return r.text(n, style)
	case *ast.Emphasis:
		if n.Level > 1 {
			style = style.Bold(true)
		} else {
			style = style.Italic(true)
		}
	case *gfm.Strikethrough:
		style = style.Strikethrough(true)
	case *ast.CodeSpan:
		style = style.Foreground(code.GetForeground())
	case *ast.RawHTML:
		return span(n.Segments.Value(r.source), style)
	case *ast.AutoLink:
		return span(n.Label(r.source), style.Foreground(lipgloss.Blue))
	case *ast.Link:
		return r.link(n, n.Destination, style)
	case *ast.Image:
		return span([]byte("image: "), faint) + r.link(n, n.Destination, style)
	}
	return r.inlines(node, style)
}

func (r renderer) text(n *ast.Text, style lipgloss.Style) string {
	switch value := n.Value(r.source); {
	case n.IsRaw():
		return span(value, style)
	case n.SoftLineBreak(), n.HardLineBreak():
		// A model that breaks a line means it.
		return span(decoded(value), style) + "\n"
	default:
		return span(decoded(value), style)
	}
}

func (r renderer) link(n ast.Node, destination []byte, style lipgloss.Style) string {
	label, address := r.inlines(n, style), span(decoded(destination), style.Foreground(lipgloss.Blue))
	if ansi.Strip(label) == ansi.Strip(address) {
		return address
	}
	return label + " (" + address + ")"
}

// decoded keeps backslashes, which are more often part of a path or a pattern than an escape.
func decoded(value []byte) []byte {
	return util.ResolveEntityNames(util.ResolveNumericReferences(value))
}

// span is the one way by which inline source reaches the result.
func span(value []byte, style lipgloss.Style) string {
	return style.Render(strings.ReplaceAll(printable(string(value)), "\n", " "))
}
