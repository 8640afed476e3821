package gateway_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

const (
	slackChannel = "C0FINANCE"
	botToken     = "xoxb-test"
	appToken     = "xapp-test"
)

// A workspace is a scripted Slack with one channel. It speaks the Web API and Socket Mode.
type workspace struct {
	*fixture
	server *httptest.Server

	guard    sync.Mutex
	messages []slack.Msg
	whispers []string
	socket   *websocket.Conn
	presses  int
}

func newWorkspace(f *fixture) *workspace {
	w := &workspace{fixture: f}
	w.server = httptest.NewServer(w)
	f.Cleanup(w.server.Close)
	return w
}

func (w *workspace) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	w.guard.Lock()
	defer w.guard.Unlock()
	if r.URL.Path == "/link" {
		var err error
		w.socket, err = (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(out, r, nil)
		assert.NoError(w, err)
		assert.NoError(w, w.socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"hello","num_connections":1}`)))
		return
	}
	message := slack.Msg{Text: r.FormValue("text"), Timestamp: cmp.Or(r.FormValue("ts"), fmt.Sprintf("%d.%06d", time.Now().Unix(), len(w.messages))), ThreadTimestamp: r.FormValue("thread_ts")}
	assert.NoError(w, json.Unmarshal([]byte(cmp.Or(r.FormValue("blocks"), "[]")), &message.Blocks))
	assert.NoError(w, json.Unmarshal([]byte(cmp.Or(r.FormValue("metadata"), "{}")), &message.Metadata))
	reply := object("ok", true, "channel", slackChannel, "ts", message.Timestamp)
	switch token := cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")); {
	case r.URL.Path == "/apps.connections.open" && token == appToken:
		reply = object("ok", true, "url", "ws://"+r.Host+"/link")
	case token != botToken:
		reply = object("ok", false, "error", "invalid_auth")
	case r.FormValue("channel") != slackChannel:
		reply = object("ok", false, "error", "channel_not_found")
	case r.URL.Path == "/chat.postMessage":
		w.messages = append(w.messages, message)
	case r.URL.Path == "/chat.update":
		w.messages[slices.IndexFunc(w.messages, func(m slack.Msg) bool { return m.Timestamp == message.Timestamp })] = message
	case r.URL.Path == "/chat.postEphemeral":
		w.whispers = append(w.whispers, encode(message.Blocks))
	case r.URL.Path == "/conversations.history":
		reply = object("ok", true, "messages", w.messages)
	default:
		reply = object("ok", false, "error", "unknown_method")
	}
	out.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(out, reply)
}

// shows waits for a message with all those words.
func (w *workspace) shows(words ...string) (found slack.Msg) {
	w.Helper()
	w.eventually(fmt.Sprintf("Slack shows %q", words), func() bool {
		w.guard.Lock()
		defer w.guard.Unlock()
		return slices.ContainsFunc(w.messages, func(m slack.Msg) bool {
			found = m
			return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(encode(m), word) })
		})
	})
	return found
}

func buttonsOf(message slack.Msg) map[string]string {
	values := map[string]string{}
	for _, block := range rig.Only[*slack.ActionBlock](message.Blocks.BlockSet) {
		for _, button := range rig.Only[*slack.ButtonBlockElement](block.Elements.ElementSet) {
			values[button.ActionID] = button.Value
		}
	}
	return values
}

// press returns what its user alone is then told.
func (w *workspace) press(user, button, value string) (told string) {
	w.Helper()
	var socket *websocket.Conn
	w.eventually("the gateway connects", func() bool {
		w.guard.Lock()
		defer w.guard.Unlock()
		socket = w.socket
		return socket != nil
	})
	w.presses++
	id := strconv.Itoa(w.presses)
	require.NoError(w, socket.WriteMessage(websocket.TextMessage, fmt.Appendf(nil,
		`{"type":"interactive","envelope_id":%q,"payload":{"type":"block_actions","user":{"id":%q},"channel":{"id":%q},"actions":[{"type":"button","block_id":"b","action_id":%q,"value":%q,"action_ts":%[1]q}]}}`,
		id, user, slackChannel, button, value)))
	_, ack, err := socket.ReadMessage()
	require.NoError(w, err)
	require.JSONEq(w, object("envelope_id", id), string(ack))
	w.eventually("the user is told", func() bool {
		w.guard.Lock()
		defer w.guard.Unlock()
		if len(w.whispers) == w.presses {
			told = w.whispers[w.presses-1]
		}
		return told != ""
	})
	return told
}
