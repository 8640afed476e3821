// Package usechat serves a session to the AI SDK's useChat, as its UI message stream.
//
// It keeps nothing between requests. An assistant's message holds what follows one of the user's in a turn,
// and a stream replays that from the last step which the page has.
package usechat

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// A Message is a UIMessage.
type Message struct {
	ID    string  `json:"id"`
	Role  string  `json:"role"`
	Parts []*part `json:"parts"`
}

type part struct {
	Type  string `json:"type"`
	State string `json:"state,omitempty"`
	Text  string `json:"text,omitempty"`

	URL       string `json:"url,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Filename  string `json:"filename,omitempty"`

	ToolCallID       string          `json:"toolCallId,omitempty"`
	Input            json.RawMessage `json:"input,omitempty"`
	Output           json.RawMessage `json:"output,omitempty"`
	ErrorText        string          `json:"errorText,omitempty"`
	ProviderExecuted bool            `json:"providerExecuted,omitempty"`
	Approval         *approval       `json:"approval,omitempty"`
}

type approval struct {
	ID       string `json:"id"`
	Approved *bool  `json:"approved,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// A Chunk has the fields of its type only.
type Chunk struct {
	Type string `json:"type"`

	MessageID    string    `json:"messageId,omitempty"`
	Metadata     *metadata `json:"messageMetadata,omitempty"`
	FinishReason string    `json:"finishReason,omitempty"`
	ErrorText    string    `json:"errorText,omitempty"`

	ID    string  `json:"id,omitempty"`
	Delta string  `json:"delta,omitempty"`
	Parts []*part `json:"parts,omitzero"`

	ToolCallID       string          `json:"toolCallId,omitempty"`
	ToolName         string          `json:"toolName,omitempty"`
	Input            json.RawMessage `json:"input,omitempty"`
	Output           json.RawMessage `json:"output,omitempty"`
	ProviderExecuted *bool           `json:"providerExecuted,omitempty"`
	ApprovalID       string          `json:"approvalId,omitempty"`
	Approved         *bool           `json:"approved,omitempty"`
	Reason           string          `json:"reason,omitempty"`

	Data      json.RawMessage `json:"data,omitempty"`
	Transient bool            `json:"transient,omitempty"`
}

type metadata struct {
	SessionID string          `json:"session_id"`
	TurnID    string          `json:"turn_id"`
	Usage     *agents.Usage   `json:"usage,omitempty"`
	Output    json.RawMessage `json:"output,omitempty"`
}

// Failure returns the chunk that ends a stream in an error.
func Failure(text string) Chunk { return Chunk{Type: "error", ErrorText: text} }

func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value) // it was all decoded from JSON
	return data
}

func (m *Message) text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Type == "text" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (m *Message) blocks() (content []agents.Block, _ error) {
	for i, p := range m.Parts {
		_, encoded, isInline := strings.Cut(p.URL, ";base64,")
		switch isData := strings.HasPrefix(p.URL, "data:"); {
		case p.Type == "text":
			content = append(content, agents.TextBlock(p.Text))
		case p.Type != "file":
			return nil, guest.Invalid("part %d of message %.80q is neither text nor a file", i+1, m.ID)
		case !isData:
			content = append(content, agents.Block{Type: agents.BlockResourceLink, URI: p.URL, MIMEType: p.MediaType, Name: p.Filename})
		default:
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || !isInline {
				return nil, guest.Invalid("the file in part %d of message %.80q is not in base64", i+1, m.ID)
			}
			content = append(content, guest.Attachment(p.MediaType, cmp.Or(p.Filename, "file"), data))
		}
	}
	return content, nil
}

func partsOf(content []agents.Block) []*part {
	parts := []*part{}
	for _, block := range content {
		file := &part{Type: "file", URL: block.URI, MediaType: cmp.Or(block.MIMEType, "application/octet-stream"), Filename: block.Name}
		switch {
		case block.Text != "":
			parts = append(parts, &part{Type: "text", Text: block.Text})
		case len(block.Data) > 0:
			file.URL, parts = "data:"+file.MediaType+";base64,"+base64.StdEncoding.EncodeToString(block.Data), append(parts, file)
		case block.URI != "":
			parts = append(parts, file)
		}
	}
	return parts
}

func toolName(id string) string { return strings.TrimPrefix(id, guest.ToolPrefix) }

func argumentsOf(call *agents.ToolCallEntry) json.RawMessage {
	if len(call.Arguments) == 0 {
		return json.RawMessage("{}")
	}
	return call.Arguments
}

// outputOf returns one of the two.
func outputOf(result *agents.ToolResultEntry) (output json.RawMessage, errorText string) {
	switch text := agents.JoinText(result.Content); {
	case result.IsError:
		return nil, cmp.Or(text, "The tool failed.")
	case len(result.StructuredContent) > 0:
		return result.StructuredContent, ""
	default:
		return encode(text), ""
	}
}

// replyID names the assistant's message that follows an entry of the user's, or with none the start of a turn.
func replyID(sessionID, turnID, entryID string) string {
	return guest.Unique(sessionID, turnID+"/"+entryID)
}

// storedPrefix marks a user's message that came from the session, and is not to be sent to it.
const storedPrefix = "stored/"
