package markdown

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// syntax is Markdown without the parts that would change what a model said.
// Link definitions are left as text: they would vanish, and change blocks that are already shown.
var syntax = parser.NewParser(
	parser.WithBlockParsers(parser.DefaultBlockParsers()...),
	parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 100), util.Prioritized(parser.NewLinkParser(), 200),
		util.Prioritized(parser.NewAutoLinkParser(), 300), util.Prioritized(parser.NewRawHTMLParser(), 400),
		util.Prioritized(aroundWords{parser.NewEmphasisParser()}, 500), util.Prioritized(aroundWords{extension.NewStrikethroughParser()}, 500),
	),
	parser.WithParagraphTransformers(util.Prioritized(wholeTables{extension.NewTableParagraphTransformer()}, 200)),
	parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
)

// data matches the start of a structured answer, which is no Markdown.
var data = regexp.MustCompile(`^\s*(\{|\[\s*["\[{\d-])`)

// aroundWords lets a mark only begin or end a word. To CommonMark, the stars of 12*100 + 3*50 are emphasis.
type aroundWords struct{ parser.InlineParser }

func (a aroundWords) Parse(parent ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	node := a.InlineParser.Parse(parent, block, pc)
	if mark, ok := node.(*parser.Delimiter); ok {
		rest, _ := block.PeekLine()
		after, _ := utf8.DecodeRune(append(rest[:min(len(rest), utf8.UTFMax):min(len(rest), utf8.UTFMax)], ' '))
		// __init__ is a name, and ~5 a figure.
		literal := (mark.Char == '_' && mark.Length > 1) || (mark.Char == '~' && mark.Length == 1)
		mark.CanOpen = mark.CanOpen && !literal && parts(before, `([{"'“‘«*_~:—|`) && !strings.ContainsRune(`)]}.,;:/\=`, after)
		mark.CanClose = mark.CanClose && !literal && parts(after, `)]}"'”’»*_~.,;:!?—|`)
	}
	return node
}

// parts reports whether a character can stand beside a word.
func parts(r rune, marks string) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(marks+"，。：", r) || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// wholeTables leaves a table as text if a row is longer than its head, since Markdown would drop those cells.
type wholeTables struct{ parser.ParagraphTransformer }

func (w wholeTables) Transform(node *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := 0
	for i := range node.Lines().Len() {
		segment := node.Lines().At(i)
		line := strings.ReplaceAll(strings.TrimSpace(string(segment.Value(reader.Source()))), `\|`, "")
		cells := strings.Count(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|") + 1
		if columns == 0 && strings.Trim(line, "|-: ") == "" {
			columns = cells
		} else if columns > 0 && cells > columns {
			return
		}
	}
	w.ParagraphTransformer.Transform(node, reader, pc)
}
