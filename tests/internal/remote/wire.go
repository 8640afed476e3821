package remote

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/perdure-run/agents"
)

// A request is for the model or else for a tool. Calls travel as gob, since
// JSON could not carry the malformed arguments that a model may write.
type request struct {
	Deadline time.Time

	Model *agents.ModelRequest
	// HasTemperature makes up for gob, which drops a pointer to zero.
	HasTemperature bool

	Tool      int
	Arguments json.RawMessage
	Call      agents.Call
}

// A frame is a piece of a reply's text, or how the call ended.
type frame struct {
	Text string

	Last    bool
	Expired bool
	Reply   *agents.ModelReply
	Output  *agents.ToolOutput
	Error   *flatError
	Panic   string
}

// A flatError keeps an error's text, and the types in it that the runtime looks for.
type flatError struct {
	Text    string
	Model   *agents.ModelError
	Tool    *agents.ToolError
	Source  *agents.SourceError
	Unknown bool
}

func flatten(err error) *flatError {
	if err == nil {
		return nil
	}
	flat := &flatError{Text: err.Error()}
	flat.Model, _ = errors.AsType[*agents.ModelError](err)
	flat.Tool, _ = errors.AsType[*agents.ToolError](err)
	flat.Source, _ = errors.AsType[*agents.SourceError](err)
	flat.Unknown = errors.Is(err, agents.ErrUnconfirmed)
	return flat
}

func (e *flatError) restore() error {
	if e == nil {
		return nil
	}
	return e
}

func (e *flatError) Error() string { return e.Text }

func (e *flatError) Unwrap() error {
	switch {
	case e.Model != nil:
		return e.Model
	case e.Tool != nil:
		return e.Tool
	case e.Source != nil:
		return e.Source
	case e.Unknown:
		return agents.ErrUnconfirmed
	}
	return nil
}
