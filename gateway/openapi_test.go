package gateway

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/gateway/internal/agui"
	"github.com/perdure-run/agents/gateway/internal/openapi"
	"github.com/perdure-run/agents/gateway/internal/usechat"
)

var update = flag.Bool("update", false, "write openapi.json anew")

func TestTheOpenAPIDocumentIsCurrent(t *testing.T) {
	d := openapi.New("Perdure", "1", "Sessions of durable agents: their turns, events and callbacks. "+
		"A later release may add fields, values of enums, and variants with a new `type`.", reflect.TypeFor[problem]())
	for _, folder := range []string{".", "..", "../starter"} {
		files, err := filepath.Glob(folder + "/*.go")
		require.NoError(t, err)
		for _, file := range files {
			if !strings.HasSuffix(file, "_test.go") {
				require.NoError(t, d.ReadSource(file))
			}
		}
	}
	openapi.Foreign[agui.Input](d, "A RunAgentInput of AG-UI "+agui.Version+".")
	openapi.Foreign[agui.Event](d, "An event of AG-UI "+agui.Version+".")
	openapi.Foreign[chatRequest](d, "What the AI SDK's useChat posts.")
	openapi.Foreign[usechat.Chunk](d, "A chunk of the AI SDK's UI message stream.")
	openapi.Foreign[usechat.Message](d, "A UIMessage of the AI SDK.")
	openapi.Foreign[rpcMessage](d, "A message of JSON-RPC 2.0.")
	for _, r := range routes() {
		method, path, _ := strings.Cut(strings.TrimSuffix(r.pattern, "{$}"), " ")
		d.Add(method, path, openapi.Operation{
			ID: r.id, Summary: r.summary, Description: "For " + r.access.who + ".", Public: r.access.public,
			Parameters: r.takes, Body: r.body, Replies: r.replies,
		})
	}
	want, err := d.JSON()
	require.NoError(t, err)
	if *update {
		require.NoError(t, os.WriteFile("openapi.json", append(want, '\n'), 0o644))
		return
	}
	require.JSONEq(t, string(want), string(openAPI), "run: go generate ./gateway")
}
