package agentstest

import (
	"context"
	"io"
	"net/http"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/chat"
)

// scriptedName is the model name in everything that a script answers.
const scriptedName = "scripted"

// NewModel returns a model that runs script in process, on the very request
// that it is given. It refuses an invalid conversation with
// [agents.CodeCompletionRejected], and does not run the script for it.
func NewModel(script Script) agents.Model { return model{script} }

type model struct{ script Script }

func (model) Describe(string) agents.ModelInfo {
	return agents.ModelInfo{Provider: scriptedName, Name: scriptedName}
}

func (m model) Complete(ctx context.Context, req *agents.ModelRequest, onText func(string)) (*agents.ModelReply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reply Reply
	if err := checkTranscript(req.Messages); err != nil {
		reply = refusal(http.StatusBadRequest, err)
	} else {
		reply = m.script(ctx, req)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	// The real codec reads the reply, so that results and errors cannot drift
	// from a provider's. It is given no tools and so leaves their ids alone.
	client := &http.Client{Transport: &response{Reply: reply, usage: true}}
	codec := chat.New(scriptedName, &chat.Options{BaseURL: "http://" + scriptedName, HTTPClient: client})
	return codec.Complete(ctx, &agents.ModelRequest{}, onText)
}

// RoundTrip answers any request with r, through memory.
func (r *response) RoundTrip(req *http.Request) (*http.Response, error) {
	_ = req.Body.Close()
	status, header, err := r.head(req.Context())
	if err != nil {
		return nil, err
	}
	body, w := io.Pipe()
	go func() { w.CloseWithError(r.writeBody(req.Context(), w)) }()
	return &http.Response{StatusCode: status, Header: header, Body: body, Request: req}, nil
}
