// Package limits holds the bounds that the runtime enforces. They are listed
// for users in docs/limits.md.
package limits

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perdure-run/agents"
)

const (
	KiB = 1 << 10
	MiB = 1 << 20
)

// Bounds on what users, models and tools send, beside those of agents.Limits.
const (
	ContextsPerInput    = 64
	ErrorBytes          = 16 * KiB
	ReasonBytes         = 4 * KiB
	SettingsBytes       = 256 * KiB
	TitleBytes          = 1 * KiB
	SessionIDBytes      = 200
	AnswerBytes         = 64 * KiB
	ClientToolsPerInput = 128
	HookStateBytes      = 256 * KiB
	SignInSources       = 8
	Approvers           = 64
	KeyChars            = 256
	JSONDepth           = 200
	EventBytes          = 64 * KiB
	KeptEvents          = 100
	ReplyBytes          = 8 * KiB
	Tasks               = 64
	MemoryFileBytes     = 32 * KiB
	MemoryFiles         = 5000
)

// Default time limits.
const (
	ToolTimeout  = 10 * time.Minute
	HookTimeout  = time.Minute
	ModelTimeout = 30 * time.Minute
	OutageLimit  = 24 * time.Hour
	ToolRetryFor = 15 * time.Minute
	WaitLimit    = 31 * 24 * time.Hour
)

// Bounds that keep every payload far below Temporal's 2 MB.
const (
	// InlineBytes is the largest body that a history holds.
	InlineBytes = 8 * KiB
	// InlineReplyBytes is less, since histories would repeat a reply nine times,
	// and storing it takes a moment beside the seconds that the model took.
	InlineReplyBytes = 1 * KiB
	// QueriedReplyBytes is the largest reply that a record query fetches.
	QueriedReplyBytes = 256 * KiB
	// BurstBytes is shared among the bodies of one reply's tool calls, and again among their results.
	BurstBytes = 64 * KiB
	// PageBytes is the size at which the journal is cut into a page for the archive.
	PageBytes = 16 * KiB
	// BacklogBytes is the size at which a queue inside a workflow stops taking more.
	BacklogBytes = 128 * KiB
)

// BlockBytes returns what a block counts towards the limit on a message or result.
func BlockBytes(b agents.Block) int {
	return len(b.Text) + len(b.Data) + len(b.URI) + len(b.Name) + len(b.MIMEType)
}

// Clip returns text, cut to at most size bytes of UTF-8 with a mark where it was cut.
func Clip(text string, size int) string {
	const mark = "…"
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= size {
		return text
	}
	end := max(size-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// TooDeep reports whether JSON text nests deeper than JSONDepth.
func TooDeep(text []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(text) && depth <= JSONDepth; i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
	}
	return depth > JSONDepth
}

// How long a claim on a client tool's call lasts.
const (
	UsualClaimSeconds   = 60
	LongestClaimSeconds = 365 * 24 * 60 * 60
)
