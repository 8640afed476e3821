package activities

import (
	"fmt"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/journal"
	"github.com/perdure-run/agents/internal/limits"
)

func outputBytes(output agents.ToolOutput) int {
	size := len(output.StructuredContent) + len(output.Meta)
	for _, block := range output.Content {
		size += limits.BlockBytes(block)
	}
	return size
}

// cutForModel returns the start of an output that is too large to show, with a note of the cut.
func cutForModel(output agents.ToolOutput) (shown agents.ToolOutput, cut bool) {
	room := limits.ShownResultBytes
	for _, block := range journal.ModelContent(output) {
		size := limits.BlockBytes(block)
		if size > room {
			if block.Type == agents.BlockText {
				shown.Content = append(shown.Content, agents.TextBlock(limits.Clip(block.Text, room)))
			}
			note := fmt.Sprintf("[The result was cut here: it has %d bytes, and at most %d are shown.]", outputBytes(output), limits.ShownResultBytes)
			shown.Content = append(shown.Content, agents.TextBlock(note))
			return shown, true
		}
		shown.Content, room = append(shown.Content, block), room-size
	}
	return output, false
}
