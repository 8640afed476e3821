package mcptools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/schema"
	"github.com/perdure-run/agents/internal/core/limits"
)

const (
	mostTools        = 1000
	maxListBytes     = 16 * limits.MiB
	maxToolBytes     = 256 * limits.KiB
	descriptionBytes = 16 * limits.KiB
)

// A listing is one tool as a server describes it.
type listing struct {
	Name         string          `json:"name"`
	Title        string          `json:"title"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
	Annotations  json.RawMessage `json:"annotations"`
	Execution    struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
}

// list returns the tools that can be used. One that cannot does not cost the others.
func (s *Server) list(ctx context.Context, l *link) ([]*tool, error) {
	items, err := l.pages(ctx)
	if err != nil {
		return nil, err
	}
	var tools []*tool
	var faults []error
	for _, item := range items {
		if t, err := s.read(item); err != nil {
			faults = append(faults, err)
		} else {
			tools = append(tools, t)
		}
	}
	if len(tools) == 0 && len(faults) > 0 {
		return nil, unusable(agents.SourceInvalidCatalog, "none of its tools can be used: %v", faults[0])
	}
	if len(faults) > 0 {
		l.warned.Do(func() {
			slog.WarnContext(ctx, "Some of an MCP server's tools are left out.", "server", s.name, "error", limits.Clip(errors.Join(faults...).Error(), limits.ErrorBytes))
		})
	}
	tools = identify(s.name, tools)
	for _, t := range tools {
		t.disabled = t.matches(s.opts.DisabledTools)
	}
	return tools, s.configure(tools)
}

func (l *link) pages(ctx context.Context) (items []json.RawMessage, _ error) {
	seen, size := map[string]bool{}, 0
	for cursor := ""; !seen[cursor]; {
		seen[cursor] = true
		answer := l.ask(ctx, func(ctx context.Context) error {
			_, err := l.session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			return err
		})
		if answer.err != nil && !errors.Is(answer.err, errRubbish) {
			return nil, answer.err
		}
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor string            `json:"nextCursor"`
		}
		if json.Unmarshal(answer.result, &page) != nil || page.Tools == nil {
			return nil, unusable(agents.SourceInvalidCatalog, "its answer is not a list of tools")
		}
		items, size = append(items, page.Tools...), size+len(answer.result)
		if max(len(items), len(seen)) > mostTools || size > maxListBytes {
			return nil, unusable(agents.SourceInvalidCatalog, "its list is over the limit of %d tools or pages, or of %s", mostTools, limits.Size(maxListBytes))
		}
		if cursor = page.NextCursor; cursor == "" {
			return items, nil
		}
	}
	return nil, unusable(agents.SourceInvalidCatalog, "the pages of its list go round in a circle")
}

func (s *Server) read(item json.RawMessage) (*tool, error) {
	var listed listing
	err := json.Unmarshal(item, &listed)
	switch {
	case listed.Name == "":
		return nil, errors.New("a tool has no name")
	case err != nil:
	case len(item) > maxToolBytes || limits.TooDeep(item):
		err = fmt.Errorf("it is over the limit of %s or of %d levels", limits.Size(maxToolBytes), limits.JSONDepth)
	case listed.Execution.TaskSupport == "required":
		err = errors.New("it runs only as an MCP task")
	case absent(listed.InputSchema):
		listed.InputSchema = json.RawMessage(`{"type":"object"}`)
	default:
		listed.InputSchema, err = schema.Adapt(listed.InputSchema)
	}
	if err != nil {
		return nil, fmt.Errorf("tool %.200q: %w", listed.Name, err)
	}
	hints := annotations(listed.Annotations)
	t := &tool{server: s, name: listed.Name, readOnly: hints.ReadOnly, spec: agents.ToolSpec{
		Kind:        agents.ToolMCP,
		Description: limits.Clip(cmp.Or(listed.Description, listed.Title), descriptionBytes),
		InputSchema: listed.InputSchema,
		Annotations: hints,
		Unverified:  !s.opts.TrustHints,
		Timeout:     s.opts.CallTimeout,
	}}
	// A result can be used unchecked.
	if output, err := schema.Adapt(listed.OutputSchema); err == nil && !describesWrapper(output) {
		t.spec.OutputSchema = output
	}
	return t, nil
}

// annotations has MCP's defaults, which are the cautious ones, for hints that are absent or malformed.
func annotations(text json.RawMessage) agents.Annotations {
	hints := struct {
		ReadOnly    bool `json:"readOnlyHint"`
		Destructive bool `json:"destructiveHint"`
		Idempotent  bool `json:"idempotentHint"`
		OpenWorld   bool `json:"openWorldHint"`
	}{Destructive: true, OpenWorld: true}
	_ = json.Unmarshal(text, &hints)
	hints.Destructive = hints.Destructive && !hints.ReadOnly
	return agents.Annotations(hints)
}

func absent(text json.RawMessage) bool { return len(text) == 0 || string(text) == "null" }
