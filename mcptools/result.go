package mcptools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

// readResult is told whether the runtime will check the structured content against a schema.
func readResult(text json.RawMessage, checked bool, hide outbound.Redactor) (*agents.ToolOutput, error) {
	var result struct {
		Content           contentList     `json:"content"`
		StructuredContent json.RawMessage `json:"structuredContent"`
		Meta              json.RawMessage `json:"_meta"`
		IsError           bool            `json:"isError"`
		ResultType        string          `json:"resultType"`
	}
	if absent(text) || json.Unmarshal(text, &result) != nil {
		return nil, fmt.Errorf("%w: the MCP server's answer is not a tool's result", agents.ErrOutcomeUnknown)
	}
	output := &agents.ToolOutput{}
	for _, item := range result.Content {
		output.Content = append(output.Content, readBlock(item, hide))
	}
	if !absent(result.StructuredContent) {
		output.StructuredContent = result.StructuredContent
	}
	if !absent(result.Meta) {
		output.Meta = result.Meta
	}
	dropRepeats(output, result.Content, checked && !result.IsError)
	if stray := strayMembers(text); stray != nil {
		output.Content = append(output.Content, agents.TextBlock(string(stray)))
	}
	switch {
	case result.ResultType == inputRequired:
		return nil, &agents.ToolError{Message: "The tool stopped to ask for more input, which cannot be given here.", Output: output}
	case result.ResultType != "" && result.ResultType != "complete":
		return nil, fmt.Errorf("%w: the MCP server's answer is of the unknown type %.80q", agents.ErrOutcomeUnknown, result.ResultType)
	case result.IsError:
		return nil, toolError(output)
	}
	return output, nil
}

func toolError(output *agents.ToolOutput) error {
	told := &agents.ToolError{Message: cmp.Or(agents.JoinText(output.Content), "The tool failed.")}
	output.Content = slices.DeleteFunc(output.Content, func(block agents.Block) bool { return block.Type == agents.BlockText })
	if len(output.Content)+len(output.StructuredContent)+len(output.Meta) > 0 {
		told.Output = output
	}
	return told
}

// A contentList takes a lone item for a list of one.
type contentList []json.RawMessage

func (c *contentList) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*[]json.RawMessage)(c)) != nil {
		*c = contentList{slices.Clone(text)}
	}
	return nil
}

// strayMembers returns the object of what a result has outside MCP's own members, or nil.
func strayMembers(result json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(result, &members) // known to be an object
	maps.DeleteFunc(members, func(name string, value json.RawMessage) bool {
		return absent(value) || slices.Contains([]string{"content", "structuredContent", "_meta", "isError", "resultType", "requestState"}, name)
	})
	if len(members) == 0 {
		return nil
	}
	stray, _ := json.Marshal(members) // decoded JSON always encodes
	return stray
}

// readBlock passes on as text what it cannot read, so that nothing is lost.
func readBlock(item json.RawMessage, hide outbound.Redactor) agents.Block {
	var content struct {
		Type     agents.BlockType `json:"type"`
		Text     string           `json:"text"`
		MIMEType string           `json:"mimeType"`
		Data     []byte           `json:"data"`
		URI      string           `json:"uri"`
		Name     string           `json:"name"`
		Resource struct {
			URI      string `json:"uri"`
			MIMEType string `json:"mimeType"`
			Text     string `json:"text"`
			Blob     []byte `json:"blob"`
		} `json:"resource"`
	}
	err := json.Unmarshal(item, &content)
	block := agents.Block{Type: content.Type, Text: content.Text, MIMEType: content.MIMEType, Data: content.Data, URI: content.URI, Name: content.Name}
	if r := content.Resource; content.Type == agents.BlockResource {
		block.URI, block.MIMEType, block.Text = r.URI, r.MIMEType, r.Text
		if len(r.Blob) > 0 {
			block.Data = []byte(hide.Text(string(r.Blob)))
		}
	}
	if err != nil || (block.Type != agents.BlockText && agents.Message{Content: []agents.Block{block}}.Validate() != nil) {
		return agents.TextBlock("[content that is empty or of no known form] " + string(item))
	}
	return block
}
