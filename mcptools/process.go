package mcptools

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/internal/core/limits"
)

// stopGrace is how long a child has for each way of being asked to stop.
const stopGrace = 2 * time.Second

// A process is a running child, with whatever it starts in turn.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	exited chan struct{}
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	// With StdoutPipe, Wait would close the pipe on an answer not yet read.
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOut.Close()
	p := &process{cmd: cmd, stdout: stdout, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childOut, &p.stderr, stopGrace/4
	ownGroup(cmd)
	if p.stdin, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // ProcessState tells
		// A launcher such as npx may leave the real server behind.
		signalGroup(cmd, syscall.SIGKILL)
	}()
	return p, nil
}

// Close stops the process as MCP asks: by the end of its input, and then by signals.
func (p *process) Close() error {
	_ = p.stdin.Close()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if !p.await() {
			signalGroup(p.cmd, signal)
		}
	}
	p.await()
	return p.stdout.Close()
}

// await reports whether the process ends within its grace.
func (p *process) await() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(stopGrace):
		return false
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-32*limits.KiB, 0):]
	return len(p), nil
}

// last returns much less than is kept, so that a secret cut at the start is not in it.
func (t *tail) last(hide outbound.Redactor) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(hide.Text(string(t.text)))
	return text[max(len(text)-2*limits.KiB, 0):]
}
