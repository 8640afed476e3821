package usechat

import (
	"maps"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
)

// A view turns a turn's events into the chunks of one message.
type view struct {
	*Reply
	sessionID string
	emit      func(Chunk) error
	// err is the first of emit's, after which nothing is sent.
	err error

	// begun says that the anchor has passed.
	begun  bool
	steps  int
	inStep bool
	// step holds the chunks of the latest step but for its open text, to send again when a part of it is taken back.
	step []Chunk

	// textID is the entry whose text is open, shown is that text, and heard what the model has said of it so far.
	textID, shown, heard string
	// unended holds the calls that have no result, and inMessage all whose parts the page has.
	unended   map[string]*agents.ToolCallEntry
	inMessage map[string]bool
	// approvals are by their callbacks' ids, and verdicts by their calls'.
	approvals map[string]agents.Callback
	verdicts  map[string]approval
	announced map[string]bool
}

func newView(r *Reply, emit func(Chunk) error) *view {
	return &view{
		Reply: r, sessionID: r.turn.Session().ID(), emit: emit, begun: r.anchor == "", unended: map[string]*agents.ToolCallEntry{},
		inMessage: map[string]bool{}, approvals: map[string]agents.Callback{}, verdicts: map[string]approval{}, announced: map[string]bool{},
	}
}

func (v *view) out(chunks ...Chunk) {
	for _, chunk := range chunks {
		if v.err == nil {
			v.err = v.emit(chunk)
		}
	}
}

// send leaves out the steps that the page has, but for its last.
func (v *view) send(chunks ...Chunk) {
	if v.begun && v.steps >= v.stepsHad {
		v.out(chunks...)
	}
}

func (v *view) add(chunks ...Chunk) {
	v.step = append(v.step, chunks...)
	v.send(chunks...)
}

func (v *view) beginStep() {
	if v.inStep || !v.begun {
		return
	}
	v.steps++
	v.inStep, v.step = true, nil
	if v.steps == v.stepsHad {
		v.send(Chunk{Type: "reset-step"})
	} else {
		v.send(Chunk{Type: "start-step"})
	}
}

// restate replaces the page's last step.
func (v *view) restate() {
	v.textID, v.shown = "", ""
	v.send(Chunk{Type: "reset-step"})
	v.send(v.step...)
}

func (v *view) show(event agents.Event) error {
	switch e := event.(type) {
	case *agents.TextDelta:
		if e.Reset || (v.textID != e.EntryID && v.begun) {
			v.heard = ""
		}
		v.heard += e.Text
		v.write(e.EntryID, v.heard)
	case *agents.EntryCompleted:
		v.complete(e.Entry)
	case *agents.CallbackOpened:
		if e.Callback.Kind == agents.CallbackApproval && e.Callback.SessionID == v.sessionID {
			v.approvals[e.Callback.ID] = e.Callback
		}
	case *agents.CallbackResolved:
		if c, ok := v.approvals[e.CallbackID]; ok && e.Answer != nil {
			v.verdicts[c.ToolCallID] = approval{ID: c.ID, Approved: new(e.Answer.Decision == agents.DecisionAllow), Reason: e.Answer.Reason}
		}
	case *agents.WaitStarted:
		v.send(Chunk{Type: "data-wait-started", Data: encode(e.Wait), Transient: true})
	case *agents.WaitEnded:
		v.send(Chunk{Type: "data-wait-ended", Data: encode(e.WaitID), Transient: true})
	}
	return v.err
}

func (v *view) complete(entry agents.Entry) {
	switch e := entry.(type) {
	case *agents.MessageEntry:
		if e.Role == agents.RoleAssistant {
			v.write(e.ID, e.Text)
			v.endText()
		} else if v.begun {
			v.add(Chunk{Type: "steering-message", ID: e.ID, Parts: partsOf(e.Content)})
		}
		v.begun = v.begun || e.ID == v.anchor
	case *agents.ReasoningEntry:
		if e.Text != "" && v.begun {
			v.beginStep()
			v.add(Chunk{Type: "reasoning-start", ID: e.ID}, Chunk{Type: "reasoning-delta", ID: e.ID, Delta: e.Text}, Chunk{Type: "reasoning-end", ID: e.ID})
		}
	case *agents.ToolCallEntry:
		if v.unended[e.ToolCallID] = e; v.begun {
			v.beginStep()
			v.call(e)
		}
	case *agents.ToolResultEntry:
		if v.begun {
			v.result(e)
		}
		delete(v.unended, e.ToolCallID)
	}
}

// write makes a reply read as text. If that does not go on from what is shown, the model call was retried.
func (v *view) write(id, text string) {
	if v.textID != id {
		v.endText()
	} else if !strings.HasPrefix(text, v.shown) {
		v.restate()
	}
	if text == v.shown || !v.begun {
		return
	}
	if v.textID == "" {
		v.beginStep()
		v.send(Chunk{Type: "text-start", ID: id})
	}
	v.send(Chunk{Type: "text-delta", ID: id, Delta: text[len(v.shown):]})
	v.textID, v.shown = id, text
}

func (v *view) endText() {
	if id := v.textID; id != "" {
		v.step = append(v.step, Chunk{Type: "text-start", ID: id}, Chunk{Type: "text-delta", ID: id, Delta: v.shown})
		v.add(Chunk{Type: "text-end", ID: id})
		v.textID, v.shown = "", ""
	}
}

// call marks the part as the provider's, so that the page does not run it.
func (v *view) call(e *agents.ToolCallEntry) {
	v.inMessage[e.ToolCallID] = true
	v.add(Chunk{Type: "tool-input-available", ToolCallID: guest.Unique(v.sessionID, e.ToolCallID), ToolName: toolName(e.Name), Input: argumentsOf(e), ProviderExecuted: new(true)})
}

func (v *view) result(e *agents.ToolResultEntry) {
	call := v.unended[e.ToolCallID]
	if call == nil {
		return
	}
	if v.steps == 0 {
		v.beginStep() // the call was made before the anchor
	}
	if edited := e.EditedArguments; len(edited) > 0 || !v.inMessage[e.ToolCallID] {
		if call = new(*call); len(edited) > 0 {
			call.Arguments = edited
		}
		v.call(call)
	}
	end := Chunk{Type: "tool-output-available", ToolCallID: guest.Unique(v.sessionID, e.ToolCallID)}
	if end.Output, end.ErrorText = outputOf(e); e.IsError {
		end.Type = "tool-output-error"
	}
	// Only now, since a part that was left as answered would have the page send again and again.
	if verdict, asked := v.verdicts[e.ToolCallID]; asked {
		v.add(Chunk{Type: "tool-approval-request", ToolCallID: end.ToolCallID, ApprovalID: verdict.ID},
			Chunk{Type: "tool-approval-response", ApprovalID: verdict.ID, Approved: verdict.Approved, Reason: verdict.Reason})
		if !*verdict.Approved {
			end = Chunk{Type: "tool-output-denied", ToolCallID: end.ToolCallID}
		}
	}
	v.add(end)
	v.inStep = false
}

// only leaves the page with no open part but those that it is asked about, or the SDK would wait for the others. The next stream brings them back.
func (v *view) only(asks []Chunk) {
	if v.endText(); v.steps == 0 {
		v.beginStep()
	}
	for callID := range maps.Keys(v.unended) {
		v.step = slices.DeleteFunc(v.step, func(c Chunk) bool { return c.ToolCallID == guest.Unique(v.sessionID, callID) })
	}
	v.restate()
	v.add(asks...)
}

// announce tells the page of a callback that others must answer.
func (v *view) announce(c agents.Callback) {
	if !v.announced[c.ID] {
		v.announced[c.ID] = true
		v.out(Chunk{Type: "data-waiting", Data: encode(c), Transient: true})
	}
}
