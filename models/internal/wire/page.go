package wire

import (
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/perdure-run/agents/internal/core/limits"
)

// pageWords returns how an HTML page begins, such as a proxy sends in place of an error.
func pageWords(body string) (text string, isPage bool) {
	if !strings.HasPrefix(http.DetectContentType([]byte(body)), "text/html") {
		return "", false
	}
	var parts []string
	tokens := html.NewTokenizer(strings.NewReader(body))
	for before := ""; tokens.Next() != html.ErrorToken && len(parts) < 4; {
		token := tokens.Token()
		part := strings.Join(strings.Fields(token.Data), " ")
		if token.Type == html.TextToken && part != "" && before != "<script>" && before != "<style>" && !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
		before = html.Token{Type: token.Type, Data: token.Data}.String()
	}
	return limits.Clip(strings.Join(parts, "; "), 200), true
}
