package usechat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

// A Reply is an assistant's message that is to be streamed.
type Reply struct {
	host guest.Host
	turn *starter.Turn
	// anchor is the user's entry that it follows, if any.
	anchor string
	// stepsHad counts those that the page has of it.
	stepsHad int
	// watching says that the page looks on at someone else's chat, and runs none of its tools.
	watching bool
	// settled holds the callbacks that need nothing more from the page, though a record may list them a moment longer.
	settled map[string]bool
}

func (r *Reply) findAnchor(ctx context.Context) error {
	for entry, err := range r.turn.Entries(ctx, nil) {
		if err != nil {
			return err
		} else if said, ok := entry.(*agents.MessageEntry); ok && said.Role == agents.RoleUser {
			r.anchor = said.ID
		}
	}
	return nil
}

func (r *Reply) continueFrom(had *Message) error {
	session := r.turn.Session()
	turnID, anchor, _ := strings.Cut(had.ID[:max(0, strings.LastIndex(had.ID, "_"))], "/")
	if replyID(session.ID(), turnID, anchor) != had.ID {
		return guest.Invalid("the chat ends in message %.80q, which is not one of this agent's", had.ID)
	}
	r.turn, r.anchor = session.Turn(turnID), anchor
	for _, p := range had.Parts {
		if p.Type == "step-start" {
			r.stepsHad++
		}
	}
	return nil
}

// recheck is how soon a blocked stream notices a change that opens no callback, such as an edit or an escalation.
const recheck = 5 * time.Second

// Stream emits the reply until its turn ends, is dormant or needs the page. After an error, the caller is to emit a [Failure].
func (r *Reply) Stream(ctx context.Context, emit func(Chunk) error) error {
	v := newView(r, emit)
	about := metadata{SessionID: v.sessionID, TurnID: r.turn.ID()}
	v.out(Chunk{Type: "start", MessageID: replyID(v.sessionID, r.turn.ID(), r.anchor), Metadata: &about})
	for wait := (&starter.ResultOptions{OnEvent: v.show, UntilDormant: true}); ; {
		record, err := r.turn.Result(ctx, wait)
		if err != nil {
			return err
		}
		timed := wait.Timeout != nil
		wait.After, wait.Timeout, about.Usage = record, nil, new(record.Info().Usage)
		last := Chunk{Type: "finish", Metadata: &about}
		switch record := record.(type) {
		case *agents.Running:
			if !record.Dormant || timed {
				continue
			}
			last.FinishReason = "other"
		case *agents.Blocked:
			if asked, err := r.ask(ctx, v, record.Callbacks); err != nil {
				return err
			} else if wait.Timeout = new(recheck); !asked {
				continue
			}
			last.FinishReason = "tool-calls"
		case *agents.Completed:
			// A hook's reason for stopping the turn is in no entry.
			if record.StopReason == agents.StopSkipped || record.StopReason == agents.StopRejected {
				v.inStep = false
				v.write(record.TurnID, record.Text)
			}
			last.FinishReason, about.Output = cmp.Or(finishReasons[record.StopReason], "other"), guest.Structured(record)
		case *agents.Failed:
			last = Failure(string(record.Error.Code) + ": " + record.Error.Message)
		default:
			last.FinishReason = "interrupted"
		}
		v.endText()
		v.out(last)
		return v.err
	}
}

var finishReasons = map[agents.StopReason]string{"": "stop", agents.StopOutputLimit: "length", agents.StopRejected: "content-filter"}

// ask reports whether the page has something to do about the open callbacks. It is asked for
// approvals first, since the SDK sends by itself only once all parts of one sort are answered.
func (r *Reply) ask(ctx context.Context, v *view, open []agents.Callback) (bool, error) {
	open = slices.DeleteFunc(slices.Clone(open), func(c agents.Callback) bool { return r.settled[c.ID] })
	isMine := func(c agents.Callback) bool { return c.Kind == agents.CallbackApproval && c.Awaits(r.host.Caller()) }
	approving := slices.ContainsFunc(open, isMine)
	var asks []Chunk
	for _, c := range open {
		call := Chunk{Type: "tool-input-available", ToolCallID: partID(c), ToolName: toolName(c.Tool.ID), Input: c.Input, ProviderExecuted: new(true)}
		if len(call.Input) == 0 {
			call.Input = []byte("{}")
		}
		switch {
		case isMine(c):
			asks = append(asks, call, Chunk{Type: "tool-approval-request", ToolCallID: call.ToolCallID, ApprovalID: guest.AsShown(c)})
		case approving:
		case c.Kind == agents.CallbackQuestion:
			call.ToolName, call.ProviderExecuted = "question", new(false)
			call.Input = encode(struct {
				Question string   `json:"question"`
				Choices  []string `json:"choices,omitempty"`
			}{c.Question, c.Choices})
			asks = append(asks, call)
		case c.Kind == agents.CallbackClientTool && !r.watching:
			// Calls that are claimed already must reach the page. Its next post is handed the rest.
			handed, err := guest.Hand(ctx, r.turn.Session(), c)
			if err != nil && len(asks) == 0 {
				return false, err
			} else if handed {
				call.ProviderExecuted = new(false)
				asks = append(asks, call)
				continue
			}
			fallthrough
		default:
			v.announce(c)
		}
	}
	if len(asks) > 0 {
		v.only(asks)
	}
	return len(asks) > 0, nil
}
