package agentfile_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestEachPrefixSpeaksItsProvidersProtocol(t *testing.T) {
	received := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- r
		w.WriteHeader(http.StatusTeapot)
	}))
	defer server.Close()
	for _, c := range []struct{ prefix, path, header string }{
		{"anthropic", "/v1/messages", "X-Api-Key"},
		{"OpenAI", "/v1/responses", "Authorization"},
		{"gemini", "/v1/models/m:streamGenerateContent", "X-Goog-Api-Key"},
	} {
		variable := strings.ToUpper(c.prefix) + "_API_KEY"
		file := fmt.Sprintf("model: %s/m\nbase_url: %s", c.prefix, server.URL)
		t.Setenv(variable, "")
		_, err := load(t, file+"/v1")
		assert.ErrorContains(t, err, ":1: the environment variable "+variable+" is not set")

		t.Setenv(variable, "key-of-"+c.prefix)
		_, err = load(t, file+c.path)
		assert.ErrorContains(t, err, ":2: base_url must end before "+strings.TrimPrefix(c.path, "/v1"))

		agent, err := load(t, file+"/v1")
		require.NoError(t, err)
		req := &agents.ModelRequest{Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("hi").Content}}}
		_, err = agent.Model.Complete(t.Context(), req, nil)
		require.ErrorContains(t, err, "418")
		sent := <-received
		assert.Equal(t, c.path, sent.URL.Path)
		assert.Contains(t, sent.Header.Get(c.header), "key-of-"+c.prefix)
	}
}
