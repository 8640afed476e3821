// Package rig runs the real binary for tests. As a subprocess, the server is
// never compiled with the race detector, and a kill is a real one.
package rig

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
)

// Root returns the folder of the product's module.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Binary returns the path of the perdure binary. `make test` builds it and sets
// PERDURE_BINARY; under a plain `go test` it is built here.
var Binary = built("cmd/perdure", "PERDURE_BINARY")

// Servers returns the path of the program that runs a cluster's Temporal and NATS, likewise.
var Servers = built("tests/cmd/servers", "PERDURE_SERVERS")

func built(pkg, variable string) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if path := os.Getenv(variable); path != "" {
			return path, nil
		}
		path := filepath.Join(Root(), "bin", filepath.Base(pkg))
		build := exec.CommandContext(context.Background(), "go", "build", "-o", path)
		build.Dir = filepath.Join(Root(), pkg)
		if output, err := build.CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return path, nil
	})
}

// Environ returns the environment without the variables that would point a test at anything real.
func Environ(extra ...string) []string {
	var kept []string
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "TEMPORAL_") && !strings.HasPrefix(name, "PERDURE_") && !strings.HasPrefix(name, "AWS_") && !strings.HasPrefix(name, "OTEL_") && !strings.HasSuffix(name, "_API_KEY") {
			kept = append(kept, variable)
		}
	}
	return append(kept, extra...)
}

// A Process is a program that runs until it is stopped.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

// Start runs a program and waits for it to print a line that starts with "ready".
func Start(env []string, program string, args ...string) (*Process, error) {
	return StartUntil(func(line string) bool { return strings.HasPrefix(line, "ready") }, env, program, args...)
}

// StartUntil runs a program and waits for a line of its output. With a nil isReady it does not wait.
func StartUntil(isReady func(line string) bool, env []string, program string, args ...string) (*Process, error) {
	p := &Process{cmd: exec.CommandContext(context.Background(), program, args...), exited: make(chan struct{})}
	reader, writer := io.Pipe()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = Environ(env...), writer, writer
	dieWithParent(p.cmd)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		_ = writer.Close()
	}()
	ready := make(chan struct{})
	announce := sync.OnceFunc(func() { close(ready) })
	if isReady == nil {
		announce()
	}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			p.mu.Lock()
			p.output.WriteString(line)
			p.mu.Unlock()
			if err != nil {
				return
			}
			if isReady != nil && isReady(line) {
				announce()
			}
		}
	}()
	select {
	case <-ready:
		return p, nil
	case <-p.exited:
	case <-time.After(2 * time.Minute):
		p.Kill()
	}
	return nil, fmt.Errorf("%s %v did not become ready (%s):\n%s", program, args, p.cmd.ProcessState, p.Output())
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Output returns all that the process has printed, on either stream.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Kill is kill -9.
func (p *Process) Kill() { p.Stop(os.Kill) }

// Stop sends a signal, waits for the process to end and returns its exit status.
func (p *Process) Stop(signal os.Signal) int {
	_ = p.cmd.Process.Signal(signal) // it may have ended already
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Dev starts `perdure dev` on a data folder, on free ports, which it keeps across restarts.
func Dev(dataDir string, args ...string) (*Process, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	return Start(nil, binary, append([]string{"dev", "--data", dataDir, "--port", "0", "--ui-port", "0", "--http-port", "0"}, args...)...)
}
