// Package chat is a conversation with an agent in a terminal. It draws only
// what is under way, and leaves the rest in the terminal's own scrollback.
package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// Options are all required.
type Options struct {
	Session *starter.Session
	Agent   string
	// By is the name in which approvals are answered.
	By  string
	In  io.Reader
	Out io.Writer
}

// Run chats until the user leaves or the session ends. It reports whether a turn is still active.
func Run(ctx context.Context, o Options) (active bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(ctx, o)
	go func() { m.link.tell(ctx, ended{m.link.follow(ctx)}) }()
	_, err = tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(o.In), tea.WithOutput(o.Out), tea.WithoutSignalHandler()).Run()
	return m.transcript.turnID != "", errors.Join(m.err, err)
}

type model struct {
	Options
	ctx        context.Context
	link       *link
	transcript transcript
	height     int

	editor textarea.Model
	sent   []string
	// hint replaces the help under the editor until the next key.
	hint string

	// shown is the question on the screen, and answerable is the same after a
	// glance. begunAt is what was answerable when the draft was begun.
	shown, answerable, begunAt question

	requests   []request
	requesting bool
	// unconfirmed holds the keys of messages that may have arrived, by their text.
	unconfirmed map[string]string

	// live says that the stored events have been read, and lost that the server is out of reach.
	live, lost        bool
	printing, ticking bool
	// since is when the work that the spinner shows began.
	since   time.Time
	leaving bool
	err     error
}

type (
	// printed says that blocks are on the screen, with this question the latest among all so far.
	printed question
	tick    struct{}
)

func newModel(ctx context.Context, o Options) *model {
	return &model{
		Options: o, ctx: ctx, editor: newEditor(), unconfirmed: map[string]string{},
		link: &link{session: o.Session, news: make(chan tea.Msg, 256)},
	}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		cmd = m.resize(msg.Width, msg.Height)
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		cmd = m.paste(msg.Content)
	case batch:
		m.take(msg)
		cmd = m.listen
	case requested:
		m.finishRequest(msg.err)
	case printed:
		m.printing = false
		if question(msg) != m.answerable {
			cmd = tea.Tick(glance, func(time.Time) tea.Msg { return glanced(msg) })
		}
	case glanced:
		if question(msg) == m.shown {
			m.answerable = m.shown
		}
	case tick:
		m.ticking = false
	}
	return m, tea.Batch(cmd, m.nextRequest(), m.print(), m.animate())
}

func (m *model) listen() tea.Msg { return m.link.next(m.ctx) }

// resize also starts the chat, as nothing can be laid out before the first size is known.
func (m *model) resize(width, height int) tea.Cmd {
	first := m.height == 0
	if width == 0 || height == 0 {
		width, height = 80, 24
	}
	// The last column stays free, as terminals differ on when a full line wraps.
	m.transcript.width, m.height = max(width-len(margin)-1, 8), height
	m.editor.SetWidth(m.transcript.width + len(margin))
	if !first {
		return nil
	}
	m.transcript.add(paragraph(m.Agent, width, accent) + "\n" + paragraph("session "+m.Session.ID(), width, faint))
	return m.listen
}

func (m *model) take(news batch) {
	for _, item := range news {
		switch item := item.(type) {
		case agents.Event:
			m.transcript.apply(item)
		case skipped:
			m.transcript.note(faint, fmt.Sprintf("This starts after turn %d. perdure events shows them all.", item))
		case caughtUp:
			m.live, m.lost = true, false
		case lost:
			m.lost = true
		case ended:
			m.leaving, m.err = true, item.err
		}
	}
	m.transcript.settle()
	if m.live {
		m.ask()
	}
}

// print sends final blocks to the scrollback, one lot at a time since commands run in any order.
func (m *model) print() tea.Cmd {
	switch {
	case m.printing:
		return nil
	case len(m.transcript.final) > 0:
		text, shown := "\n"+strings.Join(m.transcript.final, "\n\n"), m.shown
		m.transcript.final, m.printing = nil, true
		return tea.Sequence(tea.Println(text), func() tea.Msg { return printed(shown) })
	case m.leaving && len(m.requests) == 0:
		return tea.Quit
	}
	return nil
}

func (m *model) animate() tea.Cmd {
	if m.activity() == "" {
		m.since = time.Time{}
		return nil
	}
	if m.since.IsZero() {
		m.since = time.Now()
	}
	if m.ticking {
		return nil
	}
	m.ticking = true
	return tea.Tick(frame, func(time.Time) tea.Msg { return tick{} })
}
