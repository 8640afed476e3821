package wire

import (
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

const (
	maxErrorText = 16 << 10
	maxReason    = 200
)

// A Key says where an API key comes from and how it is sent. The zero Key sends none.
type Key struct {
	Value string
	// Env names the variable that is read for each request when Value is empty.
	Env string
	// Header carries the bare key. Empty means a bearer token in Authorization.
	Header string
}

func (k Key) resolve() (string, error) {
	key := strings.TrimSpace(k.Value)
	if key == "" && k.Env != "" {
		if key = strings.TrimSpace(os.Getenv(k.Env)); key == "" {
			return "", failure(agents.CodeCompletionUnauthorized, false,
				"%s is not set; set it to your API key in the worker's environment, restart the worker and send the message again", k.Env)
		}
	}
	if strings.ContainsFunc(key, unicode.IsControl) {
		return "", failure(agents.CodeCompletionUnauthorized, false, "the API key holds a line break or another control character; copy it again")
	}
	return key, nil
}

func (k Key) authorize(header http.Header, key string) {
	switch {
	case key == "":
	case k.Header != "":
		header.Set(k.Header, key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
}

// sanitize makes text fit to store. The key goes first, since cutting the text
// could leave a part of it that no longer matches.
func sanitize(text, key string, limit int) string {
	text = outbound.NewRedactor(key).Text(strings.ToValidUTF8(text, "\uFFFD"))
	if len(text) <= limit {
		return text
	}
	const ellipsis = "…"
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
