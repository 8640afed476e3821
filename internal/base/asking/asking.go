// Package asking lets a tool put a question to a person.
package asking

import (
	"context"
	"encoding/json"
)

// A Question takes any text for an answer.
type Question struct {
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`
}

// A Pause is the error of a tool that has stopped to ask, and has had no effect. It holds no process.
// Once there is an answer the tool is called again, with that and State in its [Line].
type Pause struct {
	Question
	State json.RawMessage `json:"state,omitempty"`
}

func (*Pause) Error() string { return "the tool has a question" }

// A Line is a call's way to a person.
type Line struct {
	// State and Answer are set if the call goes on after a [Pause].
	State  json.RawMessage
	Answer string
	// Ask is for a tool that cannot stop. It waits for the answer, and fails if none comes in good time.
	Ask func(context.Context, Question) (string, error)
}

type lineKey struct{}

// With returns the context of a call that may ask.
func With(ctx context.Context, line *Line) context.Context {
	return context.WithValue(ctx, lineKey{}, line)
}

// From returns nil for a call that may not ask.
func From(ctx context.Context) *Line {
	line, _ := ctx.Value(lineKey{}).(*Line)
	return line
}
