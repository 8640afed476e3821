package mcptools

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/perdure-run/agents"
)

// dropRepeats spares the model reading a result twice, the second time perhaps
// as an image in base64. MCP has servers repeat structured content as text, and
// servers with nothing structured to say often wrap their content in an object.
func dropRepeats(output *agents.ToolOutput, content []json.RawMessage, checked bool) {
	if output.StructuredContent == nil {
		return
	}
	if inside := unwrap(output.StructuredContent); inside != nil && !checked {
		text := agents.JoinText(output.Content)
		quoted, _ := json.Marshal(text)    // a string always encodes
		blocks, _ := json.Marshal(content) // and so does decoded JSON
		if sameJSON(inside, quoted) || sameJSON(inside, []byte(text)) || sameJSON(inside, blocks) {
			output.StructuredContent = nil
			return
		}
	}
	output.Content = slices.DeleteFunc(output.Content, func(block agents.Block) bool {
		return block.Type == agents.BlockText && sameJSON([]byte(block.Text), output.StructuredContent)
	})
}

// unwrap returns an object's only member, if that has a wrapper's name.
func unwrap(object json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil || len(members) != 1 {
		return nil
	}
	if inside, ok := members["content"]; ok {
		return inside
	}
	return members["result"]
}

func describesWrapper(schema json.RawMessage) bool {
	var parts struct {
		Properties json.RawMessage `json:"properties"`
	}
	return json.Unmarshal(schema, &parts) == nil && unwrap(parts.Properties) != nil
}

func sameJSON(a, b []byte) bool {
	decode := func(text []byte) (value any) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // known to be valid
		return value
	}
	return json.Valid(a) && json.Valid(b) && reflect.DeepEqual(decode(a), decode(b))
}
