package gateway

import (
	"net/http"
	"reflect"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/gateway/internal/agui"
	"github.com/perdure-run/agents/gateway/internal/openapi"
	"github.com/perdure-run/agents/gateway/internal/usechat"
)

// A route is served and documented from this one description.
type route struct {
	pattern, id, summary string
	access               access
	takes                []parameter
	endpoint
}

// An endpoint is a handler, and the types that it reads and writes.
type endpoint struct {
	body    reflect.Type
	replies []openapi.Reply
	serve   func(*call) error
}

type parameter = openapi.Parameter

var (
	keyHeader            = parameter{In: "header", Name: "Idempotency-Key", Description: "Makes a repeat apply nothing and give the first result.", Schema: &jsonschema.Schema{Type: "string", MinLength: new(1), MaxLength: new(256)}}
	lastEventHeader      = parameter{In: "header", Name: "Last-Event-ID", Description: "The cursor to resume a stream after. It overrides `after`."}
	waitParameter        = parameter{In: "query", Name: "wait", Description: "How long to wait for the turn to end or block, such as `30s`. It never stops the turn.", Schema: &jsonschema.Schema{Type: "string", Pattern: `^(0|([0-9.]+(ms|s|m|h))+)$`}}
	afterParameter       = parameter{In: "query", Name: "after", Description: "A cursor to go on after: a page's `next`, an event's `id` or a record's `cursor`."}
	limitParameter       = parameter{In: "query", Name: "limit", Description: "The most items on a page.", Schema: &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(largestPage)), Default: strconv.AppendInt(nil, usualPage, 10)}}
	agentParameter       = parameter{In: "query", Name: "agent", Description: "Keeps those of one agent."}
	ownerParameter       = parameter{In: "query", Name: "owner", Description: "Keeps those of one owner. For operators."}
	approverParameter    = parameter{In: "query", Name: "approver", Description: "Keeps those that one approver may answer. For operators."}
	standingParameter    = parameter{In: "query", Name: "standing", Description: "Keeps the open ones that have the standing.", Type: reflect.TypeFor[agents.Standing]()}
	wordsParameter       = parameter{In: "query", Name: "q", Description: "Keeps those with each of these words in their title, id, agent or owner, in any order and letter case."}
	orderParameter       = parameter{In: "query", Name: "order", Description: "Lists those that were last active first.", Schema: &jsonschema.Schema{Type: "string", Enum: []any{"activity"}}}
	subagentsParameter   = parameter{In: "query", Name: "subagents", Description: "False leaves out subagents' sessions.", Type: reflect.TypeFor[bool]()}
	memoryOwnerParameter = parameter{In: "query", Name: "owner", Description: "Whose memory. By default a user's own, and for an operator the one that the agent shares."}
	tokenOwnerParameter  = parameter{In: "query", Name: "owner", Description: "Whose tokens. By default the caller's own."}
	pathParameter        = parameter{In: "query", Name: "path", Description: "The file's path."}
	statusParameter      = parameter{In: "query", Name: "status", Description: "Keeps those that have the status.", Type: reflect.TypeFor[agents.SessionStatus]()}
)

const (
	healthPath   = "/healthz"
	readyPath    = "/readyz"
	sessionPath  = "/v1/sessions/{session}"
	turnPath     = sessionPath + "/turns/{turn}"
	callbackPath = sessionPath + "/callbacks/{callback}"
	schedulePath = "/v1/schedules/{schedule}"
	chatPath     = "/v1/chat/{agent}/{chat}"
	memoryPath   = "/v1/agents/{agent}/memory"
)

func routes() []route {
	keyed := []parameter{keyHeader}
	paged := []parameter{afterParameter, limitParameter}
	followed := []parameter{afterParameter, limitParameter, lastEventHeader}
	events := raw((*call).events,
		openapi.ReplyOf[page[agents.Event]](http.StatusOK, jsonType), openapi.ReplyOf[agents.Event](http.StatusOK, streamType), openapi.Reply{Status: http.StatusNoContent})
	redirect, csv := openapi.Reply{Status: http.StatusSeeOther}, openapi.Reply{Status: http.StatusOK, Media: csvType}
	chunks := openapi.ReplyOf[usechat.Chunk](http.StatusOK, streamType)
	return []route{
		{"POST /v1/runs", "run", "Start a session and its first turn", users, []parameter{keyHeader, waitParameter}, posted(http.StatusOK, (*call).runAgent)},
		{"POST /v1/sessions", "startSession", "Start a session", users, keyed, posted(http.StatusCreated, (*call).startSession)},
		{"GET /v1/sessions", "listSessions", "List sessions, open ones first", users, append(paged, agentParameter, statusParameter, standingParameter, ownerParameter, wordsParameter, orderParameter, subagentsParameter), plain((*call).listSessions)},
		{"GET " + sessionPath, "getSession", "Read a session", owners, nil, plain((*call).getSession)},
		{"DELETE " + sessionPath, "eraseSession", "Erase a session and its subagents for good", operators, nil, plain((*call).eraseSession)},
		{"POST " + sessionPath + "/cancel", "cancelSession", "End a session", owners, nil, plain((*call).cancelSession)},
		{"POST " + sessionPath + "/fork", "forkSession", "Start a session from this one's history", owners, keyed, posted(http.StatusCreated, (*call).forkSession)},
		{"GET " + sessionPath + "/subagents", "listSubagents", "Page through a session's direct children, newest first", owners, paged, plain((*call).listSubagents)},
		{"GET " + sessionPath + "/export", "exportSession", "Read all entries, subagents' too, one on each line", owners, nil, raw((*call).export, openapi.ReplyOf[agents.Entry](http.StatusOK, linesType))},
		{"GET " + sessionPath + "/audit", "auditSession", "Page through what happened to each approval and doubt of a session and its subagents", owners, paged, plain((*call).audit)},
		{"GET " + sessionPath + "/usage", "listAttempts", "Page through the requests that a session and its subagents made to models, with their usage", owners, paged, plain((*call).attempts)},
		{"GET " + sessionPath + "/entries", "listEntries", "Page through a session's completed entries", owners, paged, plain((*call).entries)},
		{"GET " + sessionPath + "/events", "listEvents", "Page through a session's events, or follow them as SSE", owners, followed, events},
		{"POST " + sessionPath + "/messages", "sendMessage", "Add a message to the active turn, or start one with it", owners, keyed, posted(http.StatusOK, (*call).sendMessage)},
		{"POST " + sessionPath + "/events", "sendEvent", "Tell a session of an outside event", senders, keyed, posted(http.StatusOK, (*call).sendEvent)},
		{"POST /v1/webhooks/events", "sendSignedEvent", "Tell a session of an outside event, as a Standard Webhook", signers, signatureHeaders,
			endpoint{reflect.TypeFor[signedEvent](), []openapi.Reply{{Status: http.StatusNoContent}}, (*call).takeWebhook}},
		{"GET " + sessionPath + "/kept-events", "listKeptEvents", "List the outside events that no wait has taken yet", owners, nil, plain((*call).keptEvents)},
		{"POST " + sessionPath + "/wake", "wakeSession", "End a session's sleeps and its waits for events now", senders, nil, posted(http.StatusOK, (*call).wake)},
		{"POST " + sessionPath + "/turns", "startTurn", "Start a turn, unless one is active", owners, []parameter{keyHeader, waitParameter}, posted(http.StatusOK, (*call).startTurn)},

		{"GET " + turnPath, "getTurn", "Read a turn's record, or wait for it; the turn may be `latest`", owners, []parameter{waitParameter, afterParameter}, plain((*call).getTurn)},
		{"POST " + turnPath + "/steer", "steerTurn", "Add a message to this turn only", owners, keyed, posted(http.StatusOK, (*call).steerTurn)},
		{"POST " + turnPath + "/interrupt", "interruptTurn", "Stop a turn", owners, nil, plain((*call).interruptTurn)},
		{"POST " + turnPath + "/resume", "resumeTurn", "Start a turn that carries on from one that failed or spent its budget", owners, []parameter{waitParameter}, posted(http.StatusOK, (*call).resumeTurn)},
		{"GET " + turnPath + "/entries", "listTurnEntries", "Page through a turn's completed entries", owners, paged, plain((*call).entries)},
		{"GET " + turnPath + "/events", "listTurnEvents", "Page through a turn's events, or follow them as SSE", owners, followed, events},

		{"POST /v1/resume", "resumeAll", "Resume the sessions whose latest turn failed, a page of them at a time", operators, []parameter{limitParameter}, posted(http.StatusOK, (*call).resumeAll)},

		{"GET /v1/callbacks", "listCallbacks", "List the open callbacks that the caller reaches, from the session that has waited longest", signedIn, append(paged, agentParameter, ownerParameter, approverParameter), plain((*call).listCallbacks)},
		{"GET " + callbackPath, "getCallback", "Read a callback, open or settled", answerers, nil, plain((*call).getCallback)},
		{"POST " + callbackPath + "/answer", "answerCallback", "Answer a callback, as the caller", answerers, keyed, posted(http.StatusOK, (*call).answer)},
		{"POST " + callbackPath + "/extend", "extendCallback", "Move a callback's deadline, as the caller", answerers, keyed, posted(http.StatusOK, (*call).extend)},
		{"POST " + callbackPath + "/claim", "claimCallback", "Reserve a client tool's call for one process, or renew or release that", claimants, nil, posted(http.StatusOK, (*call).claim)},
		{"POST " + callbackPath + "/sign-in", "beginServerSignIn", "Begin to sign in to an MCP server, in the browser that calls this", signatories, nil, posted(http.StatusOK, (*call).beginServerSignIn)},
		{"DELETE /v1/sign-ins", "signOutOfServers", "Forget an owner's tokens for MCP servers", users, []parameter{tokenOwnerParameter}, plain((*call).signOutOfServers)},
		{"POST " + callbackPath + "/reassign", "reassignCallback", "Hand an approval or a doubt to other people", dispatchers, keyed, posted(http.StatusOK, (*call).reassign)},

		{"GET /v1/schedules", "listSchedules", "List schedules, with their next firings and last outcomes", users, append(paged, agentParameter, ownerParameter), plain((*call).listSchedules)},
		{"POST /v1/schedules", "putSchedule", "Make a schedule, or change the one with its name", users, nil, posted(http.StatusOK, (*call).putSchedule)},
		{"GET " + schedulePath, "getSchedule", "Read a schedule", schedulers, nil, plain((*call).getSchedule)},
		{"POST " + schedulePath + "/pause", "pauseSchedule", "Stop a schedule's firings", schedulers, nil, posted(http.StatusOK, (*call).pauseSchedule)},
		{"POST " + schedulePath + "/resume", "resumeSchedule", "Let a schedule fire again", schedulers, nil, plain((*call).resumeSchedule)},
		{"POST " + schedulePath + "/fire", "fireSchedule", "Have a schedule fire now", schedulers, nil, plain((*call).fireSchedule)},
		{"DELETE " + schedulePath, "deleteSchedule", "Delete a schedule", schedulers, nil, plain((*call).deleteSchedule)},

		{"GET " + memoryPath, "listMemory", "Page through the files that an agent remembers", remembered, append(paged, memoryOwnerParameter), plain((*call).listMemory)},
		{"DELETE " + memoryPath, "eraseMemory", "Erase all of a memory for good", remembered, []parameter{memoryOwnerParameter}, plain((*call).eraseMemory)},
		{"GET " + memoryPath + "/file", "listVersions", "Page through a file's versions, newest first", remembered, append(paged, memoryOwnerParameter, pathParameter), plain((*call).listVersions)},
		{"POST " + memoryPath + "/file", "writeFile", "Make or replace a file", scribes, []parameter{keyHeader, memoryOwnerParameter}, posted(http.StatusOK, (*call).writeMemory)},
		{"DELETE " + memoryPath + "/file", "eraseFile", "Erase a file and all its versions for good", remembered, []parameter{memoryOwnerParameter, pathParameter}, plain((*call).eraseFile)},

		{"GET /v1/usage", "getUsage", "Sum up tokens and cost; a user gets those of their own sessions", users, usageParameters, plain((*call).usage)},
		{"GET /v1/usage.csv", "exportUsage", "The same sums, as CSV", users, usageParameters, raw((*call).usageSheet, csv)},
		{"GET /v1/effects", "listEffects", "Page through the calls of tools that are not read-only, newest first", operators, append(paged, effectParameters...), plain((*call).effects)},
		{"GET /v1/effects.csv", "exportEffects", "All those calls, as CSV", operators, effectParameters, raw((*call).effectsSheet, csv)},
		{"POST /v1/agui/{agent}", "runAGUI", "Run an agent for an AG-UI front end", guests, nil,
			endpoint{reflect.TypeFor[agui.Input](), []openapi.Reply{openapi.ReplyOf[agui.Event](http.StatusOK, streamType)}, (*call).runAGUI}},
		{"POST /v1/chat/{agent}", "postChat", "Run an agent for the AI SDK's useChat", guests, nil, endpoint{reflect.TypeFor[chatRequest](), []openapi.Reply{chunks}, (*call).postChat}},
		{"GET " + chatPath + "/stream", "resumeChat", "Stream a chat's latest reply from its start", guests, nil, raw((*call).resumeChat, chunks, openapi.Reply{Status: http.StatusNoContent})},
		{"GET " + chatPath + "/messages", "listChatMessages", "Read a chat's latest messages, as useChat takes them", guests, nil, plain((*call).chatMessages)},
		{"POST " + chatPath + "/stop", "stopChat", "Stop a chat's turn, if one is active", guests, nil, plain((*call).stopChat)},
		{"POST /v1/a2a/{agent}", "callA2A", "Call an agent in A2A 1.0", guests, nil, rpc((*call).serveA2A)},
		{"POST /v1/a2a/{agent}/{$}", "callA2AWithSlash", "The same, for clients that add a slash", guests, nil, rpc((*call).serveA2A)},
		{"GET /v1/a2a/{agent}/.well-known/agent-card.json", "getAgentCard", "Read an agent's A2A card", enquirers, nil, raw((*call).agentCard, openapi.Reply{Status: http.StatusOK, Media: jsonType}, openapi.Reply{Status: http.StatusNotModified})},
		{"POST " + mcpPath, "callMCP", "Call an agent as an MCP server", guests, nil, rpc((*call).serveMCP)},
		{"GET " + resourcesAddress + mcpPath, "getProtectedResource", "Say where an MCP client gets a token", enquirers, nil, plain((*call).describeResource)},
		{"GET /v1/me", "getCaller", "Say who the caller is", signedIn, nil, plain((*call).me)},

		{"GET /auth/methods", "getSignInMethods", "Say how the console can sign in", anyone, nil, plain((*call).signInMethods)},
		{"POST /auth/sign-in", "signIn", "Keep the bearer token in the console's cookie", signedIn, nil, plain((*call).signIn)},
		{"POST /auth/sign-out", "signOut", "Clear the console's cookie", anyone, nil, plain((*call).signOut)},
		{"GET /auth/oidc", "beginSignIn", "Send a browser to the OIDC issuer", anyone, nil, raw((*call).beginOIDC, redirect)},
		{"GET /auth/callback", "finishSignIn", "Take a browser back from the OIDC issuer", visitors, nil, raw((*call).finishOIDC, redirect)},
		{"GET " + serverReturnPath, "finishServerSignIn", "Take a browser back from an MCP server's sign-in", visitors, nil, raw((*call).finishServerSignIn, redirect)},
		{"GET " + healthPath, "getHealth", "Say that this replica is up", anyone, nil, plain((*call).health)},
		{"GET " + readyPath, "getReadiness", "Say whether this replica reaches Temporal and the archive", anyone, nil, plain((*call).ready)},
		{"GET /openapi.json", "getOpenAPI", "This document", anyone, nil, raw((*call).sendOpenAPI, openapi.Reply{Status: http.StatusOK, Media: jsonType})},
		{"GET /{$}", "getConsole", "The console", anyone, nil, raw((*call).console, openapi.Reply{Status: http.StatusOK, Media: "text/html"})},
		{"GET /console/{file}", "getConsoleFile", "One of the console's files", anyone, nil, raw((*call).console, openapi.Reply{Status: http.StatusOK, Media: "*/*"})},
	}
}

// raw is for a handler that writes its own response.
func raw(serve func(*call) error, replies ...openapi.Reply) endpoint {
	return endpoint{replies: replies, serve: serve}
}

// An rpcMessage stands for any of JSON-RPC 2.0.
type rpcMessage struct{}

// rpc is for a handler of JSON-RPC, whose errors are its protocol's once the gateway has let a request through.
func rpc(serve func(*call) error) endpoint {
	return endpoint{reflect.TypeFor[rpcMessage](), []openapi.Reply{
		openapi.ReplyOf[rpcMessage](http.StatusOK, jsonType), openapi.ReplyOf[rpcMessage](http.StatusOK, streamType), {Status: http.StatusAccepted},
	}, serve}
}

// plain is for a handler that reads no body.
func plain[Out any](handle func(*call) (Out, error)) endpoint { return replying(http.StatusOK, handle) }

// posted is for a handler that reads a JSON body.
func posted[In, Out any](status int, handle func(*call, In) (Out, error)) endpoint {
	e := replying(status, func(c *call) (out Out, _ error) {
		var in In
		if err := c.decode(&in, true); err != nil {
			return out, err
		}
		return handle(c, in)
	})
	e.body = reflect.TypeFor[In]()
	return e
}

func replying[Out any](status int, handle func(*call) (Out, error)) endpoint {
	reply := openapi.ReplyOf[Out](status, jsonType)
	if reply.Type == reflect.TypeFor[nothing]() {
		reply = openapi.Reply{Status: http.StatusNoContent}
	}
	return raw(func(c *call) error {
		out, err := handle(c)
		if err != nil {
			return err
		}
		return c.reply(reply.Status, out)
	}, reply)
}
