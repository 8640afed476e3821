package testenv

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	service "go.temporal.io/api/workflowservice/v1"
)

// list puts open runs before closed ones, and the newest first.
func (e *Env) list(query string) (*service.ListWorkflowExecutionsResponse, error) {
	matches, err := parseFilter(query)
	if err != nil {
		return nil, serviceerror.NewInvalidArgumentf("the test kit cannot read the query %q: %v", query, err)
	}
	var open, closed []*workflowpb.WorkflowExecutionInfo
	for _, r := range slices.Backward(e.runs) {
		switch info := r.describe(); {
		case !matches(func(field string) []string { return valuesOf(info, field) }):
		case r.isOpen():
			open = append(open, info)
		default:
			closed = append(closed, info)
		}
	}
	return &service.ListWorkflowExecutionsResponse{Executions: append(open, closed...)}, nil
}

// valuesOf returns a field's value, or the several of a keyword list, or none.
func valuesOf(info *workflowpb.WorkflowExecutionInfo, field string) []string {
	switch field {
	case "WorkflowId":
		return []string{info.GetExecution().GetWorkflowId()}
	case "WorkflowType":
		return []string{info.GetType().GetName()}
	case "TaskQueue":
		return []string{info.GetTaskQueue()}
	case "ExecutionStatus":
		return []string{info.GetStatus().String()}
	}
	data := info.GetSearchAttributes().GetIndexedFields()[field].GetData()
	var keyword string
	var list []string
	switch {
	case len(data) == 0, json.Unmarshal(data, &list) == nil:
		return list
	case json.Unmarshal(data, &keyword) == nil:
		return []string{keyword}
	}
	return []string{string(data)}
}

// A filter tests a run, given the values of its fields.
type filter func(values func(field string) []string) bool

var token = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|!=|>=|\w+|\S`)

// parseFilter reads the part of Temporal's query language that has AND, OR,
// parentheses, =, !=, >= on times, IN, STARTS_WITH and IS [NOT] NULL.
func parseFilter(query string) (filter, error) {
	p := &parser{tokens: token.FindAllString(query, -1)}
	if len(p.tokens) == 0 {
		return func(func(string) []string) bool { return true }, nil
	}
	f := p.anyOf()
	if len(p.tokens) > 0 {
		p.fail()
	}
	return f, p.err
}

type parser struct {
	tokens []string
	err    error
}

func (p *parser) fail() {
	if p.err == nil {
		p.err = fmt.Errorf("it does not expect %q", strings.Join(p.tokens, " "))
	}
	p.tokens = nil
}

// take consumes the words if they come next.
func (p *parser) take(words ...string) bool {
	ok := len(p.tokens) >= len(words) && slices.EqualFunc(p.tokens[:len(words)], words, strings.EqualFold)
	if ok {
		p.tokens = p.tokens[len(words):]
	}
	return ok
}

func (p *parser) expect(word string) {
	if !p.take(word) {
		p.fail()
	}
}

var escape = regexp.MustCompile(`\\(.)`)

func (p *parser) operand() string {
	if len(p.tokens) == 0 {
		p.fail()
		return ""
	}
	text := p.tokens[0]
	if p.tokens = p.tokens[1:]; len(text) > 1 && (text[0] == '\'' || text[0] == '"') {
		return escape.ReplaceAllString(text[1:len(text)-1], "$1")
	}
	return text
}

func (p *parser) anyOf() filter {
	first := p.allOf()
	if !p.take("OR") {
		return first
	}
	rest := p.anyOf()
	return func(values func(string) []string) bool { return first(values) || rest(values) }
}

func (p *parser) allOf() filter {
	first := p.condition()
	if !p.take("AND") {
		return first
	}
	rest := p.allOf()
	return func(values func(string) []string) bool { return first(values) && rest(values) }
}

func (p *parser) condition() filter {
	if p.take("(") {
		defer p.expect(")")
		return p.anyOf()
	}
	field, holds := p.operand(), p.comparison()
	return func(values func(string) []string) bool { return holds(values(field)) }
}

func (p *parser) comparison() func(values []string) bool {
	switch {
	case p.take("IS", "NULL"):
		return func(values []string) bool { return len(values) == 0 }
	case p.take("IS", "NOT", "NULL"):
		return func(values []string) bool { return len(values) > 0 }
	case p.take("="):
		wanted := p.operand()
		return func(values []string) bool { return slices.Contains(values, wanted) }
	case p.take("!="):
		unwanted := p.operand()
		return func(values []string) bool { return len(values) > 0 && !slices.Contains(values, unwanted) }
	case p.take(">="):
		least, _ := time.Parse(time.RFC3339, p.operand())
		return func(values []string) bool {
			return slices.ContainsFunc(values, func(v string) bool {
				at, err := time.Parse(time.RFC3339, v)
				return err == nil && !at.Before(least)
			})
		}
	case p.take("STARTS_WITH"):
		prefix := p.operand()
		return func(values []string) bool {
			return slices.ContainsFunc(values, func(v string) bool { return strings.HasPrefix(v, prefix) })
		}
	case p.take("IN", "("):
		wanted := []string{p.operand()}
		for p.take(",") {
			wanted = append(wanted, p.operand())
		}
		p.expect(")")
		return func(values []string) bool {
			return slices.ContainsFunc(values, func(v string) bool { return slices.Contains(wanted, v) })
		}
	}
	p.fail()
	return nil
}
