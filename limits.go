package agents

// Limits bound what users, models and tools send. A zero field has its default.
// Give the same to all workers and clients of a deployment.
type Limits struct {
	// MessageBytes bounds a message with its attachments. The default is 10 MiB.
	MessageBytes int
	// WaitingMessages bounds the messages in one turn that the model has yet to read. The default is 1,000.
	WaitingMessages int
	// ToolResultBytes bounds a tool's result. The default is 32 MiB.
	ToolResultBytes int
	// ShownResultBytes is how much of a result the model sees. The default is 256 KiB.
	ShownResultBytes int
	// ErrorBytes is where an error's text is cut. The default is 16 KiB, and the most 64 KiB.
	ErrorBytes int
	// CallsPerReply bounds the tool calls in one reply. The default is 256, and the most 512.
	CallsPerReply int
}
