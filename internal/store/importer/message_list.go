package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// isMessageList goes by the first object. Each of our own entries has a type, and an exported one a turn or a time.
func isMessageList(r io.Reader) bool {
	text := bufio.NewReader(r)
	start, _ := text.Peek(256) // a shorter text is all there is
	isArray := bytes.HasPrefix(bytes.TrimSpace(start), []byte("["))
	decoder := json.NewDecoder(text)
	if isArray {
		_, _ = decoder.Token() // the bracket
	}
	var first struct {
		Type, Role, At  string
		TurnID          string `json:"turn_id"`
		Messages, Input present
	}
	if decoder.Decode(&first) != nil || first.TurnID+first.At != "" {
		return false
	}
	return (first.Type == "" && (first.Role != "" || bool(first.Messages || first.Input))) || (isArray && first.Type == "message")
}

// present is true for a member that is there, whatever it holds.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// A saved value is a message, an item of OpenAI's Responses, or a request that holds a list of those.
// Dumps have many other fields, none of which is part of the conversation.
type saved struct {
	Messages, Input      []json.RawMessage
	System, Instructions parts
	Choices              []struct{ Message json.RawMessage }

	Type, Role, Refusal      string
	Content, Output, Summary parts
	Reasoning                string `json:"reasoning_content"`
	ToolCalls                []struct {
		ID       string
		Function function
	} `json:"tool_calls"`
	FunctionCall *function `json:"function_call"`
	ToolCallID   string    `json:"tool_call_id"`
	CallID       string    `json:"call_id"`
	function
}

type function struct {
	Name      string
	Arguments json.RawMessage
}

// call takes arguments as an object, or as the string in which OpenAI sends them.
func (f function) call(id string) agents.Entry {
	if text := ""; json.Unmarshal(f.Arguments, &text) == nil && (text == "" || isJSON([]byte(text))) {
		f.Arguments = json.RawMessage(text)
	}
	return &agents.ToolCallEntry{ToolCallID: id, Name: f.Name, Arguments: f.Arguments}
}

type conversion struct {
	entries  []agents.Entry
	messages int
	// unnamed is the id that the latest call of the oldest form was given, as it had none.
	unnamed string
}

// readMessageList takes one array or request, or else messages that follow each other.
func readMessageList(r io.Reader) ([]agents.Entry, error) {
	bounded := &io.LimitedReader{R: r, N: maxLine}
	decoder, c := json.NewDecoder(bounded), &conversion{}
	for hadList := false; ; {
		var value json.RawMessage
		switch err := decoder.Decode(&value); {
		case bounded.N == 0:
			return nil, fmt.Errorf("a list of messages is over the limit of %d MiB", maxLine/limits.MiB)
		case errors.Is(err, io.EOF):
			return c.entries, nil
		case err != nil:
			return nil, fmt.Errorf("the list of messages is not whole JSON: %w", err)
		}
		list, system, err := unwrap(value)
		switch {
		case err != nil:
			return nil, err
		case hadList || (list != nil && c.messages > 0):
			return nil, errors.New("it has more than one conversation; import each by itself")
		case list == nil:
			list = []json.RawMessage{value}
		default:
			hadList, err = true, c.message(&saved{Role: "system", Content: system})
		}
		for i := 0; err == nil && i < len(list); i++ {
			c.messages++
			err = c.take(list[i])
		}
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", c.messages, err)
		}
	}
}

// unwrap returns no list for a single message.
func unwrap(value json.RawMessage) (list []json.RawMessage, system parts, _ error) {
	if value[0] == '[' {
		err := json.Unmarshal(value, &list)
		return list, nil, err
	}
	var request saved
	if err := json.Unmarshal(value, &request); err != nil {
		return nil, nil, misfit(err)
	} else if request.Messages == nil {
		request.Messages = request.Input
	}
	return request.Messages, slices.Concat(request.System, request.Instructions), nil
}

func misfit(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", cmp.Or(strings.ToLower(wrong.Field), "it"), wrong.Value)
	}
	return err
}

func (c *conversion) take(value json.RawMessage) error {
	var s saved
	if limits.TooDeep(value) {
		return fmt.Errorf("it nests deeper than the limit of %d levels", limits.JSONDepth)
	} else if err := json.Unmarshal(value, &s); err != nil {
		return misfit(err)
	}
	switch role := strings.ToLower(s.Role); {
	case len(s.Choices) == 1:
		return c.take(s.Choices[0].Message)
	case s.Type == "function_call":
		c.entries = append(c.entries, s.call(s.CallID))
	case s.Type == "function_call_output":
		return c.result(s.CallID, s.Output, false)
	case s.Type == "reasoning":
		for _, thought := range slices.Concat(s.Summary, s.Content) {
			c.think(thought.Text)
		}
	case s.Type != "" && s.Type != "message":
		return fmt.Errorf("its type %.40q has no counterpart here", s.Type)
	case role == "tool", role == "function":
		return c.result(cmp.Or(s.ToolCallID, c.unnamed), s.Content, false)
	case slices.Contains([]string{"system", "developer", "user", "assistant"}, role):
		s.Role = strings.Replace(role, "developer", "system", 1)
		return c.message(&s)
	default:
		return fmt.Errorf("its role %.40q is not system, developer, user, assistant or tool", s.Role)
	}
	return nil
}

func (c *conversion) think(text string) {
	if text != "" {
		c.entries = append(c.entries, &agents.ReasoningEntry{Text: text})
	}
}

// message puts results and reasoning before the text, and calls after it, as a session has them.
func (c *conversion) message(s *saved) error {
	var said parts
	var calls []agents.Entry
	c.think(s.Reasoning)
	for _, p := range append(s.Content, part{Type: "text", Text: s.Refusal}) {
		switch p.Type {
		case "thinking", "redacted_thinking":
			c.think(p.Thinking)
		case "tool_use":
			calls = append(calls, function{p.Name, p.Input}.call(p.ID))
		case "tool_result":
			if err := c.result(p.ToolUseID, p.Content, p.IsError); err != nil {
				return err
			}
		default:
			said = append(said, p)
		}
	}
	for _, call := range s.ToolCalls {
		calls = append(calls, call.Function.call(call.ID))
	}
	if s.FunctionCall != nil {
		c.unnamed = fmt.Sprint("function_", c.messages)
		calls = append(calls, s.FunctionCall.call(c.unnamed))
	}
	blocks, err := said.blocks()
	if len(blocks) > 0 {
		c.entries = append(c.entries, &agents.MessageEntry{Role: agents.Role(s.Role), Content: blocks})
	}
	c.entries = append(c.entries, calls...)
	return err
}

func (c *conversion) result(callID string, content parts, isError bool) error {
	blocks, err := content.blocks()
	c.entries = append(c.entries, &agents.ToolResultEntry{ToolCallID: callID, ToolOutput: agents.ToolOutput{Content: blocks}, IsError: isError})
	return err
}
