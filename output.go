package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/perdure-run/agents/internal/base/schema"
)

// An OutputType is the shape that a turn's final answer must have.
type OutputType struct {
	// Schema is a JSON Schema.
	Schema json.RawMessage `json:"schema,omitempty"`
	err    error
}

// OutputTypeOf infers an output type from T, as [NewTool] infers a tool's input.
// A type that has no schema is reported by [OutputType.Validate].
func OutputTypeOf[T any]() *OutputType {
	inferred, err := schema.Infer(reflect.TypeFor[T]())
	return &OutputType{Schema: inferred, err: err}
}

// Validate reports a schema that cannot be used. A nil output type is valid.
func (o *OutputType) Validate() error {
	if o == nil {
		return nil
	}
	_, err := schema.Compile(o.Schema)
	if err = cmp.Or(o.err, err); err != nil {
		return fmt.Errorf("the output type: %w", err)
	}
	return nil
}

// InvalidOutput is a final answer that does not fit the output type.
type InvalidOutput struct {
	Raw     string `json:"raw"`
	Message string `json:"error"`
}

func (e *InvalidOutput) Error() string {
	return "the answer does not fit the output type: " + e.Message
}

// OutputAs parses a turn's answer as a T, whether or not the model was asked for
// one. An answer that does not fit T, or the turn's own output type, gives an
// [*InvalidOutput]; so does a turn that stopped early.
func OutputAs[T any](record *Completed) (output T, err error) {
	switch {
	case record.InvalidOutput != nil:
		return output, record.InvalidOutput
	case record.StopReason != "":
		return output, &InvalidOutput{Raw: record.Text, Message: fmt.Sprintf("the turn stopped early (%s)", record.StopReason)}
	}
	answer := schema.Unwrap(record.Text)
	if reflect.TypeFor[T]().Kind() == reflect.String {
		answer = record.Output
	}
	typ := OutputTypeOf[T]()
	if err := typ.Validate(); err != nil {
		return output, fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	if err = schema.Check(typ.Schema, answer); err == nil {
		err = json.Unmarshal(answer, &output)
	}
	if err != nil {
		return output, &InvalidOutput{Raw: record.Text, Message: err.Error()}
	}
	return output, nil
}

// ValidationOptions are the optional parts of [ValidateOutput].
type ValidationOptions struct {
	// Corrections is how often the model is asked again in one turn. Zero means twice.
	Corrections int
	// Reject completes the turn as [StopRejected] if the last answer does not fit either.
	Reject bool
}

// ValidateOutput returns a hook that sends an answer back to the model, with
// the error, when it does not fit the output type.
func ValidateOutput(opts *ValidationOptions) Hook {
	o := *cmp.Or(opts, &ValidationOptions{})
	return Hook{Name: "validate_output", OwnState: true, PostModelCall: func(_ context.Context, reply *HookedReply) (_ *Verdict, err error) {
		if reply.OutputError == "" {
			return nil, nil
		}
		var asked struct {
			Turn  string `json:"turn"`
			Times int    `json:"times"`
		}
		if json.Unmarshal(reply.State, &asked) != nil || asked.Turn != reply.TurnID {
			asked.Turn, asked.Times = reply.TurnID, 0
		}
		switch {
		case asked.Times < cmp.Or(o.Corrections, 2):
			asked.Times++
			reply.State, err = json.Marshal(asked)
			return Retry("Your answer does not fit the required JSON schema: " + reply.OutputError + "\nAnswer again, with only the JSON."), err
		case o.Reject:
			return Reject("The answer does not fit the output type: " + reply.OutputError), nil
		}
		return nil, nil
	}}
}
