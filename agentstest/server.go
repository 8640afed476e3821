package agentstest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/chat"
	"github.com/perdure-run/agents/models/mistral"
)

const (
	maxRequest = 256 << 20
	// maxHeld keeps a server that runs for long from filling memory.
	maxHeld = 64 << 20
)

// A Server is a scripted Chat Completions server on loopback. It answers 400
// to a conversation that a provider would refuse, and holds requests for
// Mistral's models to Mistral's rules too. Whichever model is asked for, its
// chunks name the model "scripted".
type Server struct {
	script  Script
	mistral bool
	url     string
	http    *http.Server

	mu       sync.Mutex
	requests []received
	// held counts the bytes of the requests.
	held int
}

type received struct {
	*agents.ModelRequest
	size int
}

// NewServer starts a server, which the caller must close. It panics if it
// cannot listen.
func NewServer(script Script) *Server { return (&Server{script: script}).start() }

// NewMistralServer is [NewServer] with Mistral's rules for every model name.
func NewMistralServer(script Script) *Server { return (&Server{script: script, mistral: true}).start() }

func (s *Server) start() *Server {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		panic(fmt.Sprintf("agentstest: cannot listen on loopback: %v", err))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	s.url = "http://" + listener.Addr().String() + "/v1"
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }()
	return s
}

// URL returns the base URL, which ends in /v1.
func (s *Server) URL() string { return s.url }

// Model returns a model that talks to the server, from package chat or, for a
// [NewMistralServer], from package mistral.
func (s *Server) Model() agents.Model {
	if s.mistral {
		// A key of its own keeps a real one in the environment from being sent.
		return mistral.New(scriptedName, &mistral.Options{BaseURL: s.url, APIKey: "no-key-needed"})
	}
	// The cache key is what tells the script the session id.
	return chat.New(scriptedName, &chat.Options{BaseURL: s.url, Dialect: &chat.Dialect{PromptCacheKey: true}})
}

// Requests returns the requests that reached the script, oldest first. Tools
// have their full ids again, but call ids are as they were on the wire.
// The oldest are dropped once there are more than 64 MiB of them.
func (s *Server) Requests() (requests []*agents.ModelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		requests = append(requests, r.ModelRequest)
	}
	return requests
}

// Close stops the server and cuts the replies that are under way.
func (s *Server) Close() { _ = s.http.Close() }

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, "the scripted server cannot read the request: "+err.Error(), http.StatusRequestEntityTooLarge)
		return
	}
	resp := s.answer(r.Context(), body)
	status, header, err := resp.head(r.Context())
	if err != nil {
		return
	}
	maps.Copy(w.Header(), header)
	w.WriteHeader(status)
	_ = resp.writeBody(r.Context(), w) // it fails only when the client has gone
}

func (s *Server) answer(ctx context.Context, body []byte) *response {
	var wire wireRequest
	err := json.Unmarshal(body, &wire)
	resp := &response{mistral: s.mistral || mistralModel.MatchString(wire.Model)}
	resp.usage = resp.mistral || wire.StreamOptions.IncludeUsage
	if err == nil && resp.mistral {
		if extra := mistralRequest.check(body); extra != nil {
			resp.Reply = refusal(http.StatusUnprocessableEntity, extra)
			return resp
		}
		err = wire.checkMistral()
	}
	var req *agents.ModelRequest
	if err == nil {
		req, err = wire.decode()
	}
	if err == nil {
		err = checkTranscript(req.Messages)
	}
	if err != nil {
		resp.Reply = refusal(http.StatusBadRequest, err)
		return resp
	}

	s.record(received{req, len(body)})
	resp.Reply = s.script(ctx, req)
	resp.ToolCalls = slices.Clone(resp.ToolCalls)
	for i, call := range resp.ToolCalls {
		resp.ToolCalls[i].ToolID = wireName(call.ToolID)
	}
	return resp
}

func (s *Server) record(r received) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests, s.held = append(s.requests, r), s.held+r.size
	for s.held > maxHeld && len(s.requests) > 1 {
		s.held -= s.requests[0].size
		s.requests[0], s.requests = received{}, s.requests[1:]
	}
}
