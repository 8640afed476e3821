package limits

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/perdure-run/agents"
)

// Variable names the environment variable that holds the limits, as in "message=20MiB,calls_per_reply=64".
const Variable = "PERDURE_LIMITS"

// MostCallsPerReply is as far as that limit can be raised.
const MostCallsPerReply = 512

type setting struct {
	name            string
	value           *int
	byDefault, most int
}

// The two low ceilings keep what a history holds well under Temporal's limits.
func settings(l *agents.Limits) []setting {
	return []setting{
		{"message", &l.MessageBytes, 10 * MiB, math.MaxInt32},
		{"waiting_messages", &l.WaitingMessages, 1000, math.MaxInt32},
		{"tool_result", &l.ToolResultBytes, 32 * MiB, math.MaxInt32},
		{"shown_result", &l.ShownResultBytes, 256 * KiB, math.MaxInt32},
		{"error", &l.ErrorBytes, ErrorBytes, 64 * KiB},
		{"calls_per_reply", &l.CallsPerReply, 256, MostCallsPerReply},
	}
}

// Resolve fills in the defaults.
func Resolve(l agents.Limits) (agents.Limits, error) {
	for _, s := range settings(&l) {
		if *s.value = cmp.Or(*s.value, s.byDefault); *s.value < 0 || *s.value > s.most {
			return l, fmt.Errorf("%w: the limit %s must be from 1 to %d", agents.ErrInvalidArgument, s.name, s.most)
		}
	}
	return l, nil
}

// Parse sets the zero fields of l from the text of Variable, and the rest to their defaults.
func Parse(text string, l agents.Limits) (agents.Limits, error) {
	values, names := map[string]*int{}, []string{}
	for _, s := range settings(&l) {
		values[s.name], names = s.value, append(names, s.name)
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, number, _ := strings.Cut(pair, "=")
		value := values[strings.ToLower(strings.TrimSpace(name))]
		switch n, err := humanize.ParseBytes(strings.TrimSpace(number)); {
		case strings.TrimSpace(pair) == "":
		case value == nil:
			return l, fmt.Errorf("%s: %.40q is not one of %s", Variable, strings.TrimSpace(name), strings.Join(names, ", "))
		case err != nil || n == 0 || n > math.MaxInt32:
			return l, fmt.Errorf("%s: %.60q needs a positive number under 2GiB, such as 64 or 20MiB", Variable, strings.TrimSpace(pair))
		default:
			*value = cmp.Or(*value, int(n))
		}
	}
	return Resolve(l)
}

// Size words a limit in bytes, exactly.
func Size(bytes int) string {
	if text := humanize.IBytes(uint64(bytes)); bytes%KiB == 0 && (bytes < MiB || bytes%MiB == 0) {
		return strings.Replace(text, ".0 ", " ", 1)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// CheckMessage reports a message that is too large.
func CheckMessage(m agents.Message, l agents.Limits) error {
	size := blocksBytes(m.Content)
	for _, c := range m.Context {
		size += len(c.Text) + len(c.Source)
	}
	for _, tool := range m.ClientTools {
		size += len(tool.Description) + len(tool.InputSchema) + len(tool.OutputSchema)
	}
	if size > l.MessageBytes {
		return fmt.Errorf("%w: the message has %d bytes; the limit is %s", agents.ErrInvalidArgument, size, Size(l.MessageBytes))
	}
	if len(m.ClientTools) > ClientToolsPerInput {
		return fmt.Errorf("%w: the message offers %d tools; the limit is %d", agents.ErrInvalidArgument, len(m.ClientTools), ClientToolsPerInput)
	}
	for _, tool := range m.ClientTools {
		if TooDeep(tool.InputSchema) || TooDeep(tool.OutputSchema) {
			return fmt.Errorf("%w: a schema of tool %.200q nests deeper than %d levels", agents.ErrInvalidArgument, tool.ID, JSONDepth)
		}
		if err := tool.Validate(); err != nil {
			return fmt.Errorf("%w: %w", agents.ErrInvalidArgument, err)
		}
	}
	return nil
}

// CheckOutput reports a tool's result that cannot be kept.
func CheckOutput(output agents.ToolOutput, l agents.Limits) error {
	if size := OutputBytes(output); size > l.ToolResultBytes {
		return fmt.Errorf("the result has %d bytes; the limit is %s", size, Size(l.ToolResultBytes))
	}
	for _, text := range []json.RawMessage{output.StructuredContent, output.Meta} {
		if len(text) > 0 && (TooDeep(text) || !json.Valid(text)) {
			return fmt.Errorf("the result is not JSON of at most %d levels", JSONDepth)
		}
	}
	return nil
}

// OutputBytes returns what a result counts towards its limit.
func OutputBytes(output agents.ToolOutput) int {
	return len(output.StructuredContent) + len(output.Meta) + blocksBytes(output.Content)
}

func blocksBytes(blocks []agents.Block) (size int) {
	for _, block := range blocks {
		size += BlockBytes(block)
	}
	return size
}

// Reason returns the text of an ErrInvalidArgument without that error's own words.
func Reason(err error) string {
	return strings.TrimPrefix(err.Error(), agents.ErrInvalidArgument.Error()+": ")
}
