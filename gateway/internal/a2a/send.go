package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/guest"
	"github.com/perdure-run/agents/starter"
)

func (s *server) SendMessage(ctx context.Context, req *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	task, err := s.deliver(ctx, req)
	if err != nil {
		return nil, err
	}
	config, wait := cmp.Or(req.Config, &a2a.SendMessageConfig{}), s.patience
	if config.ReturnImmediately {
		wait = 0
	}
	record, err := task.Result(ctx, &starter.ResultOptions{Timeout: &wait, UntilDormant: true})
	if err != nil {
		return nil, err
	}
	return describe(ctx, task, record, config.HistoryLength)
}

// An answer is a data part that names a callback.
type answer struct {
	CallbackID string `json:"callback_id"`
	agents.Answer
}

func (s *server) deliver(ctx context.Context, req *a2a.SendMessageRequest) (guest.Task, error) {
	m := req.Message
	switch {
	case m == nil || m.ID == "" || len(m.Parts) == 0 || slices.Contains(m.Parts, nil) || m.Role != a2a.MessageRoleUser:
		return guest.Task{}, guest.Invalid("a message needs a messageId, parts and the role ROLE_USER")
	case req.Config != nil && req.Config.PushConfig != nil:
		return guest.Task{}, errNoPush
	case req.Config != nil && req.Config.HistoryLength != nil && *req.Config.HistoryLength < 0:
		return guest.Task{}, guest.Invalid("historyLength is negative")
	}
	message, given, err := s.read(m)
	key := guest.Key("a2a", m.ID)
	if err != nil {
		return guest.Task{}, err
	} else if m.TaskID == "" {
		return guest.Send(ctx, s.host, m.ContextID, key, message)
	}
	task, record, err := guest.FindTask(ctx, s.host, string(m.TaskID))
	if err != nil {
		return task, err
	} else if m.ContextID != "" && m.ContextID != task.Thread {
		return task, guest.Invalid("task %.200q is in another context", m.TaskID)
	}
	if given == nil {
		if given, err = s.asReply(ctx, task, record, message, key); err != nil {
			return task, err
		}
	}
	if given != nil {
		return task, guest.Answer(ctx, s.host, task, given.CallbackID, given.Answer, key)
	}
	err = task.Steer(ctx, message, &starter.SendOptions{IdempotencyKey: key})
	if _, ended := errors.AsType[*agents.TurnConflictError](err); ended {
		return task, a2a.NewError(a2a.ErrUnsupportedOperation, "the task has ended; send the message to its context, with no taskId")
	}
	return task, err
}

// read returns a message, or the answer that it is.
func (s *server) read(m *a2a.Message) (message agents.Message, _ *answer, _ error) {
	var raw struct {
		Params struct {
			Message struct {
				Parts []struct{ Data json.RawMessage }
			}
		}
	}
	if json.Unmarshal(s.body, &raw) != nil || len(raw.Params.Message.Parts) != len(m.Parts) {
		return message, nil, guest.Invalid("the message's parts cannot be read")
	}
	for i, part := range m.Parts {
		block := agents.TextBlock(part.Text())
		switch content := part.Content.(type) {
		case a2a.Raw:
			if !slices.ContainsFunc(takenMedia, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(part.MediaType), prefix) }) {
				return message, nil, a2a.NewError(a2a.ErrUnsupportedContentType, "a file's mediaType must be one of the card's input modes")
			}
			block = guest.Attachment(part.MediaType, cmp.Or(part.Filename, "file"), content)
		case a2a.URL:
			block = agents.Block{Type: agents.BlockResourceLink, URI: string(content), MIMEType: part.MediaType, Name: part.Filename}
		case a2a.Data:
			block.Text = string(raw.Params.Message.Parts[i].Data)
			if given, err := readAnswer(block.Text); given != nil && (len(m.Parts) > 1 || m.TaskID == "") {
				return message, nil, guest.Invalid("an answer to a callback is the only part of a message that has a taskId")
			} else if given != nil {
				return message, given, err
			}
		}
		message.Content = append(message.Content, block)
	}
	return message, nil, nil
}

var takenMedia = []string{"text/", "image/", "audio/", "application/json", "application/pdf"}

// readAnswer returns nil for data that names no callback. A misspelt field is refused, since it may have been meant to narrow an allow.
func readAnswer(data string) (*answer, error) {
	var given answer
	if _ = json.Unmarshal([]byte(data), &given); given.CallbackID == "" {
		return nil, nil
	}
	decoder := json.NewDecoder(strings.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return &given, guest.Invalid("the answer does not fit: %.200s", err)
	}
	return &given, nil
}

// asReply returns the answer that a text is to the task's first open question, or was to an earlier one. It returns nil for any other message.
func (s *server) asReply(ctx context.Context, task guest.Task, record agents.Record, message agents.Message, key string) (*answer, error) {
	reply := agents.Reply(strings.TrimSpace(agents.JoinText(message.Content)))
	if taken, err := task.Session().TurnOf(ctx, key); taken != nil || err != nil || slices.ContainsFunc(message.Content, func(b agents.Block) bool { return b.Type != agents.BlockText }) {
		return nil, err
	}
	for event, err := range task.Events(ctx, &starter.EventsOptions{StoredOnly: true}) {
		if err != nil {
			return nil, err
		} else if e, ok := event.(*agents.CallbackResolved); ok && e.Answer != nil && e.Answer.Text != "" && e.Answer.Text == reply.Text {
			if err := guest.Answer(ctx, s.host, task, e.CallbackID, reply, key); !errors.Is(err, guest.ErrSettled) {
				return &answer{e.CallbackID, reply}, err
			}
		}
	}
	if blocked, ok := record.(*agents.Blocked); ok {
		if i := slices.IndexFunc(blocked.Callbacks, func(c agents.Callback) bool { return c.Kind == agents.CallbackQuestion }); i >= 0 {
			return &answer{blocked.Callbacks[i].ID, reply}, nil
		}
	}
	return nil, nil
}
