// Package agui speaks AG-UI for a session.
//
// It keeps nothing between runs. A front end sends its whole conversation each
// time, so a run replays the turn and leaves out what the front end already has.
package agui

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// Version is the protocol's.
const Version = "1.0"

// Input is what is used of a RunAgentInput.
type Input struct {
	ThreadID string    `json:"threadId"`
	RunID    string    `json:"runId"`
	Messages []message `json:"messages"`
	Tools    []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"tools"`
	Context []struct {
		Description string `json:"description"`
		Value       string `json:"value"`
	} `json:"context"`
	Resume []resumption `json:"resume"`
}

type message struct {
	ID         string          `json:"id"`
	Role       string          `json:"role"`
	Content    json.RawMessage `json:"content,omitempty"`
	ToolCalls  []toolCall      `json:"toolCalls,omitempty"`
	ToolCallID string          `json:"toolCallId,omitempty"`
	Error      string          `json:"error,omitempty"`

	// These are only handed back, in a snapshot.
	Name           json.RawMessage `json:"name,omitempty"`
	Metadata       json.RawMessage `json:"metadata,omitempty"`
	EncryptedValue json.RawMessage `json:"encryptedValue,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type resumption struct {
	InterruptID string          `json:"interruptId"`
	Status      string          `json:"status"`
	Payload     json.RawMessage `json:"payload"`
}

// A part is a piece of a message's content.
type part struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Source struct {
		Type     string `json:"type"`
		Value    string `json:"value"`
		MIMEType string `json:"mimeType"`
	} `json:"source"`
}

// Each of these costs a request to the session.
const (
	mostUnanswered = 32
	mostResumed    = 512
)

// Validate reports an input that no session would take.
func (in *Input) Validate() error {
	switch unanswered := len(in.unanswered()); {
	case in.ThreadID == "" || in.RunID == "":
		return guest.Invalid("a run needs a threadId and a runId")
	case unanswered > mostUnanswered:
		return guest.Invalid("the conversation ends in %d user messages; the limit is %d", unanswered, mostUnanswered)
	case len(in.Resume) > mostResumed:
		return guest.Invalid("resume has %d entries; the limit is %d", len(in.Resume), mostResumed)
	}
	for _, m := range in.unanswered() {
		if _, err := in.convert(m); err != nil {
			return err
		}
	}
	return nil
}

// lastReply returns the index of the last assistant message, or -1.
func (in *Input) lastReply() int {
	for i, m := range slices.Backward(in.Messages) {
		if m.Role == "assistant" {
			return i
		}
	}
	return -1
}

// unanswered returns the user's messages since the last reply.
func (in *Input) unanswered() []message {
	return slices.DeleteFunc(slices.Clone(in.Messages[in.lastReply()+1:]), func(m message) bool { return m.Role != "user" })
}

// History returns the words of a conversation that began elsewhere. System
// messages and tool results are left out: a front end does not speak for the application.
func (in *Input) History() (entries []agents.Entry) {
	for _, m := range in.Messages[:in.lastReply()+1] {
		if text := m.text(); (m.Role == "user" || m.Role == "assistant") && strings.TrimSpace(text) != "" {
			entries = append(entries, &agents.MessageEntry{Role: agents.Role(m.Role), Text: text})
		}
	}
	return entries
}

// Title returns the start of the first user message.
func (in *Input) Title() string {
	for _, m := range in.Messages {
		if m.Role == "user" {
			return guest.Title(m.text())
		}
	}
	return ""
}

func (in *Input) convert(m message) (agents.Message, error) {
	content, err := m.blocks()
	if err != nil {
		return agents.Message{}, err
	} else if m.ID == "" {
		return agents.Message{}, guest.Invalid("a user message needs an id")
	}
	converted := agents.Message{Content: content}
	for _, c := range in.Context {
		if strings.TrimSpace(c.Value) == "" {
			continue
		}
		context := agents.Context{Source: strings.TrimSpace(c.Description), Text: c.Value}
		if context.Source != "" {
			// The model reads only the text, and a bare value means nothing.
			context.Text = context.Source + ":\n" + c.Value
		}
		converted.Context = append(converted.Context, context)
	}
	for _, tool := range in.Tools {
		spec := agents.ToolSpec{
			ID: guest.ToolPrefix + tool.Name, Kind: agents.ToolClient, Description: tool.Description, InputSchema: tool.Parameters,
			Annotations: agents.Annotations{Destructive: true, OpenWorld: true},
		}
		if slices.Contains([]string{"", "null", "{}"}, string(spec.InputSchema)) {
			spec.InputSchema = json.RawMessage(`{"type":"object"}`)
		}
		converted.ClientTools = append(converted.ClientTools, spec)
	}
	return converted, converted.Validate()
}

func (m message) text() string {
	content, _ := m.blocks() // what cannot be read has no text
	return agents.JoinText(content)
}

func (m message) blocks() (content []agents.Block, _ error) {
	var text string
	var parts []part
	if len(m.Content) == 0 || json.Unmarshal(m.Content, &text) == nil {
		return agents.Text(text).Content, nil
	} else if json.Unmarshal(m.Content, &parts) != nil {
		return nil, guest.Invalid("the content of message %.80q is neither text nor a list of parts", m.ID)
	}
	for i, p := range parts {
		block, ok := p.block()
		if !ok {
			return nil, guest.Invalid("part %d of message %.80q is not text, base64 data or a URL", i+1, m.ID)
		}
		content = append(content, block)
	}
	return content, nil
}

func (p part) block() (agents.Block, bool) {
	if p.Type == "text" {
		return agents.TextBlock(p.Text), true
	} else if p.Source.Type == "url" {
		return agents.Block{Type: agents.BlockResourceLink, URI: p.Source.Value, MIMEType: p.Source.MIMEType}, true
	}
	data, err := base64.StdEncoding.DecodeString(p.Source.Value)
	block := agents.Block{Type: agents.BlockType(p.Type), MIMEType: p.Source.MIMEType, Data: data}
	if block.Type != agents.BlockImage && block.Type != agents.BlockAudio {
		block.Type, block.URI = agents.BlockResource, "attachment:"+cmp.Or(p.Type, "file")
	}
	return block, err == nil && p.Source.Type == "data"
}
