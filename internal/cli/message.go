package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/limits"
)

// maxInput is the most input that can still shrink to a message within the limit, were it all CRLF.
const maxInput = 2*limits.MessageBytes + len("\r\n")

// message returns the message that an argument stands for. It is checked here
// so that a bad one does not leave an empty session behind.
func (a *app) message(ctx context.Context, arg string) (agents.Message, error) {
	text := arg
	if arg == "-" {
		var err error
		if text, err = a.readInput(ctx); err != nil {
			return agents.Message{}, err
		}
	}
	// A file gives the same message, and so fits the same key, whichever editor saved it.
	whole := len(text) <= maxInput
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	switch {
	case !whole || len(text) > limits.MessageBytes:
		return agents.Message{}, usagef("the message is over the limit of %d MiB; send a shorter one", limits.MessageBytes/limits.MiB)
	case strings.TrimSpace(text) == "":
		return agents.Message{}, usagef("the message is empty; write it as an argument, or on standard input with -")
	case !utf8.ValidString(text):
		return agents.Message{}, usagef("the message is not UTF-8 text; convert it first")
	}
	return agents.Text(text), nil
}

func (a *app) readInput(ctx context.Context) (string, error) {
	if a.typing {
		a.log.asidef("Type the message, then Ctrl-D on a line of its own.")
	}
	var data []byte
	done := make(chan error, 1)
	// A read cannot be cancelled, and Ctrl-C must still end the command.
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(transform.NewReader(a.in, unicode.BOMOverride(transform.Nop)), int64(maxInput)+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("reading the message from standard input: %w", err)
		}
		return string(data), nil
	}
}
