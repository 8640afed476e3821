// Package mcptools gives an agent the tools of a Model Context Protocol
// server, reached over streamable HTTP or run as a child process:
//
//	agent.ToolSources = []agents.ToolSource{
//		mcptools.HTTP("shop", "https://shop.example/mcp", &mcptools.Options{AuthEnv: "SHOP_TOKEN"}),
//		mcptools.Command("files", []string{"mcp-files", "./docs"}, nil),
//	}
//
// A tool's id is "<server>.<tool>". A server that cannot be used costs a turn
// its tools and nothing else. See docs/mcp.md.
package mcptools

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/limits"
)

// Options are the optional settings of a [Server].
type Options struct {
	// DisabledTools are never offered or called. Each is a name or a glob, as
	// the server or the tool's id spells it.
	DisabledTools []string
	// StartupTimeout bounds connecting and listing the tools, and each call of Auth. Zero means 30 seconds.
	StartupTimeout time.Duration
	// CallTimeout bounds one call. Zero means 10 minutes.
	CallTimeout time.Duration
	// TrustHints takes the server's word that a tool is read-only or idempotent,
	// so that a call whose answer is lost is sent again. Otherwise its hints only inform approvers.
	TrustHints bool
	// Tools holds settings by a tool's name, as the server or the tool's id
	// spells it. While one cannot be applied, none of the server's tools is offered.
	Tools map[string]ToolOptions

	// AuthEnv names the variable that holds the credential for an [HTTP] server. It is read at each use.
	AuthEnv string
	// Auth gives the credential in place of AuthEnv, for the session that
	// [agents.CallFrom] finds in the context. It is called at each use, so it
	// should cache. Each credential has its own connection and list of tools.
	// It may return an [*agents.SignInError] or an [*agents.SourceError]. Any
	// other error's text is dropped, since it may hold a secret.
	Auth func(context.Context) (string, error)
	// OAuth has each session's owner sign in to the server, in place of Auth and AuthEnv.
	OAuth *OAuth
	// AuthHeader carries the credential. Empty means Authorization, where
	// "Bearer " is put before a credential that names no scheme.
	AuthHeader string
	// Reconnect opens a sign-in, with the server's name as its source, when
	// the server answers 401. Otherwise its tools are left out.
	Reconnect bool
	// Header is sent to an [HTTP] server with every request. It is not for secrets.
	Header http.Header
	// Transport reaches an [HTTP] server. Nil means one like Go's default.
	Transport *http.Transport

	// Dir is where a [Command] runs. Empty means the worker's own folder.
	Dir string
	// Env is added to a [Command]'s environment, which otherwise has only such
	// basics as PATH and HOME. An item is NAME=value, or NAME for the worker's value.
	Env []string
	// SecretEnv names variables of the worker that a [Command] needs, and whose
	// values are hidden wherever it repeats them.
	SecretEnv []string
}

// A Server is an MCP server as an [agents.ToolSource]. It connects at first
// use, and all sessions with the same credential share the connection.
type Server struct {
	name     string
	opts     Options
	endpoint endpoint

	mu   sync.Mutex
	pool *pool
}

// An endpoint is a way to reach a server.
type endpoint interface {
	credential(context.Context) (credential, error)
	// versions are the protocol versions to open with, in order. Empty means the newest.
	versions() []string
	open(context.Context, credential) (channel, error)
}

func newServer(name string, opts *Options) *Server {
	s := &Server{name: name, opts: *cmp.Or(opts, &Options{})}
	s.opts.StartupTimeout = cmp.Or(s.opts.StartupTimeout, 30*time.Second)
	s.opts.CallTimeout = cmp.Or(s.opts.CallTimeout, limits.ToolTimeout)
	return s
}

// Name returns the namespace of the server's tools.
func (s *Server) Name() string { return s.name }

// Tools returns the server's tools. Unless ctx ends first, its error is an
// [*agents.SourceError] or an [*agents.SignInError].
func (s *Server) Tools(ctx context.Context) ([]agents.Tool, error) {
	_, tools, err := s.current(ctx, false)
	var offered []agents.Tool
	for _, t := range tools {
		if !t.disabled {
			offered = append(offered, t)
		}
	}
	return offered, err
}

// Close ends the server's connections and child processes, and waits for
// that. A later use connects again.
func (s *Server) Close() error {
	s.mu.Lock()
	closing := s.pool
	s.pool = nil
	s.mu.Unlock()
	if closing != nil {
		closing.close()
	}
	return nil
}

// current returns the connection and the tools for the credential of a context.
func (s *Server) current(ctx context.Context, insist bool) (l *link, tools []*tool, err error) {
	for again := true; ; again = false {
		p, err := s.peer(ctx)
		if err != nil {
			return nil, nil, err
		}
		l, tools, err = p.current(ctx, insist)
		refusal := s.challenge(err)
		if refusal == nil {
			return l, tools, err
		} else if err := s.meet(ctx, refusal, p.cred, again); err != nil {
			return nil, nil, err
		}
	}
}

func (s *Server) peer(ctx context.Context) (*peer, error) {
	cred, err := s.endpoint.credential(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pool == nil {
		s.pool = newPool(s)
	}
	return s.pool.peer(cred), nil
}
