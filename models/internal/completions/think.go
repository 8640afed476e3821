package completions

import (
	"bytes"
	"strings"
	"unicode"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
)

type thinkStage int

const (
	beforeThought thinkStage = iota
	inThought
	afterThought
	inAnswer
)

// A thinkFilter takes a think block off the start of a reply, where a server
// without a reasoning parser leaves it. A tag anywhere else is text.
type thinkFilter struct {
	stage thinkStage
	// space and start are held back until they are known to be text.
	space   strings.Builder
	start   string
	thought []byte
}

// pass takes a piece of the content, and returns what may be shown now.
func (f *thinkFilter) pass(piece string) string {
	switch f.stage {
	case beforeThought:
		if f.start == "" {
			rest := strings.TrimLeftFunc(piece, unicode.IsSpace)
			f.space.WriteString(piece[:len(piece)-len(rest)])
			piece = rest
		}
		f.start += piece
		if rest, opened := strings.CutPrefix(f.start, thinkOpen); opened {
			f.stage = inThought
			return f.pass(rest)
		}
		if strings.HasPrefix(thinkOpen, f.start) {
			return ""
		}
		return f.release()
	case inThought:
		// The tag may have begun in an earlier piece.
		from := max(len(f.thought)-len(thinkClose), 0)
		f.thought = append(f.thought, piece...)
		inside, rest, closed := bytes.Cut(f.thought[from:], []byte(thinkClose))
		if !closed {
			return ""
		}
		f.stage, f.thought = afterThought, f.thought[:from+len(inside)]
		return f.pass(string(rest))
	case afterThought:
		if piece = strings.TrimLeftFunc(piece, unicode.IsSpace); piece != "" {
			f.stage = inAnswer
		}
	}
	return piece
}

// release returns what was held back for a think block that has not come.
func (f *thinkFilter) release() string {
	if f.stage != beforeThought {
		return ""
	}
	f.stage = inAnswer
	return f.space.String() + f.start
}

func (f *thinkFilter) reasoning() string { return string(bytes.TrimSpace(f.thought)) }
