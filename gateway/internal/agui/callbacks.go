package agui

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

// A verdict is the payload that resolves an interrupt.
type verdict struct {
	Approved   *bool           `json:"approved"`
	EditedArgs json.RawMessage `json:"editedArgs"`
	Reason     string          `json:"reason"`
}

const verdictSchema = `{"type":"object","required":["approved"],"properties":{"approved":{"type":"boolean"},` +
	`"editedArgs":{"type":"object","description":"Replaces the call's arguments."},"reason":{"type":"string"}}}`

// ask returns what the front end must do about the open callbacks, or nil if they all wait on others.
func (r *run) ask(ctx context.Context, open []agents.Callback) (*outcome, error) {
	var interrupts []interrupt
	var calls []agents.Callback
	for _, c := range open {
		switch {
		case r.settled[c.ID]:
		case c.Kind == agents.CallbackClientTool:
			calls = append(calls, c)
		case c.Kind == agents.CallbackApproval && c.Awaits(r.host.Caller()):
			interrupts = append(interrupts, r.interruptFor(c))
		case c.Kind == agents.CallbackQuestion:
			interrupts = append(interrupts, interruptForQuestion(c))
		default:
			r.announce(c)
		}
	}
	// A run has one outcome, so the tools wait for the run that resumes.
	if len(interrupts) > 0 {
		return &outcome{Type: "interrupt", Interrupts: interrupts}, nil
	}
	var pending []string
	for _, c := range calls {
		id := guest.Unique(c.SessionID, c.ToolCallID)
		c.Offered = r.ownTools[c.Tool.ID]
		// Calls that are claimed already must reach the front end. Its next run is handed the rest.
		if handed, err := guest.Hand(ctx, r.session, c); err != nil && len(pending) == 0 {
			return nil, err
		} else if handed || (r.brought[id] && c.Offered) {
			r.call(id, c.Tool.ID, c.Input)
			pending = append(pending, id)
		} else {
			r.announce(c)
		}
	}
	if len(pending) == 0 {
		return nil, nil
	}
	return &outcome{Type: "success", PendingToolCallIDs: pending}, nil
}

func (r *run) announce(c agents.Callback) {
	if !r.announced[c.ID] {
		r.announced[c.ID] = true
		r.send(custom("perdure.waiting", c))
	}
}

func (r *run) interruptFor(c agents.Callback) interrupt {
	asked := interrupt{
		ID: guest.AsShown(c), Reason: "tool_call", Message: c.Title, ToolCallID: guest.Unique(c.SessionID, c.ToolCallID),
		ResponseSchema: json.RawMessage(verdictSchema), ExpiresAt: c.Deadline, Metadata: map[string]agents.Callback{"callback": c},
	}
	// A front end shows a call's own arguments, so where those are absent or outdated the question must hold them.
	if !r.has[asked.ToolCallID] || c.Revision > 0 {
		asked.Reason, asked.ToolCallID, asked.Message = "confirmation", "", c.Title+"\n"+string(c.Input)
	}
	return asked
}

// interruptForQuestion offers the choices as examples, since any text will do.
func interruptForQuestion(c agents.Callback) interrupt {
	choices, _ := json.Marshal(append([]string{}, c.Choices...)) // strings always encode
	return interrupt{
		ID: guest.AsShown(c), Reason: "input_required", Message: c.Question, ExpiresAt: c.Deadline, Metadata: map[string]agents.Callback{"callback": c},
		ResponseSchema: fmt.Appendf(nil, `{"type":"object","required":["text"],"properties":{"text":{"type":"string","minLength":1,"examples":%s}}}`, choices),
	}
}

// resume answers the interrupts of an earlier run. It checks all before it sends any.
func (r *run) resume(ctx context.Context) error {
	answers := make([]agents.Answer, len(r.input.Resume))
	for i, entry := range r.input.Resume {
		var err error
		if answers[i], err = entry.answer(); err != nil {
			return err
		}
	}
	for i, entry := range r.input.Resume {
		id := entry.InterruptID[:max(0, strings.LastIndex(entry.InterruptID, "@"))]
		state, err := r.session.Callback(ctx, id)
		switch {
		case err != nil:
			return err
		case state == nil:
			return guest.Invalid("the thread has no interrupt %.200q", entry.InterruptID)
		case state.Resolution == agents.ResolutionExpired && entry.Status != "cancelled":
			return guest.Invalid("interrupt %q has expired; cancel it to go on", entry.InterruptID)
		case state.Resolution != "":
			// Someone else was first, and the events say what came of it.
		case answers[i].Decision == agents.DecisionAllow && guest.AsShown(state.Callback) != entry.InterruptID:
			// The arguments were edited meanwhile, so the front end is asked again.
		default:
			answers[i].Revision = state.Callback.Revision
			if err := r.answer(ctx, id, entry.InterruptID, answers[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e resumption) answer() (agents.Answer, error) {
	if strings.HasPrefix(e.InterruptID, string(agents.CallbackQuestion)+"-") {
		return e.reply()
	}
	var v verdict
	switch {
	case e.Status == "cancelled":
		return agents.Deny("The user dismissed the question."), nil
	case e.Status != "resolved" || json.Unmarshal(e.Payload, &v) != nil || v.Approved == nil:
		return agents.Answer{}, guest.Invalid(`interrupt %.200q must be cancelled, or resolved with a payload such as {"approved":true}`, e.InterruptID)
	case !*v.Approved:
		return agents.Deny(v.Reason), nil
	case string(v.EditedArgs) == "null":
		v.EditedArgs = nil
	}
	return agents.Answer{Decision: agents.DecisionAllow, Arguments: v.EditedArgs, Reason: v.Reason}, nil
}

func (e resumption) reply() (agents.Answer, error) {
	var given struct {
		Text string `json:"text"`
	}
	if e.Status == "cancelled" {
		return agents.Reply("[The user dismissed the question.]"), nil
	} else if e.Status != "resolved" || json.Unmarshal(e.Payload, &given) != nil || strings.TrimSpace(given.Text) == "" {
		return agents.Answer{}, guest.Invalid(`interrupt %.200q must be cancelled, or resolved with a payload such as {"text":"Yes."}`, e.InterruptID)
	}
	return agents.Reply(given.Text), nil
}

// answerTools hands a turn the results of the front end's tools. A call that the user has talked past gets an error.
func (r *run) answerTools(ctx context.Context, turn *starter.Turn, spoke bool) error {
	if r.input.lastReply() < 0 {
		return nil
	}
	record, err := turn.Get(ctx)
	blocked, ok := record.(*agents.Blocked)
	if !ok {
		return err
	}
	for _, c := range blocked.Callbacks {
		id := guest.Unique(c.SessionID, c.ToolCallID)
		i := slices.IndexFunc(r.input.Messages, func(m message) bool { return m.Role == "tool" && m.ToolCallID == id })
		var answer *agents.Answer
		switch c.Offered = c.Offered || r.ownTools[c.Tool.ID]; {
		case c.Kind != agents.CallbackClientTool:
		case i >= 0:
			answer = new(agents.Answer)
			*answer, err = r.input.Messages[i].result(c.Tool)
		case spoke && (r.has[id] || c.Claim != nil):
			// A front end that shows the call with no result says that it has not run it.
			if answer, err = guest.Pass(ctx, r.session, c); answer != nil && r.has[id] {
				answer.Uncertain = false
			}
		}
		if err != nil {
			return err
		} else if answer == nil {
			continue
		} else if err := r.answer(ctx, c.ID, id, *answer); err != nil {
			return fmt.Errorf("the result of tool call %q: %w", id, err)
		}
	}
	return nil
}

func (m message) result(tool agents.ToolSpec) (agents.Answer, error) {
	if m.Error != "" {
		return agents.Answer{Error: m.Error}, nil
	}
	content, err := m.blocks()
	// AG-UI has only text for a tool that declares a structured result.
	if text := []byte(agents.JoinText(content)); len(tool.OutputSchema) > 0 && json.Valid(text) {
		return agents.Answer{Result: &agents.ToolOutput{StructuredContent: text}}, err
	}
	return agents.Answer{Result: &agents.ToolOutput{Content: content}}, err
}

func (r *run) answer(ctx context.Context, callbackID, name string, answer agents.Answer) error {
	answer.By = r.host.Caller()
	result, err := r.session.Answer(ctx, callbackID, answer, &starter.AnswerOptions{IdempotencyKey: r.host.Key(key(r.input.RunID + "\x00" + name))})
	if err == nil && result.Status != starter.Counted {
		r.settled[callbackID] = true
	}
	return err
}
