package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents/internal/base/schema"
)

// A Tool is something that a model can ask to run. [NewTool] makes one from a
// Go function.
type Tool interface {
	Spec() ToolSpec
	// Call runs the tool on arguments that fit its input schema. [CallFrom]
	// finds the rest of the call in ctx.
	Call(ctx context.Context, arguments json.RawMessage) (*ToolOutput, error)
}

// ToolKind says where a tool runs.
type ToolKind string

// The tool kinds.
const (
	ToolFunction ToolKind = "function" // on the worker
	ToolClient   ToolKind = "client"   // in the application, through a callback
	ToolMCP      ToolKind = "mcp"      // on an MCP server
	ToolWorkflow ToolKind = "workflow" // as a Temporal workflow
	ToolSubagent ToolKind = "subagent" // as a child session
	ToolBuiltin  ToolKind = "builtin"  // in the runtime
)

// A ToolSpec describes a tool to the runtime and to approvers.
type ToolSpec struct {
	// ID is "<namespace>.<name>", as in records, entries and permissions.
	ID          string   `json:"id"`
	Kind        ToolKind `json:"kind"`
	Description string   `json:"description"`
	// InputSchema is the JSON Schema of the arguments, which are an object.
	InputSchema json.RawMessage `json:"input_schema"`
	// OutputSchema, if set, is checked against each structured result.
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	Annotations  Annotations     `json:"annotations"`
	// Timeout bounds one call. Zero means 10 minutes, and no bound for a client tool or a workflow.
	Timeout time.Duration `json:"-"`
	// Inputs names the session inputs that the tool needs.
	Inputs []string `json:"-"`
	// Unverified says that Annotations are only another program's claims. Approvers see
	// them, but the tool is treated as neither read-only nor idempotent.
	Unverified bool `json:"-"`
	// Private, RetryFor, BusinessKey and Reconcile are as in [ToolOptions].
	Private     bool          `json:"-"`
	RetryFor    time.Duration `json:"-"`
	BusinessKey []string      `json:"-"`
	Reconcile   Reconciler    `json:"-"`
}

// Annotations say what a tool does to the world. Approvers see them and the
// model does not. Only a ReadOnly or Idempotent tool is ever run twice for one call.
type Annotations struct {
	ReadOnly    bool `json:"read_only"`
	Destructive bool `json:"destructive"`
	Idempotent  bool `json:"idempotent"`
	OpenWorld   bool `json:"open_world"`
}

// ToolOutput is what a tool returned.
type ToolOutput struct {
	Content           []Block         `json:"content,omitempty"`
	StructuredContent json.RawMessage `json:"structured_content,omitempty"`
	// Meta is for clients; the model never sees it.
	Meta json.RawMessage `json:"meta,omitempty"`
}

// A ToolError fails one call and is read by the model unchanged, whatever the
// agent's ToolErrors says. The call is not retried.
type ToolError struct {
	Message string
	// NotRun promises that the tool did nothing, and makes the outcome [OutcomeNotRun].
	NotRun bool
	// Output is anything else that the tool returned. The model reads it after Message.
	Output *ToolOutput
}

func (e *ToolError) Error() string { return e.Message }

// A Call tells a running tool what it is running for.
type Call struct {
	SessionID  string
	TurnID     string
	ToolCallID string
	// Owner is whom the session was started for, if anyone.
	Owner string
	// Inputs holds the session inputs that the tool declared.
	Inputs map[string]json.RawMessage
	// ApprovedBy names those who allowed this call. An allow with no name, or for the whole session, adds none.
	ApprovedBy []string
}

// Key is the same for every attempt at this call and differs for all others.
// Give it to services that take an idempotency key.
func (c Call) Key() string { return c.SessionID + "/" + c.ToolCallID }

type callKey struct{}

// WithCall returns the context that a tool is run with. Tests of a tool can use it too.
func WithCall(ctx context.Context, call Call) context.Context {
	return context.WithValue(ctx, callKey{}, call)
}

// CallFrom returns the call that ctx was made for, or a zero Call outside a tool.
func CallFrom(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

var (
	namespaceSyntax = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
	toolNameSyntax  = regexp.MustCompile(`^[A-Za-z0-9_-]{1,128}$`)
)

func checkNamespace(namespace string) error {
	switch {
	case !namespaceSyntax.MatchString(namespace):
		return errors.New("the namespace must be an identifier")
	case namespace == "agents" || namespace == "perdure":
		return fmt.Errorf("the namespace %q is reserved", namespace)
	}
	return nil
}

// Validate reports an id, a schema, a timeout or a business key that no tool can have.
func (s ToolSpec) Validate() error {
	namespace, name, _ := strings.Cut(s.ID, ".")
	m := mistakes{checkNamespace(namespace)}
	m.require(toolNameSyntax.MatchString(name), "the name must be 1 to 128 letters, digits, dashes and underscores")
	m.require(s.Timeout >= 0 && s.RetryFor >= 0, "the timeout or the time for retries is negative")
	m.require(!s.Private || s.Kind != ToolClient, "a client tool cannot be private, since the owner's application runs it")
	_, err := schema.Compile(s.InputSchema)
	m.require(err == nil, "its input: %w", err)
	if len(s.BusinessKey) > 0 && err == nil {
		arguments := schema.MembersOf(s.InputSchema).Names
		for _, name := range s.BusinessKey {
			m.require(slices.Contains(arguments, name), "its business key names %.80q, which is not among the properties of its input schema", name)
		}
	}
	if len(s.OutputSchema) > 0 {
		_, err = schema.Compile(s.OutputSchema)
		m.require(err == nil, "its output: %w", err)
	}
	if err := errors.Join(m...); err != nil {
		return fmt.Errorf("tool %.200q: %w", s.ID, err)
	}
	return nil
}
