package wire

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/perdure-run/agents"
)

// The scripted server in agentstest recognises ErrorPrefix, to give its script
// the conversation as the runtime wrote it.
const (
	// ErrorPrefix stands in for the error flag that some protocols' results lack.
	ErrorPrefix = "Tool error: "
	// NoOutput stands in for an empty result, which some providers refuse.
	NoOutput = "(no output)"
)

// AsText returns a block's text, or else a note that tells the model what it
// cannot be shown, so that it does not answer as if nothing had been sent.
func AsText(b agents.Block) string {
	title := titleOf(b)
	switch {
	case b.Type == agents.BlockText:
		return b.Text
	case b.Type == agents.BlockResourceLink:
		return "[Link: " + title + "]"
	case b.Text != "":
		return "[Resource: " + title + "]\n" + b.Text
	}
	return leftOut(b, "it cannot be sent to this model")
}

func leftOut(b agents.Block, why string) string {
	return fmt.Sprintf("[Left out, as %s: %s (%s, %d bytes)]",
		why, cmp.Or(titleOf(b), string(b.Type)), cmp.Or(b.MIMEType, "unknown type"), len(b.Data))
}

func titleOf(b agents.Block) string { return strings.TrimSpace(b.Name + " " + b.URI) }

// Flatten is for the places in a protocol that carry only text.
func Flatten(blocks []agents.Block) string {
	texts := make([]string, len(blocks))
	for i, b := range blocks {
		texts[i] = AsText(b)
	}
	return strings.Join(texts, "\n")
}

// Blank says whether text is only white space, which providers treat as empty.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// MediaType returns the type of a block's data, or "" if it has none. An image
// goes by its bytes: a wrong label would be refused in every later request.
func MediaType(b agents.Block) string {
	if len(b.Data) == 0 {
		return ""
	}
	labelled, _, _ := mime.ParseMediaType(b.MIMEType)
	if found := http.DetectContentType(b.Data); strings.HasPrefix(labelled, "image/") && strings.HasPrefix(found, "image/") {
		return found
	}
	return labelled
}

// DataURL returns data as a URL that holds it.
func DataURL(mediaType string, data []byte) string {
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)
}
