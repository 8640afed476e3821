package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

// maxLine holds the largest result by default, however its text is escaped.
const maxLine = 256 * limits.MiB

// Read decodes a history of our own, or a provider's list of messages.
func Read(r io.Reader) ([]agents.Entry, error) {
	var begun bytes.Buffer
	text := safe.NewTextReader(r)
	isList := isMessageList(io.TeeReader(io.LimitReader(text, maxLine), &begun))
	if !isList {
		return readEntries(io.MultiReader(&begun, text))
	}
	entries, err := readMessageList(io.MultiReader(&begun, text))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
	}
	return entries, nil
}

// readEntries decodes one from each line that is not blank.
func readEntries(r io.Reader) ([]agents.Entry, error) {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxLine)
	lines.Split(splitLines())
	var entries []agents.Entry
	number := 1
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			entry, err := decode(line)
			if err != nil {
				// A line that was cut short for its encoding is no JSON either.
				err = cmp.Or(lines.Err(), err)
				return nil, fmt.Errorf("%w: line %d: %w", agents.ErrInvalidArgument, number, err)
			}
			entries = append(entries, entry)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("%w: line %d is over the limit of %d MiB", agents.ErrInvalidArgument, number, maxLine/limits.MiB)
	}
	if errors.Is(lines.Err(), safe.ErrEncoding) {
		return nil, fmt.Errorf("%w: line %d: %w", agents.ErrInvalidArgument, number, safe.ErrEncoding)
	}
	return entries, lines.Err()
}

// splitLines is [bufio.ScanLines] with a memory. That searches a line from its
// start after each read, and a decoder or a pipe gives a few KiB at a time.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

// A line has the fields of every entry, and the short forms that people write by hand.
type line struct {
	Type string `json:"type"`
	agents.EntryInfo
	Role              agents.Role        `json:"role"`
	Content           content            `json:"content"`
	Text              string             `json:"text"`
	By                string             `json:"by"`
	SessionID         string             `json:"session_id"`
	Agent             string             `json:"agent"`
	Entry             json.RawMessage    `json:"entry"`
	Incomplete        bool               `json:"incomplete"`
	Kind              agents.ContextKind `json:"kind"`
	Source            string             `json:"source"`
	ToolCallID        string             `json:"tool_call_id"`
	Name              string             `json:"name"`
	Arguments         json.RawMessage    `json:"arguments"`
	StructuredContent json.RawMessage    `json:"structured_content"`
	Meta              json.RawMessage    `json:"meta"`
	IsError           bool               `json:"is_error"`
	Outcome           agents.Outcome     `json:"outcome"`
	EditedArguments   json.RawMessage    `json:"edited_arguments"`
	Summary           string             `json:"summary"`
	Data              json.RawMessage    `json:"data"`
	Result            *json.RawMessage   `json:"result"`
	Error             *string            `json:"error"`
}

// content is a list of blocks, or a string.
type content []agents.Block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]agents.Block)(c))
	}
	if text != "" {
		*c = agents.Text(text).Content
	}
	return nil
}

func decode(data []byte) (agents.Entry, error) {
	var l line
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A misspelt field would be dropped in silence, and its part of the conversation with it.
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&l); {
	case data[0] == '[':
		return nil, errors.New("it begins a JSON array; put one entry on each line, as `jq -c '.[]'` does")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it ends inside an entry; if the file was indented, put each entry on one line, as `jq -c .` does")
	case err != nil:
		return nil, fmt.Errorf("it is not one entry as a JSON object: %w", err)
	case decoder.InputOffset() < int64(len(data)):
		return nil, errors.New("it has more than one JSON object")
	}
	switch strings.ToLower(l.Type) {
	case "message":
		return &agents.MessageEntry{EntryInfo: l.EntryInfo, Role: l.Role, Content: l.Content, Text: l.Text, By: l.By, Incomplete: l.Incomplete}, nil
	case "context_message":
		return &agents.ContextMessage{EntryInfo: l.EntryInfo, Role: l.Role, Content: l.Content, Text: l.Text, Kind: l.Kind, Source: l.Source}, nil
	case "reasoning":
		return &agents.ReasoningEntry{EntryInfo: l.EntryInfo, Text: l.Text}, nil
	case "tool_call":
		return &agents.ToolCallEntry{EntryInfo: l.EntryInfo, ToolCallID: cmp.Or(l.ToolCallID, l.ID), Name: l.Name, Arguments: l.Arguments}, nil
	case "tool_result":
		return l.toolResult()
	case "checkpoint":
		return &agents.CheckpointEntry{EntryInfo: l.EntryInfo, Kind: string(l.Kind), Summary: l.Summary}, nil
	case "snapshot":
		return &agents.SnapshotEntry{EntryInfo: l.EntryInfo, Data: l.Data}, nil
	case "subagent":
		if len(l.Entry) == 0 || limits.TooDeep(l.Entry) {
			return nil, errors.New("a subagent's entry needs an entry inside")
		}
		inner, err := decode(l.Entry)
		return &agents.SubagentEntry{EntryInfo: l.EntryInfo, SessionID: l.SessionID, Agent: l.Agent, ToolCallID: l.ToolCallID, Entry: inner}, err
	default:
		return nil, fmt.Errorf("its type %.40q is not %s", l.Type, kinds)
	}
}

func (l *line) toolResult() (agents.Entry, error) {
	e := &agents.ToolResultEntry{
		EntryInfo: l.EntryInfo, ToolCallID: l.ToolCallID, Name: l.Name, IsError: l.IsError, Outcome: l.Outcome, EditedArguments: l.EditedArguments,
		ToolOutput: agents.ToolOutput{Content: l.Content, StructuredContent: l.StructuredContent, Meta: l.Meta},
	}
	whole := len(e.Content)+len(e.StructuredContent) > 0
	text := l.Text
	switch {
	case l.Result != nil && l.Error != nil, whole && (l.Result != nil || l.Error != nil):
		return nil, errors.New("a result has a value or an error, not both")
	case l.Error != nil:
		e.ToolOutput, e.IsError = journal.TextOutput(*l.Error), true
	case l.Result != nil && json.Unmarshal(*l.Result, &text) != nil:
		e.StructuredContent = *l.Result
	case !whole && text != "":
		e.Content = agents.Text(text).Content
	}
	return e, nil
}
