package remote

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"net"

	"github.com/perdure-run/agents"
)

// A model stands in, in a worker process, for the one at the other end of a line.
type model struct{ line string }

func (m model) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	end, err := call(ctx, m.line, request{Model: req, HasTemperature: req.Temperature != nil}, onText)
	return end.Reply, err
}

type describedModel struct {
	model
	info agents.ModelInfo
}

func (m describedModel) Describe(string) agents.ModelInfo { return m.info }

// A tool stands in likewise.
type tool struct {
	line  string
	index int
	spec  agents.ToolSpec
}

func (t tool) Spec() agents.ToolSpec { return t.spec }

func (t tool) Call(ctx context.Context, arguments json.RawMessage) (*agents.ToolOutput, error) {
	end, err := call(ctx, t.line, request{Tool: t.index, Arguments: arguments, Call: agents.CallFrom(ctx)}, nil)
	return end.Output, err
}

// call returns when the real code does, even if that ignores its context.
func call(ctx context.Context, line string, r request, onText func(string)) (frame, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", line)
	if err != nil {
		return frame{}, err
	}
	defer conn.Close()
	r.Deadline, _ = ctx.Deadline()
	if err := gob.NewEncoder(conn).Encode(r); err != nil {
		return frame{}, err
	}
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) { // the other end has the deadline already
			_ = conn.(*net.TCPConn).CloseWrite()
		}
	})()
	for frames := gob.NewDecoder(conn); ; {
		var f frame
		if err := frames.Decode(&f); err != nil {
			return f, err
		}
		if !f.Last {
			onText(f.Text)
			continue
		}
		if f.Expired {
			<-ctx.Done() // the two timers fire in either order
		}
		if f.Panic != "" {
			panic(f.Panic)
		}
		return f, f.Error.restore()
	}
}
