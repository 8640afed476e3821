package agentstest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
)

// What the codec adds for the wire's sake. The server takes it out again, so
// that one script suits both a Server and an in-process model.
const (
	bridgeText  = "(Tool results received.)"
	errorPrefix = "Tool error: "
	schemaLead  = "Your final answer must be one JSON value, with no code fence or other text around it, that is valid under this JSON Schema:\n"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

type wireRequest struct {
	Model         string        `json:"model"`
	Messages      []wireMessage `json:"messages"`
	Tools         []wireTool    `json:"tools"`
	Stream        bool          `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Temperature         *float64 `json:"temperature"`
	MaxTokens           int      `json:"max_tokens"`
	MaxCompletionTokens int      `json:"max_completion_tokens"`
	ReasoningEffort     string   `json:"reasoning_effort"`
	PromptCacheKey      string   `json:"prompt_cache_key"`
	ResponseFormat      struct {
		JSONSchema struct {
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

type wireTool struct {
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

type wireMessage struct {
	Role             agents.Role `json:"role"`
	Content          wireContent `json:"content"`
	ToolCalls        []wireCall  `json:"tool_calls"`
	ToolCallID       string      `json:"tool_call_id"`
	ReasoningContent string      `json:"reasoning_content"`
}

type wireCall struct {
	Index    *int         `json:"index,omitempty"`
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function wireFunction `json:"function"`
}

type wireFunction struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type wireContent []wirePart

type wirePart struct {
	Type     string     `json:"type"`
	Text     string     `json:"text,omitempty"`
	Thinking []wirePart `json:"thinking,omitempty"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
	InputAudio json.RawMessage `json:"input_audio,omitempty"`
}

func (c *wireContent) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]wirePart)(c))
	}
	if text != "" {
		*c = wireContent{{Type: "text", Text: text}}
	}
	return nil
}

// toolID undoes the codec's spelling. A name that had to be hashed stays as it is.
func toolID(name string) string {
	if builtin.Has(builtin.Namespace + name) {
		return builtin.Namespace + name
	}
	return strings.Replace(name, "__", ".", 1)
}

func wireName(toolID string) string {
	if builtin.Has(toolID) {
		return strings.TrimPrefix(toolID, builtin.Namespace)
	}
	return strings.Replace(toolID, ".", "__", 1)
}

// decode returns the request as a model was given it, as far as the wire tells.
func (w *wireRequest) decode() (*agents.ModelRequest, error) {
	if w.Model == "" || !w.Stream {
		return nil, errors.New(`the request needs a model and "stream": true`)
	}
	req := &agents.ModelRequest{
		SessionID:       w.PromptCacheKey,
		Model:           w.Model,
		OutputSchema:    w.ResponseFormat.JSONSchema.Schema,
		ReasoningEffort: w.ReasoningEffort,
		Temperature:     w.Temperature,
		MaxOutputTokens: cmp.Or(w.MaxCompletionTokens, w.MaxTokens),
	}
	named := map[string]bool{}
	for _, tool := range w.Tools {
		f := tool.Function
		if !toolName.MatchString(f.Name) || named[f.Name] {
			return nil, fmt.Errorf("tool name %q must be unique and match %v", f.Name, toolName)
		}
		named[f.Name] = true
		req.Tools = append(req.Tools, agents.ModelTool{ID: toolID(f.Name), Description: f.Description, InputSchema: f.Parameters})
	}
	called := map[string]string{}
	for i, in := range w.Messages {
		m, err := in.decode(called)
		switch {
		case err != nil:
			return nil, fmt.Errorf("message %d: %w", i+1, err)
		case i == 0 && m.Role == agents.RoleSystem:
			req.Instructions = agents.JoinText(m.Content)
			if own, schema, found := strings.Cut(req.Instructions, schemaLead); found {
				req.Instructions, req.OutputSchema = strings.TrimSuffix(own, "\n\n"), json.RawMessage(schema)
			}
		case !w.bridgeAt(i):
			req.Messages = append(req.Messages, m)
		}
	}
	return req, nil
}

func (w *wireRequest) bridgeAt(i int) bool {
	m := w.Messages[i]
	return m.Role == agents.RoleAssistant && len(m.ToolCalls) == 0 && len(m.Content) == 1 && m.Content[0].Text == bridgeText &&
		i > 0 && w.Messages[i-1].Role == agents.RoleTool && i+1 < len(w.Messages) && w.Messages[i+1].Role == agents.RoleUser
}

// decode notes the tool of each call in called, where the call's result finds it.
func (w wireMessage) decode(called map[string]string) (agents.ModelMessage, error) {
	m := agents.ModelMessage{Role: w.Role, Reasoning: w.ReasoningContent, ToolCallID: w.ToolCallID, ToolID: called[w.ToolCallID]}
	for _, p := range w.Content {
		if p.Type == "thinking" {
			for _, thought := range p.Thinking {
				m.Reasoning += thought.Text
			}
			continue
		}
		block, err := p.decode()
		if err != nil {
			return m, err
		}
		m.Content = append(m.Content, block)
	}
	if m.Role == agents.RoleTool && len(m.Content) > 0 {
		m.Content[0].Text, m.IsError = strings.CutPrefix(m.Content[0].Text, errorPrefix)
	}
	for _, call := range w.ToolCalls {
		if !toolName.MatchString(call.Function.Name) {
			return m, fmt.Errorf("tool name %q must match %v", call.Function.Name, toolName)
		}
		called[call.ID] = toolID(call.Function.Name)
		m.ToolCalls = append(m.ToolCalls, agents.ModelToolCall{ID: call.ID, ToolID: called[call.ID], Arguments: json.RawMessage(call.Function.Arguments)})
	}
	return m, nil
}

func (p wirePart) decode() (agents.Block, error) {
	switch p.Type {
	case "text":
		return agents.TextBlock(p.Text), nil
	case "image_url":
		mimeType, encoded, inline := strings.Cut(strings.TrimPrefix(p.ImageURL.URL, "data:"), ";base64,")
		if !inline {
			return agents.Block{Type: agents.BlockResourceLink, URI: p.ImageURL.URL}, nil
		}
		data, err := base64.StdEncoding.DecodeString(encoded)
		return agents.Block{Type: agents.BlockImage, MIMEType: mimeType, Data: data}, err
	case "input_audio":
		var audio struct {
			Data   []byte `json:"data"`
			Format string `json:"format"`
		}
		// Mistral's form is the data alone.
		if json.Unmarshal(p.InputAudio, &audio) != nil && json.Unmarshal(p.InputAudio, &audio.Data) != nil {
			return agents.Block{}, errors.New("the audio is not base64")
		}
		return agents.Block{Type: agents.BlockAudio, MIMEType: "audio/" + cmp.Or(audio.Format, "*"), Data: audio.Data}, nil
	}
	return agents.Block{}, fmt.Errorf("content of type %q is unknown", p.Type)
}
