package docs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// patience only ends a test that hangs. A step may compile a program.
const patience = 5 * time.Minute

// A reader follows a page at a shell, in a new module.
type reader struct {
	*testing.T
	folder string
	keys   io.Writer
	// seen is how much of the shell's output has been matched.
	seen int
}

func newReader(t *testing.T) *reader {
	shell := rig.Need(t, "bash")
	binary, err := rig.Binary()
	require.NoError(t, err)
	r := &reader{T: t, folder: t.TempDir()}

	// The tutorial tidies its module, which takes the network. This has the same versions.
	const module = "github.com/perdure-run/agents"
	requirements := bytes.Replace(read(t, "go.mod"), []byte(module), []byte("example.com/reader"), 1)
	r.save("go.mod", fmt.Sprintf("%s\nrequire %s v0.0.0\nreplace %[2]s => %q\n", requirements, module, rig.Root()))
	r.save("go.sum", string(read(t, "go.sum")))
	r.save("perdure", fmt.Sprintf("#!/bin/sh\n[ $1 = dev ] && set -- \"$@\" --port 0 --ui-port 0 --http-port 0\nexec '%s' \"$@\"\n", binary))

	screen, err := os.Create(filepath.Join(r.folder, "screen"))
	require.NoError(t, err)
	defer screen.Close()
	cmd := exec.CommandContext(context.Background(), shell)
	cmd.Dir, cmd.Stdout, cmd.Stderr = r.folder, screen, screen
	cmd.Env = rig.Environ("PERDURE_DATA="+filepath.Join(r.folder, "data"), "PATH="+r.folder+":"+os.Getenv("PATH"), "GOPROXY=off", "GOWORK=off")
	keys, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = keys.Close()
		_ = cmd.Wait()
	})
	r.keys = keys
	r.enter(`trap 'kill -9 $(jobs -p); wait' EXIT`)
	return r
}

func (r *reader) save(name, text string) {
	require.NoError(r, os.MkdirAll(filepath.Join(r.folder, filepath.Dir(name)), 0o700))
	require.NoError(r, os.WriteFile(filepath.Join(r.folder, name), []byte(text), 0o700))
}

func (r *reader) enter(command string) {
	_, err := fmt.Fprintln(r.keys, command)
	require.NoError(r, err)
}

func (r *reader) screen() string {
	text, err := os.ReadFile(filepath.Join(r.folder, "screen"))
	require.NoError(r, err)
	return string(text)
}

// await waits for a later line than the last. In it, … stands for any text.
func (r *reader) await(line string) {
	pattern := regexp.MustCompile(`(?m)^` + strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*") + `\n`)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		screen := r.screen()
		if at := pattern.FindStringIndex(screen[r.seen:]); at != nil {
			r.seen += at[1]
			return
		}
		require.False(r, time.Now().After(deadline), "no line %q in:\n%s", line, screen)
	}
}

var fileName = regexp.MustCompile("`([\\w/]+\\.go)`:$")

// follow begins at a page's first file. It saves each, enters each command, and awaits each line marked #>.
func (r *reader) follow(path string) {
	begun := false
	for _, b := range parse(path, read(r.T, path)).blocks {
		if name := fileName.FindStringSubmatch(b.lead); name != nil && b.language == "go" {
			r.save(name[1], b.code)
			begun = true
		}
		if !begun || b.language != "sh" {
			continue
		}
		for line := range strings.SplitSeq(b.code, "\n") {
			if printed, ok := strings.CutPrefix(line, "#> "); ok {
				r.await(printed)
			} else if line != "go mod tidy" {
				r.enter(line)
			}
		}
	}
	r.enter("echo followed")
	r.await("followed")
}

// Rules: S15, D2, L1.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.follow("docs/tutorial.md")
	require.Equal(t, 2, strings.Count(r.screen(), "ready: helpdesk"))
	require.Equal(t, 1, strings.Count(r.screen(), "Refunding order"))
	require.Equal(t, 1, strings.Count(r.screen(), "Opening a case"))
}
