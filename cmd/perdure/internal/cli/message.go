package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/limits"
)

func configuredLimits() (agents.Limits, error) {
	return limits.Parse(os.Getenv(limits.Variable), agents.Limits{})
}

// message returns the message that an argument stands for. It is checked here
// so that a bad one does not leave an empty session behind.
func (a *app) message(ctx context.Context, arg string) (agents.Message, error) {
	bounds, err := configuredLimits()
	if err != nil {
		return agents.Message{}, err
	}
	// This much can still shrink to a message within the limit, were it all CRLF.
	maxInput := 2*bounds.MessageBytes + len("\r\n")
	text := arg
	if arg == "-" {
		if text, err = a.readInput(ctx, "the message", maxInput); err != nil {
			return agents.Message{}, err
		}
	}
	// A file gives the same message, and so fits the same key, whichever editor saved it.
	whole := len(text) <= maxInput
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	switch {
	case !whole || len(text) > bounds.MessageBytes:
		return agents.Message{}, usagef("the message is over the limit of %s; send a shorter one", limits.Size(bounds.MessageBytes))
	case strings.TrimSpace(text) == "":
		return agents.Message{}, usagef("the message is empty; write it as an argument, or on standard input with -")
	case !utf8.ValidString(text):
		return agents.Message{}, usagef("the message is not UTF-8 text; convert it first")
	}
	return agents.Text(text), nil
}

func (a *app) readInput(ctx context.Context, what string, maxInput int) (string, error) {
	if a.typing {
		a.log.asidef("Type %s, then Ctrl-D on a line of its own.", what)
	}
	var data []byte
	done := make(chan error, 1)
	// A read cannot be cancelled, and Ctrl-C must still end the command.
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(safe.NewTextReader(a.in), int64(maxInput)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if errors.Is(err, safe.ErrEncoding) {
			return "", usagef("%s is not UTF-8 text; convert it first", what)
		} else if err != nil {
			return "", fmt.Errorf("reading %s from standard input: %w", what, err)
		}
		return string(data), nil
	}
}
