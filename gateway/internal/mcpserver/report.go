package mcpserver

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// A report says how a task stands.
type report struct {
	TaskID       string     `json:"task_id"`
	Conversation string     `json:"conversation"`
	Status       string     `json:"status" jsonschema:"One of working, input_required, completed, failed and cancelled."`
	Result       string     `json:"result,omitempty" jsonschema:"The agent's final reply, which is JSON if the agent has an output type."`
	Note         string     `json:"note,omitempty" jsonschema:"What the task waits for, or why it failed. Only people answer approvals."`
	Questions    []question `json:"questions,omitempty" jsonschema:"These are for answer_question."`
	Doubts       []string   `json:"doubts,omitempty" jsonschema:"Tools of which it is not known whether their last call took effect."`
}

type question struct {
	ID      string   `json:"question_id"`
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`
}

func reportOf(task guest.Task, record agents.Record) report {
	r := report{TaskID: task.Name(), Conversation: task.Thread, Status: "failed", Note: guest.Waiting(record)}
	for _, doubt := range record.Info().Doubts {
		r.Doubts = append(r.Doubts, doubt.Tool.ID)
	}
	switch record := record.(type) {
	case *agents.Running:
		r.Status = "working"
	case *agents.Blocked:
		r.Status = "input_required"
		for _, c := range record.Callbacks {
			if c.Kind == agents.CallbackQuestion {
				r.Questions = append(r.Questions, question{c.ID, c.Question, c.Choices})
			}
		}
	case *agents.Completed:
		if r.Result, r.Note = record.Text, guest.Shortfall(record); r.Note == "" {
			r.Status = "completed"
		}
		if output := guest.Structured(record); len(output) > 0 {
			r.Result = string(output)
		}
	case *agents.Interrupted:
		r.Status = "cancelled"
	case *agents.Failed:
		r.Note = string(record.Error.Code) + ": " + record.Error.Message
	}
	return r
}
