package importer

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/perdure-run/agents"
)

// A part is a piece of a provider's message.
type part struct {
	Type, Text, Refusal, Thinking string

	ID, Name  string
	Input     json.RawMessage
	ToolUseID string `json:"tool_use_id"`
	Content   parts
	IsError   bool `json:"is_error"`

	// These are the ways in which the providers attach a file.
	Source struct {
		Type, Data, URL string
		MediaType       string `json:"media_type"`
	}
	Image address                       `json:"image_url"`
	Audio struct{ Data, Format string } `json:"input_audio"`
	File  file
	file
}

type file struct {
	Filename string
	Data     string `json:"file_data"`
}

// parts are a list of them, or a string.
type parts []part

func (p *parts) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]part)(p))
	}
	*p = parts{{Type: "text", Text: text}}
	return nil
}

// An address is a URL, alone or in an object.
type address struct{ URL string }

func (a *address) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &a.URL) == nil {
		return nil
	}
	return json.Unmarshal(data, (*struct{ URL string })(a))
}

func (p parts) blocks() (blocks []agents.Block, _ error) {
	for _, one := range p {
		block, err := one.block()
		if err != nil {
			return nil, err
		} else if block.Type != agents.BlockText || strings.TrimSpace(block.Text) != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks, nil
}

func (p part) block() (agents.Block, error) {
	switch p.Type {
	case "text", "input_text", "output_text", "refusal":
		return agents.TextBlock(p.Text + p.Refusal), nil
	case "image_url", "input_image":
		return linked(p.Image.URL, "")
	case "input_audio":
		return attached("audio/"+strings.Replace(p.Audio.Format, "mp3", "mpeg", 1), p.Audio.Data, "")
	case "file", "input_file":
		f := cmp.Or(p.File, p.file)
		return linked(f.Data, f.Filename)
	case "image", "document":
		switch p.Source.Type {
		case "text":
			return agents.TextBlock(p.Source.Data), nil
		case "base64":
			return attached(p.Source.MediaType, p.Source.Data, "")
		}
		return linked(p.Source.URL, "")
	}
	return agents.Block{}, fmt.Errorf("a part of the type %.40q has no counterpart here", p.Type)
}

// linked fetches nothing. A URL that does not hold its data stays a link.
func linked(url, name string) (agents.Block, error) {
	if header, data, ok := strings.Cut(url, ";base64,"); ok && strings.HasPrefix(header, "data:") {
		return attached(strings.TrimPrefix(header, "data:"), data, name)
	} else if !strings.Contains(url, "://") {
		return agents.Block{}, errors.New("it names a file that only the provider has; put the file's data or its URL there")
	}
	return agents.Block{Type: agents.BlockResourceLink, URI: url, Name: name}, nil
}

func attached(mimeType, encoded, name string) (agents.Block, error) {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return agents.Block{}, fmt.Errorf("a file's data is not base64: %w", err)
	}
	if kind, _, _ := strings.Cut(mimeType, "/"); kind == "image" || kind == "audio" {
		return agents.Block{Type: agents.BlockType(kind), MIMEType: mimeType, Data: data}, nil
	}
	return agents.Block{Type: agents.BlockResource, URI: "attachment:" + cmp.Or(name, "file"), Name: name, MIMEType: mimeType, Data: data}, nil
}
