package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// A terminal is a shell on a pseudo-terminal, in a tmux server of the test's own.
type terminal struct {
	t            *testing.T
	path, folder string
}

func newTerminal(t *testing.T, width, height int) *terminal {
	path := rig.Need(t, "tmux")
	// A socket's path must be short, which that of t.TempDir is not.
	folder, err := os.MkdirTemp(scratch, "tmux")
	require.NoError(t, err)
	term := &terminal{t, path, folder}
	term.tmux("new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", folder, "PS1='$ ' /bin/sh")
	t.Cleanup(func() { term.tmux("kill-server") })
	term.tmux("pipe-pane", "cat > '"+filepath.Join(folder, "raw")+"'")
	return term
}

func (term *terminal) tmux(args ...string) string {
	term.t.Helper()
	cmd := exec.CommandContext(context.Background(), term.path, append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(term.folder, "socket")}, args...)...)
	cmd.Env = rig.Environ("PERDURE_DATA="+sharedData, "PATH="+scratch+":"+os.Getenv("PATH"), "SHELL=/bin/sh", "LC_ALL=C.UTF-8", "NO_COLOR=")
	output, err := cmd.CombinedOutput()
	require.NoError(term.t, err, "%s", output)
	return string(output)
}

func (term *terminal) write(text string) { term.tmux("send-keys", "-l", "--", text) }
func (term *terminal) press(key string)  { term.tmux("send-keys", key) }

func (term *terminal) enter(text string) {
	term.write(text)
	term.press("Enter")
}

func (term *terminal) paste(text string) {
	term.tmux("set-buffer", "--", text)
	term.tmux("paste-buffer", "-p", "-r")
}

func (term *terminal) resize(width, height int) {
	term.tmux("resize-window", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height))
}

// text returns the scrollback and the screen.
func (term *terminal) text() string { return term.tmux("capture-pane", "-p", "-S", "-") }

// raw returns every byte that was written to the terminal.
func (term *terminal) raw() string {
	raw, err := os.ReadFile(filepath.Join(term.folder, "raw"))
	require.NoError(term.t, err)
	return string(raw)
}

// shows waits until the terminal has the phrases in this order, and logs the screen.
func (term *terminal) shows(phrases ...string) {
	term.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		text := term.text()
		rest, missing := text, ""
		for _, phrase := range phrases {
			var found bool
			if _, rest, found = strings.Cut(rest, phrase); !found {
				missing = phrase
				break
			}
		}
		if missing == "" {
			term.t.Logf("the screen:\n%s", strings.TrimRight(term.tmux("capture-pane", "-p"), "\n"))
			return
		}
		require.False(term.t, time.Now().After(deadline), "no %q in:\n%s", missing, text)
	}
}
