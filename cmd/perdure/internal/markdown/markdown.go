// Package markdown renders a model's Markdown for a terminal.
//
// Every piece of the source is escaped after its entities are decoded, so the
// only escape sequences in the result are this package's own styles. Nothing
// is hidden either: a link shows its address, and HTML stays text.
package markdown

import (
	"regexp"
	"strings"

	"charm.land/lipgloss/v2"
	"charm.land/lipgloss/v2/table"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"

	"github.com/perdure-run/agents/internal/base/safe"
)

const (
	// longest bounds what is parsed at once, as some Markdown takes quadratic time. More is shown as it is.
	longest = 32 << 10
	// narrowest is the width at which nested blocks are indented no further.
	narrowest = 12
)

// The terminal's own palette suits a light background and a dark one.
var (
	faint = lipgloss.NewStyle().Faint(true)
	code  = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
)

// Render lays source out in lines of at most width cells.
func Render(source string, width int) string {
	source = strings.ReplaceAll(source, "\r\n", "\n")
	if len(source) > longest || data.MatchString(source) {
		return verbatim(source, width, lipgloss.NewStyle())
	}
	r := renderer{[]byte(source)}
	return r.blocks(syntax.Parse(text.NewReader(r.source)), width, "\n\n")
}

// Settled returns the length of the blocks at the start of source that no
// further text can change. They render the same alone as with the rest.
func Settled(source string) (length int) {
	if data.MatchString(source) {
		return 0
	}
	source = source[:strings.LastIndexByte(source[:min(len(source), longest)], '\n')+1]
	for block := range children(syntax.Parse(text.NewReader([]byte(source)))) {
		start := strings.LastIndexByte(source[:max(block.Pos(), 0)], '\n') + 1
		if strings.HasSuffix(source[:start], "\n\n") || strings.HasSuffix(source[:start], "\n\r\n") {
			length = start
		}
	}
	return length
}

func children(parent ast.Node) func(func(ast.Node) bool) {
	return func(yield func(ast.Node) bool) {
		for child := parent.FirstChild(); child != nil && yield(child); {
			child = child.NextSibling()
		}
	}
}

type renderer struct{ source []byte }

func (r renderer) blocks(parent ast.Node, width int, gap string) string {
	var all []string
	for child := range children(parent) {
		if block := r.block(child, width); block != "" {
			all = append(all, block)
		}
	}
	return strings.Join(all, gap)
}

func (r renderer) block(node ast.Node, width int) string {
	plain := lipgloss.NewStyle()
	switch n := node.(type) {
	case *ast.Heading:
		return wrap(r.inlines(n, plain.Bold(true).Foreground(lipgloss.Magenta)), width)
	case *ast.ThematicBreak:
		return faint.Render(strings.Repeat("─", min(width, 24)))
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		return nest("  ", "  ", width, func(width int) string { return verbatim(string(n.Lines().Value(r.source)), width, code) })
	case *ast.HTMLBlock:
		html := string(n.Lines().Value(r.source))
		if n.HasClosure() {
			html += string(n.ClosureLine.Value(r.source))
		}
		return verbatim(html, width, plain)
	case *ast.Blockquote:
		bar := faint.Render("│ ")
		return nest(bar, bar, width, func(width int) string { return r.blocks(n, width, "\n\n") })
	case *ast.List:
		return r.list(n, width)
	case *gfm.Table:
		return r.table(n, width)
	}
	return wrap(r.inlines(node, plain), width)
}

var ownMarker = regexp.MustCompile(`^\s*(?:(\d+[.)])|([+-]) +\p{Sc}?\d)`)

func (r renderer) list(list *ast.List, width int) string {
	gap := "\n\n"
	if list.IsTight {
		gap = "\n"
	}
	var items []string
	for item := range children(list) {
		marker, at := "• ", max(item.Pos(), 0)
		// Markdown would number the items afresh, and take a figure's sign for a bullet.
		if own := ownMarker.FindSubmatch(r.source[at:min(len(r.source), at+16)]); own != nil {
			marker = string(own[1]) + string(own[2]) + " "
		}
		hanging := strings.Repeat(" ", ansi.StringWidth(marker))
		items = append(items, nest(marker, hanging, width, func(width int) string { return r.blocks(item, width, gap) }))
	}
	return strings.Join(items, gap)
}

func (r renderer) table(n *gfm.Table, width int) string {
	var rows [][]string
	for row := range children(n) {
		var cells []string
		for cell := range children(row) {
			cells = append(cells, r.inlines(cell, lipgloss.NewStyle().Bold(len(rows) == 0)))
		}
		rows = append(rows, cells)
	}
	grid := table.New().Border(lipgloss.RoundedBorder()).BorderStyle(faint).Headers(rows[0]...).Rows(rows[1:]...).
		StyleFunc(func(_, column int) lipgloss.Style {
			if n.Alignments[column] == gfm.AlignRight {
				return lipgloss.NewStyle().Padding(0, 1).Align(lipgloss.Right)
			}
			return lipgloss.NewStyle().Padding(0, 1)
		}).String()
	if lipgloss.Width(grid) <= width {
		return grid
	}
	// Squeezed columns would lose text, so each row becomes a list of its cells.
	var records []string
	for _, row := range rows[min(1, len(rows)-1):] {
		for column := range row {
			if len(rows) > 1 {
				row[column] = rows[0][column] + ": " + row[column]
			}
		}
		records = append(records, wrap(strings.Join(row, "\n"), width))
	}
	return strings.Join(records, "\n\n")
}

// nest puts first before the first line of a block, and rest before the others.
func nest(first, rest string, width int, block func(width int) string) string {
	inner := width - ansi.StringWidth(first)
	if inner < narrowest {
		return block(width)
	}
	return first + strings.ReplaceAll(block(inner), "\n", "\n"+rest)
}

func verbatim(source string, width int, style lipgloss.Style) string {
	lines := strings.Split(ansi.Hardwrap(printable(strings.TrimRight(source, "\n")), width, true), "\n")
	for i, line := range lines {
		lines[i] = style.Render(line)
	}
	return strings.Join(lines, "\n")
}

func printable(source string) string { return strings.ReplaceAll(safe.Text(source), "\t", "    ") }

// wrap breaks lines twice, as word wrapping alone lets a hyphen overhang.
func wrap(styled string, width int) string {
	return lipgloss.Wrap(ansi.Hardwrap(ansi.Wrap(styled, width, ""), width, true), width, "")
}
