package mcptools

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/redact"
)

// readResult is told whether the runtime will check the structured content against a schema.
func readResult(text json.RawMessage, checked bool, hide redact.Redactor) (*agents.ToolOutput, error) {
	var result struct {
		Content           []json.RawMessage `json:"content"`
		StructuredContent json.RawMessage   `json:"structuredContent"`
		Meta              json.RawMessage   `json:"_meta"`
		IsError           bool              `json:"isError"`
		ResultType        string            `json:"resultType"`
	}
	if absent(text) || json.Unmarshal(text, &result) != nil {
		return nil, fmt.Errorf("%w: the MCP server's answer is not a tool's result", agents.ErrOutcomeUnknown)
	}
	switch result.ResultType {
	case "", "complete":
	case "input_required":
		return nil, &agents.ToolError{Message: "The tool stopped to ask for more input, which cannot be given here."}
	default:
		return nil, fmt.Errorf("%w: the MCP server's answer is of the unknown type %.80q", agents.ErrOutcomeUnknown, result.ResultType)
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
	if result.IsError {
		return nil, &agents.ToolError{Message: cmp.Or(agents.JoinText(output.Content), string(output.StructuredContent), "The tool failed.")}
	}
	dropRepeats(output, result.Content, checked)
	return output, nil
}

// readBlock puts a note in place of what it cannot read, so that the rest of a result is not lost with it.
func readBlock(item json.RawMessage, hide redact.Redactor) agents.Block {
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
		return agents.TextBlock(fmt.Sprintf("[content of type %.40q that is empty or cannot be read]", content.Type))
	}
	return block
}
