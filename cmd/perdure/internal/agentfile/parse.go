package agentfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/perdure-run/agents/internal/base/safe"
)

const (
	maxSize = 1 << 20
	// The parser's cost grows with the square of a file's depth and of its
	// number of entries, so both are bounded before it runs.
	maxDepth   = 200
	maxEntries = 10_000
)

// quotation matches the part of a parser's message that repeats the source.
var quotation = regexp.MustCompile(`(?s)\s*["'].{3,}["']`)

// parse returns the file's one document.
func (d *decoder) parse() (ast.Node, error) {
	text, err := d.read()
	if err != nil {
		return nil, err
	}
	d.lines = strings.Split(text, "\n")
	tokens := lexer.Tokenize(text)
	if err := d.checkBounds(tokens); err != nil {
		return nil, err
	}
	if err := d.checkEscapes(text); err != nil {
		return nil, err
	}
	d.findCuts(tokens)
	// Duplicate keys are reported later, with the other mistakes.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, d.errorAt(syntax.GetToken().Position.Line, "this is not valid YAML: %s", quotation.ReplaceAllString(syntax.GetMessage(), ""))
	} else if err != nil {
		return nil, fmt.Errorf("%s: this is not valid YAML", d.path)
	}

	var root ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, d.errorAt(lineOf(document.Body), "a second document starts here; give each agent its own file")
		}
		root = document.Body
	}
	if root == nil {
		return nil, fmt.Errorf("%s: the file is empty; it needs at least a line such as %q", d.path, exampleModel)
	}
	return d.expand(root)
}

func (d *decoder) read() (string, error) {
	file, err := os.Open(d.path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(safe.NewTextReader(file), maxSize+1))
	if err != nil {
		return "", fmt.Errorf("%s: %w", d.path, err)
	} else if len(data) > maxSize {
		return "", fmt.Errorf("%s: the file is over the limit of %d MiB", d.path, maxSize>>20)
	}
	// The lexer miscounts lines and keeps carriage returns otherwise.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func (d *decoder) checkBounds(tokens token.Tokens) error {
	// Block lists nest on one line, as in "- - - a".
	var brackets, dashes, entries int
	for _, t := range tokens {
		if t.Prev != nil && t.Prev.Position.Line != t.Position.Line {
			dashes = 0
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
			entries++
		case token.MappingValueType, token.CollectEntryType:
			entries++
		case token.TagType:
			return d.errorAt(t.Position.Line, "tags are not supported; put a value that starts with ! in quotes")
		}
		if brackets+dashes > maxDepth {
			return d.errorAt(t.Position.Line, "the nesting is over the limit of %d levels", maxDepth)
		}
		if entries > maxEntries {
			return d.errorAt(t.Position.Line, "the file is over the limit of %d keys and list items", maxEntries)
		}
	}
	return nil
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }
