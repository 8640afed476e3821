package agents

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Message is what a user sends to a session.
type Message struct {
	Content []Block `json:"content"`
	// Context is background that the model reads just before Content.
	Context []Context `json:"context,omitempty"`
	// ClientTools are tools that the sender runs, such as a page's own, offered
	// to the model for the rest of the turn. One of the agent's with the same id hides it.
	ClientTools []ToolSpec `json:"client_tools,omitempty"`
}

// Context is background sent along with a message, such as the page that the
// user is looking at.
type Context struct {
	Source string `json:"source,omitempty"`
	Text   string `json:"text"`
}

// Text returns a message of one text block.
func Text(text string) Message {
	return Message{Content: []Block{TextBlock(text)}}
}

// BlockType names the kind of a [Block].
type BlockType string

// The block types, and the fields that each needs.
const (
	BlockText         BlockType = "text"          // Text
	BlockImage        BlockType = "image"         // MIMEType and Data
	BlockAudio        BlockType = "audio"         // MIMEType and Data
	BlockResourceLink BlockType = "resource_link" // URI
	BlockResource     BlockType = "resource"      // URI, and Text or Data
)

// A Block is one piece of a message or of a tool's result.
type Block struct {
	Type     BlockType `json:"type"`
	Text     string    `json:"text,omitempty"`
	MIMEType string    `json:"mime_type,omitempty"`
	Data     []byte    `json:"data,omitempty"`
	URI      string    `json:"uri,omitempty"`
	Name     string    `json:"name,omitempty"`
}

// TextBlock returns a block of text.
func TextBlock(text string) Block { return Block{Type: BlockText, Text: text} }

// JoinText returns the text blocks of content, one per line.
func JoinText(content []Block) string {
	var texts []string
	for _, b := range content {
		if b.Type == BlockText {
			texts = append(texts, b.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// Validate reports a blank message or a malformed block, as an [ErrInvalidArgument].
func (m Message) Validate() error {
	blank := true
	for i, b := range m.Content {
		if lack := b.lacks(); lack != "" {
			return fmt.Errorf("%w: block %d of the message needs %s", ErrInvalidArgument, i+1, lack)
		}
		blank = blank && b.Type == BlockText && strings.TrimSpace(b.Text) == ""
	}
	if blank {
		return fmt.Errorf("%w: the message is empty; give it some text", ErrInvalidArgument)
	}
	for i, c := range m.Context {
		if strings.TrimSpace(c.Text) == "" || !utf8.ValidString(c.Text) {
			return fmt.Errorf("%w: context %d of the message needs text in UTF-8", ErrInvalidArgument, i+1)
		}
	}
	return nil
}

func (b Block) lacks() string {
	if !utf8.ValidString(b.Text) {
		return "text in UTF-8"
	}
	switch b.Type {
	case BlockText:
	case BlockImage, BlockAudio:
		if b.MIMEType == "" || len(b.Data) == 0 {
			return "a MIME type and data"
		}
	case BlockResourceLink:
		if b.URI == "" {
			return "a URI"
		}
	case BlockResource:
		if b.URI == "" || (b.Text == "" && len(b.Data) == 0) {
			return "a URI, and text or data"
		}
	default:
		return "one of the types text, image, audio, resource_link and resource"
	}
	return ""
}
