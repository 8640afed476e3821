package markdown

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents/internal/base/safe"
)

// TestMain fixes the seed. To search further: -rapid.seed=0 -rapid.checks=30000
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "1000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func TestRender(t *testing.T) {
	for source, want := range map[string]string{
		"# Title\r\n\r\n**one** _two_ `a*b*`":                "Title\n\none two a*b*",
		"- one two three four five six seven\n  - in":        "• one two three four five six\n  seven\n  • in",
		"3. a\n4. b\n\n> c\n> d":                             "3. a\n4. b\n\n│ c\n│ d",
		"```go\nif a {\n\tb(&lt)\n}\n```":                    "  if a {\n      b(&lt)\n  }",
		"[bank](http://x.test) &amp; \\*":                    `bank (http://x.test) & \*`,
		"<b>a</b> <!-- b -->\n\n[c]: d":                      "<b>a</b> <!-- b -->\n\n[c]: d",
		"&#27;[8m &#x202e; \x1b]8;;":                         `\x1b[8m \u202e \x1b]8;;`,
		"|a|n|\n|-|-:|\n|b|10|":                              "╭───┬────╮\n│ a │  n │\n├───┼────┤\n│ b │ 10 │\n╰───┴────╯",
		"|a|b|\n|-|-|\n|far too wide to be|a table in here|": "a: far too wide to be\nb: a table in here",
	} {
		require.Equal(t, want, ansi.Strip(Render(source, 30)), "%q", source)
	}
}

func documents(pieces ...string) *rapid.Generator[string] {
	pieces = append(pieces, "\n", "\n\n", "\r\n", " ", "    ", "word", "世界", "# ", "- ", "1. ", "> ", "```", "`", "*", "**", "~~", "---",
		"[", "](", ")", "![", "<", ">", "<div>", "<!--", "-->", "http://x.test", "|a|b|\n|-|-|\n", "|", "\\")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60), func(all []string) string { return strings.Join(all, "") })
}

// ownStyles are bold, faint, italic, strikethrough and three colours. Concealed text is not among them.
var ownStyles = regexp.MustCompile(`\x1b\[((0|1|2|3|9|34|35|36);?)*m`)

func TestOnlyOurStylesReachTheTerminal(t *testing.T) {
	hostile := documents("\x1b[8m", "\x1b]8;;http://x.test\a", "&#27;[8m", "&#x1b;[2J", "&amp;#27;[8m", "&#155;", "\x9b", "\r", "&#13;", "\b", "\u202e", "&rlm;", "&Tab;", "%1b")
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(20, 100).Draw(t, "width")
		for line := range strings.SplitSeq(ownStyles.ReplaceAllString(Render(hostile.Draw(t, "source"), width), ""), "\n") {
			require.Equal(t, safe.Line(line), line)
			require.LessOrEqual(t, ansi.StringWidth(strings.TrimRight(line, " ")), width, line)
		}
	})
}

func TestAStreamedReplyLooksLikeAWholeOne(t *testing.T) {
	require.Equal(t, len("one\n\n"), Settled("one\n\n```\ntwo\n\nthree\n"))
	rapid.Check(t, func(t *rapid.T) {
		source := documents().Draw(t, "source")
		settled := Settled(source[:rapid.IntRange(0, len(source)).Draw(t, "written")])
		parts := Render(source[:settled], 60) + "\n\n" + Render(source[settled:], 60)
		require.Equal(t, strings.Trim(Render(source, 60), "\n"), strings.Trim(parts, "\n"))
	})
}
