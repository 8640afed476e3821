package completions

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

// content is a message's or a delta's, which is a string or a list of parts on the wire.
type content []part

type part struct {
	Type       string          `json:"type"`
	Text       string          `json:"text,omitempty"`
	ImageURL   json.RawMessage `json:"image_url,omitempty"`
	InputAudio json.RawMessage `json:"input_audio,omitempty"`
	Thinking   []part          `json:"thinking,omitempty"`
	Signature  string          `json:"signature,omitempty"`
}

const (
	partText     = "text"
	partThinking = "thinking"
)

// MarshalJSON writes a string where it can, because not every server takes parts.
func (c content) MarshalJSON() ([]byte, error) {
	texts := make([]string, len(c))
	for i, p := range c {
		if p.Type != partText {
			return json.Marshal([]part(c))
		}
		texts[i] = p.Text
	}
	return json.Marshal(strings.Join(texts, "\n"))
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	var text string
	err := json.Unmarshal(data, &text)
	*c = textContent(text)
	return err
}

func textContent(text string) content {
	if text == "" {
		return nil
	}
	return content{{Type: partText, Text: text}}
}

func (d Dialect) userContent(blocks []agents.Block) content {
	var parts content
	for _, b := range blocks {
		if media, ok := d.mediaPart(b); ok {
			parts = append(parts, media)
		} else {
			parts = append(parts, textContent(wire.AsText(b))...)
		}
	}
	return parts
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// MediaLimits implements [wire.Protocol]. The most images differs by model, and is learnt from a refusal.
func (d Dialect) MediaLimits(string) wire.MediaLimits {
	return wire.MediaLimits{Sends: func(m agents.ModelMessage, b agents.Block) bool {
		return m.Role != agents.RoleTool && !d.TextOnly && slices.Contains(imageTypes, wire.MediaType(b))
	}}
}

func (d Dialect) mediaPart(b agents.Block) (part, bool) {
	if d.TextOnly {
		return part{}, false
	}
	mediaType := wire.MediaType(b)
	if slices.Contains(imageTypes, mediaType) {
		image, _ := json.Marshal(map[string]string{"url": wire.DataURL(mediaType, b.Data)})
		return part{Type: "image_url", ImageURL: image}, true
	}
	switch mediaType {
	case "audio/wav", "audio/x-wav", "audio/wave":
		return d.audioPart(b.Data, "wav"), true
	case "audio/mpeg", "audio/mp3":
		return d.audioPart(b.Data, "mp3"), true
	}
	return part{}, false
}

func (d Dialect) audioPart(data []byte, format string) part {
	p := part{Type: "input_audio"}
	if d.Mistral {
		p.InputAudio, _ = json.Marshal(data)
	} else {
		p.InputAudio, _ = json.Marshal(map[string]string{"data": base64.StdEncoding.EncodeToString(data), "format": format})
	}
	return p
}
