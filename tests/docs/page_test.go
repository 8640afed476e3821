// Package docs_test keeps the manual true: its Go compiles, its links lead
// somewhere, and its walk-throughs print what it says.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// A page is what the tests need of a Markdown file.
type page struct {
	// path is from the module's folder.
	path           string
	anchors, links []string
	blocks         []block
}

// A block is fenced code, with the paragraph that leads to it.
type block struct{ language, code, lead string }

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

func parse(path string, source []byte) page {
	p := page{path: path}
	var lead string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-"))
		case *ast.Paragraph:
			lead = string(node.Lines().Value(source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(node.Language(source)), string(node.Lines().Value(source)), lead})
		}
		return ast.WalkContinue, nil
	})
	return p
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(rig.Root(), path))
	require.NoError(t, err)
	return data
}

// manual returns the README, and then each page under docs.
func manual(t *testing.T) []page {
	t.Helper()
	files, err := os.ReadDir(filepath.Join(rig.Root(), "docs"))
	require.NoError(t, err)
	pages := []page{parse("README.md", read(t, "README.md"))}
	for _, file := range files {
		if path := "docs/" + file.Name(); filepath.Ext(path) == ".md" {
			pages = append(pages, parse(path, read(t, path)))
		}
	}
	return pages
}
