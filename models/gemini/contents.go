package gemini

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

const (
	roleUser  = "user"
	roleModel = "model"

	// mediaLead begins the message that carries what results cannot.
	mediaLead = "Attached to the result of call "
	// maxMedia is on the data of one block. Larger data would fail every later request.
	maxMedia = 14 << 20
)

var (
	resultMedia = []string{"image/png", "image/jpeg", "image/webp", "application/pdf"}
	userMedia   = append([]string{
		"image/heic", "image/heif", "audio/wav", "audio/mp3", "audio/mpeg", "audio/aiff", "audio/aac", "audio/ogg", "audio/flac",
		"video/mp4", "video/mpeg", "video/webm",
	}, resultMedia...)
)

type content struct {
	Role  string `json:"role,omitempty"`
	Parts []part `json:"parts"`
}

type part struct {
	// Text is sent even where it is empty, if it is signed.
	Text      *string `json:"text,omitempty"`
	Thought   bool    `json:"thought,omitempty"`
	Media     *blob   `json:"inlineData,omitempty"`
	Call      *call   `json:"functionCall,omitempty"`
	Result    *result `json:"functionResponse,omitempty"`
	Signature string  `json:"thoughtSignature,omitempty"`
}

type blob struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"`
}

type call struct {
	ID   string          `json:"id,omitempty"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type result struct {
	ID       string            `json:"id"`
	Name     string            `json:"name"`
	Response map[string]string `json:"response"`
	Parts    []part            `json:"parts,omitempty"`
}

// contents writes the conversation. Modern is for Gemini 3 and later, which
// demand signatures and take media inside a result.
func contents(history []agents.ModelMessage, modern bool) []content {
	var out []content
	for len(history) > 0 {
		n := 1
		for n < len(history) && history[n].Role == history[0].Role {
			n++
		}
		run := history[:n]
		history = history[n:]
		switch run[0].Role {
		case agents.RoleAssistant:
			// As one content, since a call is refused straight after the model's own turn.
			reply := content{Role: roleModel}
			for _, in := range run {
				reply.Parts = append(reply.Parts, replyParts(in, modern)...)
			}
			out = append(out, reply)
		case agents.RoleTool:
			out = append(out, results(run, modern)...)
		default:
			for _, in := range run {
				out = append(out, content{roleUser, userParts(in.Content)})
			}
		}
	}
	return out
}

func replyParts(in agents.ModelMessage, modern bool) []part {
	var parts []part
	needsSignature := modern
	for _, p := range wire.Parts(in) {
		out, _ := wire.Parse[part](p.Seal) // a part without a seal starts empty
		switch p.Kind {
		case wire.PartText:
			if p.Text == "" && out.Signature == "" {
				continue
			}
			out.Text = &p.Text
		case wire.PartCall:
			out.Call = &call{p.Call.ID, p.Call.ToolID, p.Call.Arguments}
			if needsSignature {
				// Of parallel calls, only the first is signed.
				out.Signature, needsSignature = cmp.Or(out.Signature, wire.Unsigned), false
			}
		}
		parts = append(parts, out)
	}
	return parts
}

// results returns one content with all the results of a reply, which must hold
// nothing else, and then one for each result with media that it cannot carry.
func results(messages []agents.ModelMessage, modern bool) []content {
	out := []content{{Role: roleUser}}
	for _, in := range messages {
		r := &result{ID: wire.CallID(in.ToolCallID), Name: wire.ToolName(in.ToolID)}
		var texts []string
		var attached []part
		for _, p := range userParts(in.Content) {
			switch {
			case p.Media == nil:
				texts = append(texts, *p.Text)
			case modern && slices.Contains(resultMedia, p.Media.MIMEType):
				r.Parts = append(r.Parts, p)
			default:
				attached = append(attached, p)
			}
		}
		key := "output"
		if in.IsError {
			key = "error"
		}
		r.Response = map[string]string{key: strings.Join(texts, "\n")}
		out[0].Parts = append(out[0].Parts, part{Result: r})
		if attached != nil {
			out = append(out, content{roleUser, slices.Insert(attached, 0, part{Text: new(mediaLead + r.ID + " (" + r.Name + "):")})})
		}
	}
	return out
}

func userParts(blocks []agents.Block) []part {
	parts := []part{}
	for _, b := range blocks {
		if media := mediaOf(b); media != nil {
			parts = append(parts, part{Media: media})
		} else if text := wire.AsText(b); text != "" {
			parts = append(parts, part{Text: &text})
		}
	}
	return parts
}

func (protocol) MediaLimits(string) wire.MediaLimits {
	return wire.MediaLimits{Sends: func(_ agents.ModelMessage, b agents.Block) bool { return mediaOf(b) != nil }, Bytes: 100_000_000, Blocks: 3000}
}

// mediaOf returns nil for a block that goes as text.
func mediaOf(b agents.Block) *blob {
	mediaType := wire.MediaType(b)
	if mediaType == "audio/x-wav" || mediaType == "audio/wave" {
		mediaType = "audio/wav"
	}
	if !slices.Contains(userMedia, mediaType) || len(b.Data) > maxMedia {
		return nil
	}
	return &blob{mediaType, b.Data}
}
