package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/perdure-run/agents/internal/base/schema"
)

// ToolOptions are the optional parts of a tool.
type ToolOptions struct {
	// Namespace is the first part of the tool's id. Empty means "client".
	Namespace string
	// ReadOnly and Idempotent each let the runtime try a failed or lost call
	// again. With neither, the function is entered at most once per call.
	ReadOnly   bool
	Idempotent bool
	// Destructive and OpenWorld inform approvers. Nil means true, except that a
	// ReadOnly tool is not destructive.
	Destructive *bool
	OpenWorld   *bool
	// Timeout bounds one call. Zero means 10 minutes, and no bound for a client tool.
	Timeout time.Duration
	// Inputs names the session inputs that the tool reads from its [Call]. A
	// session that lacks one is refused at its start.
	Inputs []string
	// InputSchema is the JSON Schema of the arguments. Nil infers it from the input type.
	InputSchema json.RawMessage
	// OutputSchema is a JSON Schema that results must fit. Nil checks nothing.
	OutputSchema json.RawMessage

	// Private keeps the tool's arguments and results from the session's owner. The model, approvers and operators see them.
	Private bool

	// RetryFor is how long an Idempotent tool is tried again while its service
	// cannot be reached or its answers are lost. Zero means 15 minutes, and for
	// a ReadOnly tool three quick attempts.
	RetryFor time.Duration
	// BusinessKey names the arguments that say what a call is about, such as an invoice's
	// number. A doubt then holds only the later calls that have the same values in them.
	BusinessKey []string
	// Reconcile settles the tool's doubts without a person. See [ReconcileWith].
	Reconcile Reconciler
}

// NewTool makes a tool from a function. The input schema is inferred from In,
// a struct or map, as encoding/json reads it. A `jsonschema` field tag bounds a
// field and describes it to the model, as in "minimum=1; maximum=5; how urgent it is".
// A type with the method JSONSchema() json.RawMessage gives its own schema.
//
// A string result becomes one text block, a [*ToolOutput] is taken as it is,
// and any other value becomes structured content.
//
// A type that has no schema is reported by [Agent.Validate].
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error), opts *ToolOptions) Tool {
	if opts == nil {
		opts = &ToolOptions{}
	}
	input, err := inputSchema[In](opts.InputSchema)
	return &funcTool{
		err: err,
		spec: ToolSpec{
			ID:           cmp.Or(opts.Namespace, "client") + "." + name,
			Kind:         ToolFunction,
			Description:  description,
			InputSchema:  input,
			OutputSchema: opts.OutputSchema,
			Timeout:      opts.Timeout,
			Inputs:       opts.Inputs,
			Private:      opts.Private,
			RetryFor:     opts.RetryFor,
			BusinessKey:  opts.BusinessKey,
			Reconcile:    opts.Reconcile,
			Annotations: Annotations{
				ReadOnly:    opts.ReadOnly,
				Idempotent:  opts.Idempotent,
				Destructive: *cmp.Or(opts.Destructive, new(!opts.ReadOnly)),
				OpenWorld:   *cmp.Or(opts.OpenWorld, new(true)),
			},
		},
		call: func(ctx context.Context, arguments json.RawMessage) (*ToolOutput, error) {
			var in In
			if err := json.Unmarshal(arguments, &in); err != nil {
				return nil, &ToolError{Message: "Invalid arguments: " + err.Error(), NotRun: true}
			}
			out, err := run(ctx, in)
			if err != nil {
				return nil, err
			}
			return toolOutput(out), nil
		},
	}
}

// NewClientTool declares a tool that the application runs. Each call opens a
// [CallbackClientTool], which [ToolResult] answers. Unless Out is a string or
// a [*ToolOutput], a result must fit its schema.
func NewClientTool[In, Out any](name, description string, opts *ToolOptions) Tool {
	tool := NewTool(name, description, func(context.Context, In) (out Out, _ error) {
		return out, &ToolError{Message: "Only the application can run this tool.", NotRun: true}
	}, opts).(*funcTool)
	tool.spec.Kind = ToolClient
	if out := reflect.TypeFor[Out](); tool.err == nil && tool.spec.OutputSchema == nil && out != reflect.TypeFor[string]() && out != reflect.TypeFor[*ToolOutput]() {
		tool.spec.OutputSchema, tool.err = schema.Infer(out)
	}
	return tool
}

type funcTool struct {
	spec ToolSpec
	call func(context.Context, json.RawMessage) (*ToolOutput, error)
	err  error
}

func (t *funcTool) Spec() ToolSpec { return t.spec }

func (t *funcTool) Call(ctx context.Context, arguments json.RawMessage) (*ToolOutput, error) {
	return t.call(ctx, arguments)
}

func inputSchema[In any](given json.RawMessage) (json.RawMessage, error) {
	if given != nil {
		return given, nil
	}
	return schema.InferObject(reflect.TypeFor[In]())
}

func toolOutput[Out any](result Out) *ToolOutput {
	switch r := any(result).(type) {
	case string:
		return &ToolOutput{Content: []Block{TextBlock(r)}}
	case *ToolOutput:
		return r
	}
	// By its address, or a field whose MarshalJSON takes a pointer would lose its value.
	structured, err := json.Marshal(&result)
	if err != nil {
		// It is no error: the model must learn that the work was done.
		return &ToolOutput{Content: []Block{TextBlock("The tool ran, but its result is not JSON: " + err.Error())}}
	}
	return &ToolOutput{StructuredContent: structured}
}
