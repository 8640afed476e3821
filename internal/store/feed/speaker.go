package feed

import (
	"encoding/json"
	"strings"
	"sync"
	"unicode/utf8"
)

// pieceBytes keeps a message under NATS's default limit of 1 MB, even if every byte is escaped.
const pieceBytes = 128 << 10

type piece struct {
	Entry   string `json:"entry"`
	Attempt int    `json:"attempt"`
	Offset  int    `json:"offset"`
	Text    string `json:"text"`
}

// A Speaker publishes one attempt at one reply.
type Speaker struct {
	feed    *Feed
	subject string
	entry   string
	attempt int
	stop    func()

	mu     sync.Mutex
	text   strings.Builder
	closed bool
}

// Speak begins an attempt at a reply. The caller must Close it.
func (f *Feed) Speak(sessionID, entryID string, attempt int) *Speaker {
	text, again := f.subjects(sessionID)
	s := &Speaker{feed: f, subject: text, entry: entryID, attempt: attempt}
	s.stop = f.subscribe(again, func([]byte) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.publishFrom(0)
	})
	return s
}

// Say publishes more text.
func (s *Speaker) Say(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		offset := s.text.Len()
		s.text.WriteString(strings.ToValidUTF8(text, "\uFFFD"))
		s.publishFrom(offset)
	}
}

// Close returns all that was said. Nothing more is published.
func (s *Speaker) Close() string {
	s.stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return s.text.String()
}

func (s *Speaker) publishFrom(offset int) {
	for text := s.text.String(); offset < len(text); {
		end := min(offset+pieceBytes, len(text))
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		data, _ := json.Marshal(piece{Entry: s.entry, Attempt: s.attempt, Offset: offset, Text: text[offset:end]}) // strings and numbers always encode
		s.feed.publish(s.subject, data)
		offset = end
	}
}
