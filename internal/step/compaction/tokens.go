package compaction

import "github.com/perdure-run/agents"

// No tokenizer fits every provider, so sizes are estimates. Where a provider has counted, its count is used too.
const (
	bytesPerToken   = 4
	messageOverhead = 4
	imageTokens     = 1500
)

func textTokens(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }

// Tokens estimates the size of messages.
func Tokens(messages ...agents.ModelMessage) (tokens int) {
	for _, message := range messages {
		tokens += messageOverhead + textTokens(message.Reasoning)
		for _, block := range message.Content {
			if tokens += textTokens(block.Text); len(block.Data) > 0 {
				tokens += imageTokens
			}
		}
		for _, call := range message.ToolCalls {
			tokens += messageOverhead + textTokens(call.ToolID) + len(call.Arguments)/bytesPerToken
		}
	}
	return tokens
}

// RequestTokens estimates the size of a whole request.
func RequestTokens(request *agents.ModelRequest) int {
	tokens := textTokens(request.Instructions) + len(request.OutputSchema)/bytesPerToken + Tokens(request.Messages...)
	for _, tool := range request.Tools {
		tokens += messageOverhead + textTokens(tool.ID) + textTokens(tool.Description) + len(tool.InputSchema)/bytesPerToken
	}
	return tokens
}
