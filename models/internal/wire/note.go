package wire

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
)

// AsText returns a block's text, or else a note that tells the model what it
// cannot be shown, so that it does not answer as if nothing had been sent.
func AsText(b agents.Block) string {
	title := strings.TrimSpace(b.Name + " " + b.URI)
	switch {
	case b.Type == agents.BlockText:
		return b.Text
	case b.Type == agents.BlockResourceLink:
		return "[Link: " + title + "]"
	case b.Text != "":
		return "[Resource: " + title + "]\n" + b.Text
	}
	return fmt.Sprintf("[Left out, as it cannot be sent to this model: %s (%s, %d bytes)]",
		cmp.Or(title, string(b.Type)), cmp.Or(b.MIMEType, "unknown type"), len(b.Data))
}
