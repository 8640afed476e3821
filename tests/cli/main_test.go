// Package cli_test drives the built binary as a user or a script would.
package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// The tests share a `dev --ask`, for the payment reviewer, and a `worker` for the agent echo.
var (
	binary, scratch, sharedData string
	model                       *agentstest.Server
	sharedDev                   *rig.Process
)

// patience only ends a test that hangs.
const patience = time.Minute

func TestMain(m *testing.M) {
	if err := withRuntime(func() { m.Run() }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func withRuntime(run func()) (err error) {
	if binary, err = rig.Binary(); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "perdure-cli-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	// Printed commands are run by a shell, which must find the binary and cope with this folder's name.
	if err := os.Symlink(binary, filepath.Join(scratch, "perdure")); err != nil {
		return err
	}
	sharedData = filepath.Join(scratch, "Ann's data")

	model = agentstest.NewServer(script)
	defer model.Close()
	if sharedDev, err = rig.Dev(sharedData, "--ask"); err != nil {
		return err
	}
	defer sharedDev.Kill()
	file, err := agentFile("echo")
	if err != nil {
		return err
	}
	worker, err := rig.Start(nil, binary, "worker", "--data", sharedData, "--agent", file)
	if err != nil {
		return err
	}
	defer worker.Kill()
	run()
	return nil
}

// agentFile writes an agent that plays script.
func agentFile(name string) (string, error) {
	path := filepath.Join(scratch, name+".yaml")
	return path, os.WriteFile(path, fmt.Appendf(nil, "name: %s\nmodel: chat/scripted\nbase_url: %s\n", name, model.URL()), 0o600)
}

// An outcome is what a program that has ended left behind.
type outcome struct {
	t        *testing.T
	status   int
	out, log string
}

// An invocation is a program to run. PERDURE_DATA is the shared folder, unless env replaces it.
type invocation struct {
	program string
	env     []string
	stdin   io.Reader
}

func (i invocation) run(t *testing.T, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if i.program == "" {
		i.program = binary
	}
	var out, log bytes.Buffer
	cmd := exec.CommandContext(ctx, i.program, args...)
	cmd.Env = rig.Environ(append([]string{"PERDURE_DATA=" + sharedData}, i.env...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = i.stdin, &out, &log
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return outcome{t, cmd.ProcessState.ExitCode(), out.String(), log.String()}
}

func perdure(t *testing.T, args ...string) outcome {
	t.Helper()
	return invocation{}.run(t, args...)
}

func (o outcome) exits(status int) outcome {
	o.t.Helper()
	require.Equal(o.t, status, o.status, "standard output:\n%.2000s\nstandard error:\n%.2000s", o.out, o.log)
	return o
}

// says checks standard error.
func (o outcome) says(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		require.Contains(o.t, o.log, phrase)
	}
	return o
}

// prints checks all of standard output.
func (o outcome) prints(want string) outcome {
	o.t.Helper()
	require.Equal(o.t, want, o.out)
	return o
}

func (o outcome) record() agents.Record {
	o.t.Helper()
	require.Equal(o.t, 1, strings.Count(o.out, "\n"), o.out)
	record, err := agents.UnmarshalRecord([]byte(o.out))
	require.NoError(o.t, err)
	return record
}

// objects decodes standard output, a line at a time.
func objects[T any](o outcome) []T {
	o.t.Helper()
	var all []T
	for line := range strings.Lines(o.out) {
		var object T
		require.NoError(o.t, json.Unmarshal([]byte(line), &object), line)
		all = append(all, object)
	}
	return all
}

// paste has a shell run the perdure command that text suggests.
func paste(t *testing.T, text, name string) outcome {
	t.Helper()
	start := strings.Index(text, "perdure "+name+" ")
	require.GreaterOrEqual(t, start, 0, "no %s command in:\n%s", name, text)
	line, _, _ := strings.Cut(text[start:], "\n")
	env := []string{"PATH=" + scratch}
	if strings.Contains(line, "--data") {
		env = append(env, "PERDURE_DATA="+t.TempDir())
	}
	return invocation{program: "/bin/sh", env: env}.run(t, "-c", line)
}

// background starts a command on the shared runtime, and waits for a line that holds a phrase.
func background(t *testing.T, phrase string, args ...string) *rig.Process {
	t.Helper()
	p, err := rig.StartUntil(func(line string) bool { return strings.Contains(line, phrase) }, []string{"PERDURE_DATA=" + sharedData}, binary, args...)
	require.NoError(t, err)
	t.Cleanup(p.Kill)
	return p
}

// eventually repeats a command, as lists may lag, until its output holds a phrase.
func eventually(t *testing.T, phrase string, args ...string) outcome {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		if o := perdure(t, args...).exits(0); strings.Contains(o.out, phrase) || time.Now().After(deadline) {
			require.Contains(t, o.out, phrase)
			return o
		}
	}
}
