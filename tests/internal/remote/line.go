package remote

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/perdure-run/agents"
)

// A line takes calls for an agent's model and tools, in the test's process. Each
// has a connection of its own, and is cancelled when the caller stops writing.
type line struct {
	listener net.Listener
	agent    agents.Agent
}

func openLine(agent agents.Agent) (*line, error) {
	listener, err := listen()
	if err != nil {
		return nil, err
	}
	agent.Tools = slices.Clone(agent.Tools)
	l := &line{listener, agent}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go l.answer(conn)
		}
	}()
	return l, nil
}

func (l *line) address() string { return l.listener.Addr().String() }

func (l *line) close() { _ = l.listener.Close() }

func (l *line) answer(conn net.Conn) {
	defer conn.Close()
	var r request
	if gob.NewDecoder(conn).Decode(&r) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel()
	}()
	if !r.Deadline.IsZero() {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, r.Deadline)
		defer release()
	}

	frames, end := gob.NewEncoder(conn), frame{Last: true}
	send := func(f frame) { _ = frames.Encode(f) } // it fails only when the caller has gone
	defer func() {
		if p := recover(); p != nil {
			end.Panic = fmt.Sprint(p)
		}
		end.Expired = errors.Is(ctx.Err(), context.DeadlineExceeded)
		send(end)
	}()
	var err error
	if r.Model != nil {
		if r.HasTemperature {
			r.Model.Temperature = cmp.Or(r.Model.Temperature, new(0.0))
		}
		end.Reply, err = l.agent.Model.Complete(ctx, r.Model, func(text string) { send(frame{Text: text}) })
	} else {
		end.Output, err = l.agent.Tools[r.Tool].Call(agents.WithCall(ctx, r.Call), r.Arguments)
	}
	end.Error = flatten(err)
}
