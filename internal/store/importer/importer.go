// Package importer checks and repairs a history that a session is to start with.
package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

const kinds = "message, context_message, reasoning, tool_call, tool_result, checkpoint, snapshot or subagent"

// An EntryError reports the first entry that cannot be imported, counted from 1.
type EntryError struct {
	Number int
	Reason string
}

func (e *EntryError) Error() string {
	return fmt.Sprintf("entry %d of the history: %s", e.Number, e.Reason)
}

// Prepare returns the JSON of the entries as the session will have them: with
// ids of their own, in no turn, and with one result for each call.
func Prepare(entries []agents.Entry, bounds agents.Limits) ([]json.RawMessage, error) {
	p := &preparation{bounds: bounds}
	for i, entry := range entries {
		if err := p.take(entry); err != nil {
			return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, &EntryError{Number: i + 1, Reason: limits.Reason(err)})
		}
	}
	p.closeCalls()
	return p.prepared, nil
}

type preparation struct {
	bounds   agents.Limits
	prepared []json.RawMessage
	// open holds the latest reply's calls that have no result yet.
	open []openCall
	// calling says that the last entry was a call, so another belongs to the same reply.
	calling bool
}

type openCall struct{ given, id, tool string }

func (p *preparation) take(entry agents.Entry) error {
	if entry != nil && (entry.Info().At.Year() < 0 || entry.Info().At.Year() > 9999) {
		return errors.New("its time is out of range")
	}
	switch entry.(type) {
	case *agents.SnapshotEntry, *agents.SubagentEntry: // no model reads these
	default:
		_, isCall := entry.(*agents.ToolCallEntry)
		defer func() { p.calling = isCall }()
	}
	switch e := entry.(type) {
	case *agents.MessageEntry:
		return p.message(*e)
	case *agents.ContextMessage:
		return p.context(*e)
	case *agents.ReasoningEntry:
		p.closeCalls()
		p.add(&agents.ReasoningEntry{EntryInfo: p.info(e.EntryInfo), Text: e.Text})
	case *agents.ToolCallEntry:
		return p.call(*e)
	case *agents.ToolResultEntry:
		return p.result(*e)
	case *agents.SnapshotEntry:
		if !isJSON(e.Data) {
			return errors.New("a snapshot needs data, as JSON")
		}
		p.add(&agents.SnapshotEntry{EntryInfo: p.info(e.EntryInfo), Data: e.Data})
	case *agents.SubagentEntry:
		if _, nested := e.Entry.(*agents.SubagentEntry); nested || e.Entry == nil {
			return errors.New("a subagent's entry needs an entry of another type inside")
		} else if data, err := json.Marshal(e.Entry); err != nil || !isJSON(data) {
			return errors.New("the entry inside is not JSON")
		}
		p.add(&agents.SubagentEntry{EntryInfo: p.info(e.EntryInfo), SessionID: e.SessionID, Agent: e.Agent, ToolCallID: e.ToolCallID, Entry: e.Entry})
	case *agents.CheckpointEntry:
		p.add(&agents.CheckpointEntry{EntryInfo: p.info(e.EntryInfo), Kind: cmp.Or(e.Kind, agents.CheckpointCompaction), Summary: e.Summary})
	case *agents.UnknownEntry:
		return fmt.Errorf("its type %.40q is not %s", e.Type, kinds)
	default:
		return errors.New("it is nil")
	}
	return nil
}

func (p *preparation) info(given agents.EntryInfo) agents.EntryInfo {
	given.ID, given.TurnID = journal.EntryID(journal.Position{Turn: journal.ImportedChapter, Index: len(p.prepared) + 1}, 0), ""
	return given
}

func (p *preparation) add(entry agents.Entry) {
	p.prepared = append(p.prepared, journal.Inline(entry).JSON)
}

// content takes a bare text for one text block. Only a reply may be empty.
func (p *preparation) content(blocks []agents.Block, text string, role agents.Role) ([]agents.Block, error) {
	if len(blocks) == 0 && text != "" {
		blocks = agents.Text(text).Content
	}
	message := agents.Message{Content: blocks}
	if role == agents.RoleAssistant {
		return append([]agents.Block{}, blocks...), nil
	}
	return blocks, cmp.Or(limits.CheckMessage(message, p.bounds), message.Validate())
}

func (p *preparation) message(e agents.MessageEntry) (err error) {
	switch e.Role = agents.Role(strings.ToLower(string(e.Role))); e.Role {
	case agents.RoleAssistant:
		p.closeCalls()
	case agents.RoleUser, agents.RoleSystem, agents.RoleContext:
	default:
		return fmt.Errorf("its role %.40q is not user, assistant, system or context", e.Role)
	}
	if e.Content, err = p.content(e.Content, e.Text, e.Role); err == nil {
		e.EntryInfo, e.Text = p.info(e.EntryInfo), agents.JoinText(e.Content)
		p.add(&e)
	}
	return err
}

func (p *preparation) context(e agents.ContextMessage) (err error) {
	if e.Content, err = p.content(e.Content, e.Text, agents.RoleContext); err == nil {
		e.EntryInfo, e.Role, e.Text = p.info(e.EntryInfo), agents.RoleContext, agents.JoinText(e.Content)
		p.add(&e)
	}
	return err
}

func (p *preparation) call(e agents.ToolCallEntry) error {
	if !p.calling {
		p.closeCalls()
	}
	if len(e.Arguments) == 0 {
		e.Arguments = json.RawMessage("{}")
	}
	switch {
	case e.ToolCallID == "" || e.Name == "":
		return errors.New("a tool call needs a tool_call_id and a name")
	case !isJSON(e.Arguments):
		return fmt.Errorf("its arguments are not JSON of at most %d levels", limits.JSONDepth)
	case len(p.open) >= p.bounds.CallsPerReply:
		return fmt.Errorf("a reply has more tool calls than the limit of %d", p.bounds.CallsPerReply)
	case p.find(e.ToolCallID) >= 0:
		return fmt.Errorf("two calls of one reply have the id %.80q", e.ToolCallID)
	}
	call := openCall{given: e.ToolCallID, id: e.ToolCallID, tool: e.Name}
	if journal.IsCallID(call.id) {
		// The new session's own calls will have ids of this form.
		call.id = journal.CallID(journal.ImportedChapter, len(p.prepared)+1, 1)
	}
	e.EntryInfo, e.ToolCallID, p.open = p.info(e.EntryInfo), call.id, append(p.open, call)
	p.add(&e)
	return nil
}

func (p *preparation) find(callID string) int {
	return slices.IndexFunc(p.open, func(c openCall) bool { return c.given == callID })
}

func (p *preparation) result(e agents.ToolResultEntry) error {
	i := p.find(e.ToolCallID)
	// A result from an export states its outcome, and may be an error that came with details.
	exported := e.Outcome != ""
	e.Outcome = cmp.Or(agents.Outcome(strings.ToLower(string(e.Outcome))), agents.OutcomeRan)
	switch {
	case i < 0:
		return fmt.Errorf("it is a result for %.80q, but the reply before it has no call with that id that lacks one", e.ToolCallID)
	case e.IsError && len(e.StructuredContent) > 0 && !exported:
		return errors.New("a result has a value or an error, not both")
	case e.EditedArguments != nil && !isJSON(e.EditedArguments):
		return fmt.Errorf("its edited arguments are not JSON of at most %d levels", limits.JSONDepth)
	case !slices.Contains([]agents.Outcome{agents.OutcomeRan, agents.OutcomeNotRun, agents.OutcomeUnknown}, e.Outcome):
		return fmt.Errorf("its outcome %.40q is not ran, not_run or unknown", e.Outcome)
	}
	if err := limits.CheckOutput(e.ToolOutput, p.bounds); err != nil {
		return err
	}
	e.EntryInfo, e.ToolCallID, e.Name = p.info(e.EntryInfo), p.open[i].id, p.open[i].tool
	p.open = slices.Delete(p.open, i, i+1)
	p.add(&e)
	return nil
}

// closeCalls gives each bare call the only true result there is.
func (p *preparation) closeCalls() {
	for _, call := range p.open {
		p.add(&agents.ToolResultEntry{
			EntryInfo: p.info(agents.EntryInfo{}), ToolCallID: call.id, Name: call.tool, IsError: true, Outcome: agents.OutcomeUnknown,
			ToolOutput: journal.TextOutput(journal.UncertainText("the imported history has no result for it.")),
		})
	}
	p.open = nil
}

func isJSON(text []byte) bool { return !limits.TooDeep(text) && json.Valid(text) }
