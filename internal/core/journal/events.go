package journal

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/perdure-run/agents"
)

// Project applies item to the view and returns the events that it yields.
func (v *View) Project(session *Session, item *Item, load Loader) ([]agents.Event, error) {
	p := projection{session: session, item: item, load: load, view: v, announced: v.Speaking, blocked: v.Blocked(), turnID: TurnID(item.Turn)}
	if result := cmp.Or(item.Result, item.Detached); result != nil {
		if call := v.Call(result.Call); call != nil {
			p.call = *call
		}
	}
	v.Apply(item)
	if err := p.project(); err != nil {
		return nil, err
	}
	for i, info := range p.infos {
		info.ID = Cursor{Position: item.Position, Within: (i + 1) % len(p.infos)}.Encode(session.ID)
	}
	return p.events, nil
}

type projection struct {
	session *Session
	item    *Item
	load    Loader
	view    *View
	turnID  string
	// These are what the view knew before the item.
	announced, blocked bool
	call               OpenCall

	events []agents.Event
	infos  []*agents.EventInfo
}

func (p *projection) project() error {
	switch item := p.item; {
	case item.Waiting:
		p.status(agents.SessionWaiting, nil)
	case item.Close != nil:
		for _, input := range item.Dropped {
			message, err := input.Message.Load(p.load)
			if err != nil {
				return err
			}
			p.notice(droppedNotice(message, input.Key))
		}
		p.status(agents.SessionTerminated, new(*item.Close))
	case item.Input != nil:
		return p.input(item.Input)
	case item.Speaking:
		p.added(p.replyEntry("", false))
	case item.Reply != nil:
		return p.reply(item.Reply)
	case item.Entry != nil, item.Imported != nil:
		entry, err := loadEntry(item, p.load)
		if err != nil {
			return err
		}
		p.entry(entry)
	case item.Compacted != nil:
		summary, err := item.Compacted.Summary.Load(p.load)
		entry := &agents.CheckpointEntry{EntryInfo: p.entryInfo(0), Kind: agents.CheckpointCompaction, Summary: summary}
		entry.Private = item.Compacted.Private
		p.entry(entry)
		return err
	case item.Wait != nil:
		return p.open(item.Wait)
	case item.Update != nil:
		return p.update(item.Update)
	case item.Resolve != nil:
		return p.resolve(item.Resolve)
	case item.Refusal != nil:
		if !item.Refusal.OfClaim {
			p.notice(item.Refusal.notice())
		}
	case item.Arrival != nil:
		event, err := item.Arrival.Public(p.load)
		e := &agents.EventReceived{Event: event}
		p.emit(e, &e.EventInfo)
		return err
	case item.Detached != nil:
		return p.result(item.Detached)
	case item.Result != nil && item.Result.OfTask:
		return p.taskResult(item.Result)
	case item.Result != nil:
		return p.result(item.Result)
	case item.Notice != nil:
		p.notice(item.Notice)
	case item.End != nil:
		record, err := p.view.Record(p.session.ID, p.load)
		if err != nil {
			return err
		}
		e := &agents.TurnEnded{State: record}
		p.emit(e, &e.EventInfo)
	case item.Unknown != nil:
		e := &agents.UnknownEvent{Kind: kindOf(item.Unknown), Raw: slices.Clone(item.Unknown)}
		p.emit(e, &e.EventInfo)
	}
	return nil
}

func (p *projection) result(result *Result) (err error) {
	entry := &agents.ToolResultEntry{EntryInfo: p.entryInfo(0), ToolCallID: result.Call, Name: p.call.Tool, IsError: result.IsError, Outcome: result.Outcome}
	entry.Private = p.call.Private
	if entry.ToolOutput, err = result.Output.Load(p.load); err == nil && p.call.Edited {
		entry.EditedArguments, err = p.call.Arguments.Load(p.load)
	}
	p.entry(entry)
	return err
}

func (p *projection) taskResult(result *Result) error {
	output, err := result.Output.Load(p.load)
	entry := &agents.ContextMessage{EntryInfo: p.entryInfo(0), Role: agents.RoleContext, Kind: agents.ContextTask, Source: result.Call, Content: taskContent(result.Call, output)}
	entry.Text = agents.JoinText(entry.Content)
	p.entry(entry)
	return err
}

func (p *projection) notice(n *Notice) {
	e := &agents.Notice{Message: n.Message, Level: n.Level, Source: n.Source, Details: maps.Clone(n.Details)}
	p.emit(e, &e.EventInfo)
}

func (p *projection) open(opening *Opening) error {
	for _, wait := range opening.Waits {
		if !wait.Kind.Rules().Inbox {
			e := &agents.WaitStarted{Wait: wait.Public(p.session.ID)}
			p.emit(e, &e.EventInfo)
			continue
		}
		callback, err := wait.Callback(p.session.ID, p.load)
		if err != nil {
			return err
		}
		e := &agents.CallbackOpened{Callback: callback}
		p.emit(e, &e.EventInfo)
	}
	p.turnStatus()
	return nil
}

func (p *projection) update(update *Update) (err error) {
	wait := p.view.Wait(update.Callback)
	if wait == nil {
		return nil
	}
	e := update.event()
	p.emit(e, &e.EventInfo)
	if e.Answer, err = update.LoadAnswer(p.load); err == nil {
		e.Callback, err = wait.Callback(p.session.ID, p.load)
	}
	return err
}

func (p *projection) resolve(resolve *Resolve) (err error) {
	defer p.turnStatus()
	if !KindOf(resolve.Callback).Rules().Inbox {
		e := &agents.WaitEnded{WaitID: resolve.Callback, At: resolve.At}
		if waking := resolve.Waking; waking != nil {
			e.EndedBy, e.EventID, e.By = waking.EndedBy, cmp.Or(waking.Event, &Arrival{}).ID, waking.By
		}
		p.emit(e, &e.EventInfo)
		return nil
	}
	e := &agents.CallbackResolved{CallbackID: resolve.Callback, Resolution: resolve.Resolution, At: resolve.At}
	p.emit(e, &e.EventInfo)
	if e.Answer, err = resolve.LoadAnswer(p.load); err != nil || resolve.Finding == nil {
		return err
	}
	entry := &agents.ContextMessage{EntryInfo: p.entryInfo(0), Role: agents.RoleContext, Kind: agents.ContextFinding, Source: resolve.Callback}
	entry.At, entry.Private = resolve.At, resolve.Finding.Doubt.Private
	entry.Content, err = resolve.Finding.Content(p.load)
	if entry.Text = agents.JoinText(entry.Content); !p.view.Started {
		entry.TurnID = ""
	}
	p.entry(entry)
	return err
}

func (p *projection) input(input *Input) error {
	message, err := input.Message.Load(p.load)
	if err != nil {
		return err
	}
	if input.Opens {
		p.status(agents.SessionRunning, nil)
	}
	if input.Resumes > 0 {
		e := &agents.TurnStarted{Resumed: true}
		p.emit(e, &e.EventInfo)
		return nil
	}
	for i, entry := range inputEntries(p.item.Position, p.item.When, input.By, message) {
		if p.entry(entry); i == 0 && input.Opens {
			e := &agents.TurnStarted{}
			p.emit(e, &e.EventInfo)
		}
	}
	return nil
}

// inputEntries returns the entries of a user's message: its own, and then its context.
func inputEntries(at Position, when time.Time, by string, message agents.Message) []agents.Entry {
	entries := []agents.Entry{&agents.MessageEntry{EntryInfo: entryInfo(at, when, 0), Role: agents.RoleUser, By: by, Content: message.Content, Text: agents.JoinText(message.Content)}}
	for i, context := range message.Context {
		entries = append(entries, ContextEntry(entryInfo(at, when, i+1), agents.ContextInput, context))
	}
	return entries
}

func (p *projection) reply(reply *Reply) error {
	said, err := reply.Said.Load(p.load)
	if err != nil {
		return err
	}
	if said.Reasoning != "" {
		entry := &agents.ReasoningEntry{EntryInfo: p.entryInfo(0), Text: said.Reasoning}
		entry.Private = reply.Private
		p.entry(entry)
	}
	if reply.HasText && !p.announced {
		p.added(p.replyEntry("", false))
	}
	if reply.HasText {
		p.completed(p.replyEntry(said.Text, reply.Incomplete))
	} else if p.announced {
		p.completed(p.replyEntry("", true))
	}
	for i, call := range reply.Calls {
		arguments, err := call.Arguments.Load(p.load)
		if err != nil {
			return err
		}
		entry := &agents.ToolCallEntry{EntryInfo: p.entryInfo(i + 1), ToolCallID: call.ID, Name: call.Tool, Arguments: arguments}
		if entry.Private = call.Private; call.Tool == agents.SpawnTool {
			entry.SubagentID = SubagentID(p.session.ID, call.ID)
		}
		p.entry(entry)
	}
	return nil
}

func (p *projection) replyEntry(text string, incomplete bool) agents.Entry {
	entry := &agents.MessageEntry{
		EntryInfo: agents.EntryInfo{ID: ReplyID(p.item.Turn, p.view.Steps), TurnID: p.turnID, At: p.view.When},
		Role:      agents.RoleAssistant, Content: []agents.Block{}, Text: text, Incomplete: incomplete,
	}
	if text != "" {
		entry.Content = append(entry.Content, agents.TextBlock(text))
	}
	return entry
}

func entryInfo(at Position, when time.Time, n int) agents.EntryInfo {
	return agents.EntryInfo{ID: EntryID(at, n), TurnID: TurnID(at.Turn), At: when}
}

// entryInfo gives the end that a reader derives for a session that was cut off the last time that is known.
func (p *projection) entryInfo(n int) agents.EntryInfo {
	return entryInfo(p.item.Position, p.view.When, n)
}

func (p *projection) entry(entry agents.Entry) {
	p.added(entry)
	p.completed(entry)
}

func (p *projection) added(entry agents.Entry) {
	e := &agents.EntryAdded{Entry: entry}
	p.emit(e, &e.EventInfo)
}

func (p *projection) completed(entry agents.Entry) {
	e := &agents.EntryCompleted{Entry: entry}
	p.emit(e, &e.EventInfo)
}

// turnStatus tells of a change, if the item made one.
func (p *projection) turnStatus() {
	if p.view.Blocked() == p.blocked {
		return
	}
	e := &agents.TurnUpdated{Status: agents.TurnBlocked}
	if p.blocked {
		e.Status = agents.TurnRunning
	}
	p.emit(e, &e.EventInfo)
}

func (p *projection) status(status agents.SessionStatus, end *agents.Termination) {
	e := &agents.SessionUpdated{Status: status, Title: p.session.Title, Termination: end}
	p.emit(e, &e.EventInfo)
	e.TurnID = ""
}

func (p *projection) emit(event agents.Event, info *agents.EventInfo) {
	if p.view.Started {
		info.TurnID = p.turnID
	}
	p.events, p.infos = append(p.events, event), append(p.infos, info)
}

// ContextEntry returns the entry of a piece of context.
func ContextEntry(info agents.EntryInfo, kind agents.ContextKind, context agents.Context) *agents.ContextMessage {
	return &agents.ContextMessage{
		EntryInfo: info, Role: agents.RoleContext, Kind: kind, Source: context.Source,
		Content: []agents.Block{agents.TextBlock(context.Text)}, Text: context.Text,
	}
}

func loadEntry(item *Item, load Loader) (agents.Entry, error) {
	if item.Imported != nil {
		return agents.UnmarshalEntry(*item.Imported)
	}
	data, err := item.Entry.Load(load)
	if err != nil {
		return nil, err
	}
	return agents.UnmarshalEntry(data)
}

// kindOf returns the name of the fact in an item of an unknown kind.
func kindOf(item json.RawMessage) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(item, &fields) // it was decoded as an object before
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if name != "turn" && name != "index" && name != "delivery" && name != "when" {
			return name
		}
	}
	return ""
}
