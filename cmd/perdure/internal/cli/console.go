package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/perdure-run/agents/internal/base/safe"
)

// A console is an output stream. Everything written through it is escaped.
type console struct {
	w        io.Writer
	terminal bool
	// styled allows dim text.
	styled bool
	// midLine says that the last line written has not been ended.
	midLine bool
	// err is the first write that failed. Later ones are dropped.
	err error
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newConsole(f *os.File) *console {
	terminal := isTerminal(f)
	return &console{w: f, terminal: terminal, styled: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (c *console) write(escaped string) {
	if c.err == nil && escaped != "" {
		_, c.err = io.WriteString(c.w, escaped)
		c.midLine = !strings.HasSuffix(escaped, "\n")
	}
}

// text writes a reply, or a piece of one.
func (c *console) text(text string) { c.write(safe.Text(text)) }

// endLine ends the current line, if one has begun.
func (c *console) endLine() {
	if c.midLine {
		c.write("\n")
	}
}

// leaveEcho moves past the "^C" that a terminal shows for Ctrl-C.
func (c *console) leaveEcho() {
	if c.terminal {
		c.write("\n")
	}
}

// linef writes exactly one line, whatever its arguments hold.
func (c *console) linef(format string, args ...any) {
	c.write(safe.Line(fmt.Sprintf(format, args...)) + "\n")
}

// asidef is linef for a line that matters less than those around it.
func (c *console) asidef(format string, args ...any) {
	line := safe.Line(fmt.Sprintf(format, args...))
	if c.styled {
		line = "\x1b[2m" + line + "\x1b[0m"
	}
	c.write(line + "\n")
}

// writeJSON writes a value on one line.
func writeJSON[T any](c *console, value T) {
	line, err := json.Marshal(value)
	if err != nil && c.err == nil {
		c.err = err
	}
	c.write(safe.JSON(string(line)) + "\n")
}

// logWriter escapes the lines of a logger. It bypasses the console's state, as any goroutine may log.
type logWriter struct{ w io.Writer }

func (l logWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(l.w, safe.Text(string(line)))
	return len(line), err
}

// table writes rows in columns.
func (c *console) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = safe.Line(cell)
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t")) // a Builder never fails
	}
	_ = columns.Flush()
	for line := range strings.Lines(text.String()) {
		c.linef("%s", strings.TrimRight(line, " \n"))
	}
}
