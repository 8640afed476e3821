package anthropic

import (
	"encoding/base64"
	"encoding/json"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

const (
	blockText       = "text"
	blockThinking   = "thinking"
	blockRedacted   = "redacted_thinking"
	blockToolUse    = "tool_use"
	blockToolResult = "tool_result"

	// The limits are on the base64. Larger data would fail every later request.
	maxImage    = 5 << 20
	maxDocument = 30 << 20
)

type message struct {
	Role    agents.Role `json:"role"`
	Content []block     `json:"content"`
}

func (m message) holdsResults() bool {
	return len(m.Content) > 0 && m.Content[0].Type == blockToolResult
}

type block struct {
	Type   string  `json:"type"`
	Text   string  `json:"text,omitempty"`
	Source *source `json:"source,omitempty"`

	// Thinking is required even where it is empty.
	Thinking  *string `json:"thinking,omitempty"`
	Signature string  `json:"signature,omitempty"`
	Data      string  `json:"data,omitempty"`

	ID    string          `json:"id,omitempty"`
	Name  string          `json:"name,omitempty"`
	Input json.RawMessage `json:"input,omitempty"`

	ToolUseID string  `json:"tool_use_id,omitempty"`
	Content   []block `json:"content,omitempty"`
	IsError   bool    `json:"is_error,omitempty"`

	CacheControl *tag `json:"cache_control,omitempty"`
}

func (b block) isThinking() bool { return b.Type == blockThinking || b.Type == blockRedacted }

type source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// messages leaves consecutive user messages apart, since the API joins them.
// Replies are joined here, as the block that such a run begins with matters.
func messages(history []agents.ModelMessage) []message {
	var out []message
	for i, in := range history {
		var next message
		switch in.Role {
		case agents.RoleAssistant:
			next = message{agents.RoleAssistant, replyBlocks(in)}
		case agents.RoleTool:
			next = message{agents.RoleUser, []block{resultBlock(in)}}
		default:
			next = message{agents.RoleUser, userBlocks(in.Content)}
		}
		if i > 0 && history[i-1].Role == in.Role && in.Role != agents.RoleUser {
			last := &out[len(out)-1]
			last.Content = append(last.Content, next.Content...)
		} else {
			out = append(out, next)
		}
	}
	return out
}

func replyBlocks(in agents.ModelMessage) []block {
	var blocks []block
	for _, part := range wire.Parts(in) {
		switch part.Kind {
		case wire.PartText:
			blocks = appendText(blocks, part.Text)
		case wire.PartCall:
			blocks = append(blocks, block{Type: blockToolUse, ID: part.Call.ID, Name: part.Call.ToolID, Input: part.Call.Arguments})
		case wire.PartReasoning:
			if sealed, err := wire.Parse[block](part.Seal); err == nil && sealed.isThinking() {
				blocks = append(blocks, sealed)
			}
		}
	}
	return blocks
}

func resultBlock(in agents.ModelMessage) block {
	content := userBlocks(in.Content)
	if in.IsError {
		// An error must have text, and nothing but text.
		content = appendText(nil, wire.Flatten(in.Content))
	}
	if len(content) == 0 {
		content = appendText(nil, wire.NoOutput)
	}
	return block{Type: blockToolResult, ToolUseID: wire.CallID(in.ToolCallID), Content: content, IsError: in.IsError}
}

func userBlocks(content []agents.Block) []block {
	blocks := []block{}
	for _, b := range content {
		if kind := mediaKind(b); kind != blockText {
			blocks = append(blocks, block{Type: kind, Source: &source{"base64", wire.MediaType(b), b.Data}})
		} else {
			blocks = appendText(blocks, wire.AsText(b))
		}
	}
	return blocks
}

func (protocol) MediaLimits(model string) wire.MediaLimits {
	limits := wire.MediaLimits{
		Sends: func(m agents.ModelMessage, b agents.Block) bool { return !m.IsError && mediaKind(b) != blockText },
		Bytes: 32_000_000, Blocks: 100, Side: 8000, Crowd: 20, CrowdSide: 2000,
	}
	if largeWindow.MatchString(model) {
		limits.Blocks = 600
	}
	return limits
}

func mediaKind(b agents.Block) string {
	size := base64.StdEncoding.EncodedLen(len(b.Data))
	switch wire.MediaType(b) {
	case "image/png", "image/jpeg", "image/gif", "image/webp":
		if size <= maxImage {
			return "image"
		}
	case "application/pdf":
		if size <= maxDocument {
			return "document"
		}
	}
	return blockText
}

// appendText leaves out blank text, which the API refuses.
func appendText(blocks []block, text string) []block {
	if wire.Blank(text) {
		return blocks
	}
	return append(blocks, block{Type: blockText, Text: text})
}
