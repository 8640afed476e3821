package gateway

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

type newMessage struct {
	Text        string           `json:"text,omitempty" jsonschema:"Short for a text block before the content."`
	Content     []agents.Block   `json:"content,omitempty"`
	Context     []agents.Context `json:"context,omitempty"`
	ClientTools []clientTool     `json:"client_tools,omitempty" jsonschema:"Tools that the caller runs, offered for the rest of the turn."`
}

type clientTool struct {
	ID           string          `json:"id" jsonschema:"Such as client.pick_date."`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	ReadOnly     bool            `json:"read_only,omitempty" jsonschema:"Says that it has no effect, so that a lost call leaves no doubt."`
}

func (m newMessage) message() agents.Message {
	message := agents.Message{Content: m.Content, Context: m.Context}
	if m.Text != "" {
		message.Content = slices.Concat(agents.Text(m.Text).Content, m.Content)
	}
	for _, tool := range m.ClientTools {
		message.ClientTools = append(message.ClientTools, agents.ToolSpec{
			ID: tool.ID, Kind: agents.ToolClient, Description: tool.Description, InputSchema: tool.InputSchema, OutputSchema: tool.OutputSchema,
			Annotations: agents.Annotations{ReadOnly: tool.ReadOnly, Destructive: !tool.ReadOnly, OpenWorld: true},
		})
	}
	return message
}

type newRun struct {
	newSession
	newMessage
}

func (c *call) runAgent(in newRun) (agents.Record, error) {
	wait, err := c.wait()
	if err != nil {
		return nil, err
	}
	options, err := c.sessionOptions(in.newSession)
	if err != nil {
		return nil, err
	}
	// The wait is apart, so that a gateway that stops cuts only that short.
	record, err := c.client.Run(c.ctx, in.Agent, in.message(), &starter.FirstRunOptions{Session: *options, RunOptions: starter.RunOptions{Timeout: new(time.Duration)}})
	if err != nil || wait == nil {
		return record, err
	}
	return c.record(c.client.Session(record.Info().SessionID).Turn(record.Info().TurnID), wait)
}

func (c *call) startTurn(in newMessage) (agents.Record, error) {
	wait, err := c.wait()
	if err != nil {
		return nil, err
	}
	turn, err := c.session.StartTurn(c.ctx, in.message(), &starter.SendOptions{IdempotencyKey: c.key})
	if err != nil {
		return nil, err
	}
	return c.record(turn, wait)
}

// record gives the present record if the wait is cut short, as it does when the wait runs out.
func (c *call) record(turn *starter.Turn, wait *time.Duration) (agents.Record, error) {
	ctx, stop := c.lasting()
	defer stop()
	record, err := turn.Result(ctx, &starter.ResultOptions{After: c.after(), Timeout: cmp.Or(wait, new(time.Duration))})
	if err != nil && ctx.Err() != nil {
		return turn.Result(c.ctx, &starter.ResultOptions{Timeout: new(time.Duration)})
	}
	return record, err
}

// sent is what `perdure send --json` prints.
type sent struct {
	Type      string `json:"type" jsonschema:"Always sent."`
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
	Started   bool   `json:"started" jsonschema:"False if the message joined the turn."`
}

func sentTo(turn *starter.Turn) *sent {
	started, _ := turn.Started()
	return &sent{Type: "sent", SessionID: turn.Session().ID(), TurnID: turn.ID(), Started: started}
}

func (c *call) sendMessage(in newMessage) (*sent, error) {
	turn, err := c.session.SendMessage(c.ctx, in.message(), &starter.SendOptions{IdempotencyKey: c.key})
	if err != nil {
		return nil, err
	}
	return sentTo(turn), nil
}

func (c *call) turn() (*starter.Turn, error) {
	if id := c.r.PathValue("turn"); id != "latest" {
		return c.session.Turn(id), nil
	}
	return c.session.LatestTurn(c.ctx)
}

func (c *call) getTurn() (agents.Record, error) {
	wait, err := c.wait()
	if err != nil {
		return nil, err
	}
	turn, err := c.turn()
	if err != nil {
		return nil, err
	}
	return c.record(turn, wait)
}

func (c *call) steerTurn(in newMessage) (*sent, error) {
	turn, err := c.turn()
	if err != nil {
		return nil, err
	}
	return sentTo(turn), turn.Steer(c.ctx, in.message(), &starter.SendOptions{IdempotencyKey: c.key})
}

func (c *call) interruptTurn() (agents.Record, error) {
	turn, err := c.turn()
	if err == nil {
		err = turn.Interrupt(c.ctx, nil)
	}
	if err != nil {
		return nil, err
	}
	return c.record(turn, nil)
}
