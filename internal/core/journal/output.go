package journal

import (
	"fmt"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// ModelContent returns what a model is shown of a tool's output.
func ModelContent(output agents.ToolOutput) []agents.Block {
	if len(output.StructuredContent) == 0 {
		return output.Content
	}
	return append(slices.Clip(output.Content), agents.TextBlock(string(output.StructuredContent)))
}

// CutForModel returns the start of an output that is too large to show, with a note of the cut.
func CutForModel(output agents.ToolOutput, limit int) (shown agents.ToolOutput, cut bool) {
	room := limit
	for _, block := range ModelContent(output) {
		size := limits.BlockBytes(block)
		if size > room {
			if block.Type == agents.BlockText {
				shown.Content = append(shown.Content, agents.TextBlock(limits.Clip(block.Text, room)))
			}
			note := fmt.Sprintf("[The result was cut here: it has %d bytes, and at most %d are shown.]", limits.OutputBytes(output), limit)
			shown.Content = append(shown.Content, agents.TextBlock(note))
			return shown, true
		}
		shown.Content, room = append(shown.Content, block), room-size
	}
	return output, false
}
