package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/worker"
)

// ErrNotPortable reports an agent with code other than its model and its function tools.
var ErrNotPortable = errors.New("it cannot be sent to another process")

// An Order tells a worker process what to host. It is exported for package rpc.
type Order struct {
	// Line is the address at which the model and the tools are called.
	Line string
	// Agent and Tuning are JSON objects of the fields that are set.
	Agent, Tuning []byte
	Model         *agents.ModelInfo
	Tools         []agents.ToolSpec
}

var functionTool = reflect.TypeOf(agents.NewTool("", "", func(context.Context, struct{}) (string, error) { return "", nil }, nil))

func describe(agent *agents.Agent, tuning worker.Tuning) (order Order, err error) {
	if err := agent.Validate(); err != nil {
		return order, err
	}
	for _, tool := range agent.Tools {
		// The runtime may tell other tools by their type, which a stand-in lacks.
		if reflect.TypeOf(tool) != functionTool {
			return order, fmt.Errorf("%w: it has a %T", ErrNotPortable, tool)
		}
		if tool.Spec().Reconcile != nil {
			return order, fmt.Errorf("%w: it has a reconciler", ErrNotPortable)
		}
		order.Tools = append(order.Tools, tool.Spec())
	}
	if model, ok := agent.Model.(agents.ModelDescriber); ok {
		order.Model = new(model.Describe(""))
	}
	rest := *agent
	rest.Model, rest.Tools = nil, nil
	if order.Agent, err = setFields(rest); err != nil {
		return order, err
	}
	order.Tuning, err = setFields(tuning)
	return order, err
}

// setFields encodes a struct's fields that are not zero, each of which must decode
// to what it was. So a field that Agent gains is carried whole, or else refused.
func setFields(value any) ([]byte, error) {
	fields := map[string]json.RawMessage{}
	for field, v := range reflect.ValueOf(value).Fields() {
		if v.IsZero() {
			continue
		}
		refusal := fmt.Errorf("%w: it sets %s", ErrNotPortable, field.Name)
		if !field.IsExported() {
			return nil, refusal
		}
		decoded := reflect.New(field.Type)
		text, err := json.Marshal(v.Interface())
		if err != nil || json.Unmarshal(text, decoded.Interface()) != nil || !reflect.DeepEqual(decoded.Elem().Interface(), v.Interface()) {
			return nil, refusal
		}
		fields[field.Name] = text
	}
	return json.Marshal(fields)
}

func (o Order) rebuild() (agent *agents.Agent, tuning worker.Tuning, err error) {
	agent = &agents.Agent{Model: model{o.Line}}
	if o.Model != nil {
		agent.Model = describedModel{model{o.Line}, *o.Model}
	}
	for i, spec := range o.Tools {
		agent.Tools = append(agent.Tools, tool{o.Line, i, spec})
	}
	err = errors.Join(json.Unmarshal(o.Agent, agent), json.Unmarshal(o.Tuning, &tuning))
	return agent, tuning, err
}
