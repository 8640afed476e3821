package mcptools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

// Command returns a server that runs as a child of the worker, and speaks on
// its standard input and output. The command is a program and its arguments;
// no shell reads it. The name must be an identifier.
func Command(name string, command []string, opts *Options) *Server {
	s := newServer(name, opts)
	s.endpoint = &commandEndpoint{Server: s, command: slices.Clone(command)}
	return s
}

// basicEnv is what programs need to start at all, on Unix and on Windows.
var basicEnv = []string{
	"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"APPDATA", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE",
}

type commandEndpoint struct {
	*Server
	command []string
}

// versions opens with the older handshake, since some programs exit or fall silent at any other first message.
func (e *commandEndpoint) versions() []string { return []string{"2025-11-25", ""} }

func (e *commandEndpoint) open(ctx context.Context, cred credential) (channel, error) {
	if len(e.command) == 0 {
		return nil, unusable(agents.SourceUnreachable, "its command is empty")
	}
	// The process outlives ctx by the time that it is given to stop.
	cmd := exec.CommandContext(context.WithoutCancel(ctx), e.command[0], e.command[1:]...)
	// Not nil, which would pass on everything.
	cmd.Dir, cmd.Env = e.opts.Dir, append([]string{}, cred.values...)
	for _, item := range slices.Concat(basicEnv, e.opts.Env) {
		if strings.Contains(item, "=") {
			cmd.Env = append(cmd.Env, item)
		} else if value, ok := os.LookupEnv(item); ok {
			cmd.Env = append(cmd.Env, item+"="+value)
		}
	}
	child, err := startProcess(cmd)
	if err != nil {
		return nil, unusable(agents.SourceUnreachable, "it could not be started: %v", err)
	}
	c := &pipeChannel{process: child, server: e.name, hide: cred.hide, lines: bufio.NewScanner(child.stdout), writing: make(chan struct{}, 1)}
	c.lines.Buffer(nil, maxMessageBytes)
	return c, nil
}

// A pipeChannel speaks to a child process. Unlike the SDK's, it knows whether
// a request left, gives up on a child that does not read, and passes over the
// banners and logs that many servers print between messages.
type pipeChannel struct {
	*process
	server  string
	hide    outbound.Redactor
	lines   *bufio.Scanner
	writing chan struct{}
	logged  sync.Once
}

func (c *pipeChannel) SessionID() string             { return "" }
func (c *pipeChannel) agreed(string)                 {}
func (c *pipeChannel) listen(context.Context, *link) {}

func (c *pipeChannel) Read(ctx context.Context) (jsonrpc.Message, error) {
	defer context.AfterFunc(ctx, func() { _ = c.stdout.SetReadDeadline(time.Now()) })()
	for c.lines.Scan() {
		line := bytes.TrimSpace(c.lines.Bytes())
		if !bytes.HasPrefix(line, []byte("{")) || !bytes.Contains(line, []byte(`"jsonrpc"`)) {
			continue
		}
		msg, err := jsonrpc.DecodeMessage(bytes.Clone(line))
		if err != nil {
			return nil, errRubbish
		}
		return msg, nil
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(c.lines.Err(), bufio.ErrTooLong):
		return nil, errTooLarge
	}
	return nil, c.gone(ctx)
}

func (c *pipeChannel) Write(ctx context.Context, msg jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	ex := exchangeFrom(ctx)
	ex.setSent(true)
	written := make(chan error, 1)
	// A line is finished even if its caller leaves, or it would spoil the next.
	go func() {
		defer func() { <-c.writing }()
		n, err := c.stdin.Write(append(line, '\n'))
		ex.setSent(n > 0)
		if err != nil {
			err = c.gone(ctx)
		}
		written <- err
	}()
	select {
	case err := <-written:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// gone explains a closed pipe, which a reader or a writer may be the first to meet.
func (c *pipeChannel) gone(ctx context.Context) (err error) {
	if err = unusable(agents.SourceUnreachable, "its process closed its input or output"); c.await() {
		err = unusable(agents.SourceUnreachable, "its process ended (%v); the worker's log has its last output", c.cmd.ProcessState)
	}
	c.logged.Do(func() {
		// What a program prints is for its operator, and may hold secrets of its own.
		slog.WarnContext(ctx, "An MCP server stopped.", "server", c.server, "error", err, "stderr", c.stderr.last(c.hide))
	})
	return err
}
