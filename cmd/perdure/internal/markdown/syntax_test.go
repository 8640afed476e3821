package markdown

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
)

func TestFiguresNamesAndDataAreShownAsWritten(t *testing.T) {
	for _, source := range []string{
		"12*100 + 3*50", "(a+b)*(c+d)*(e)", "2**10 + 3**2", "__init__", "~5 to ~10", "3. three\n7. seven", "- 50", "+ 20",
		"SELECT COUNT(*), MAX(*) FROM t", "delete *.log and tmp.*", "*.*", `C:\Users\me\.ssh\_old`, `^\d+\.\d+\$`,
		"| a | b |\n|---|---|\n| 1 | 2 | 3 |", "{\"note\": \"*a* \\\\ &amp; [b](c)\",\n\n    \"n\": 1}", `["_a_", "\"b\""]`,
	} {
		assert.Equal(t, source, ansi.Strip(Render(source, 80)))
	}
	assert.Equal(t, "bold, (slanted) 重点内容", ansi.Strip(Render("**bold**, (*slanted*) 重**点**内容", 80)))
	assert.Zero(t, Settled("{\"a\": 1,\n\n\"b\": 2,\n"))
}
