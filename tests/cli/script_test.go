package cli_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
)

// controls has a C0 escape sequence, a C1 one, a carriage return, a delete and a bidi override.
const controls = "a\x1b[2Jb\u009b31mc\rd\x7fe\u202ef"

// gates holds a channel for each message whose reply waits.
var gates sync.Map

// script numbers and repeats the latest message, unless that asks for something else.
func script(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
	count, text := 0, ""
	for _, m := range req.Messages {
		if m.Role == agents.RoleUser {
			count, text = count+1, agents.JoinText(m.Content)
		}
	}
	if gate, ok := gates.Load(text); ok {
		return agentstest.Reply{Text: "held", Wait: gate.(chan struct{})}
	}
	switch {
	case text == "fail":
		return agentstest.Reply{Status: http.StatusBadRequest, ErrorMessage: "no such model " + controls}
	case len(text) > 1000:
		return agentstest.Say(fmt.Sprintf("%d bytes", len(text)))
	}
	return agentstest.Say(fmt.Sprintf("%d: %s", count, text))
}

// held returns a message whose reply does not end until release is called.
func held(t *testing.T) (message string, release func()) {
	message, gate := "hold "+rand.Text(), make(chan struct{})
	gates.Store(message, gate)
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(release)
	return message, release
}

// newID returns a session id or key that no other test has, nor another run of this one.
func newID() string { return "t-" + strings.ToLower(rand.Text()[:10]) }
