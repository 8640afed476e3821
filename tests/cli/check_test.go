package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// shopFile writes an agent file with some rules, for an MCP server whose tool refund takes amount_cents.
func shopFile(t *testing.T, rules string) string {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	server.AddTool(&mcp.Tool{Name: "refund", InputSchema: json.RawMessage(`{"type":"object","properties":{"amount_cents":{"type":"integer"}}}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			t.Error("the tool was run")
			return &mcp.CallToolResult{}, nil
		})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(web.Close)
	path := filepath.Join(t.TempDir(), "refunds.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `name: refunds
model: chat/scripted
base_url: %s
mcp: {shop: {url: %q}}
subagents: [{name: reader, description: Reads., instructions: Read., permission_mode: deny}]
permissions:
  default: allow
  rules: %s`, model.URL(), web.URL, rules), 0o600))
	return path
}

func TestCheckExplainsWhichRuleDecidesACall(t *testing.T) {
	t.Parallel()
	file := shopFile(t, `
    - {tools: shop.refund, when: [{argument: amount_cents, max: 100}], decision: allow}
    - {tools: shop.refund, decision: ask, approvals: {approvers: [a, b], quorum: 2}}`)
	perdure(t, "check", file).exits(0).prints(file + ": agent refunds is valid\n")
	call := func(arguments string, more ...string) outcome {
		return perdure(t, append([]string{"check", file, "--call", "shop.refund", "--arguments", arguments}, more...)...)
	}
	call(`{"amount_cents":1e2}`).exits(0).prints("Decision:  allow\nWhy:       rule 1: its decision is allow\n")
	call(`{"amount_cents":5e3}`).exits(0).prints("Decision:  ask\nWhy:       rule 2: its decision is ask\nNeeds:     2 of a, b, and not the session's owner\n")
	call(`{"amount_cents":1}`, "--subagent", "reader").exits(0).prints("Decision:  deny\nWhy:       subagent reader, the permission mode is deny\n")
	require.Contains(t, call(`{}`, "--json").exits(0).out, `"decision":"ask"`)
	call(`{"amount_cents":"many"}`).exits(1).says("it must be a whole number, not text")
	perdure(t, "check", file, "--call", "shop.refnud").exits(1).says(`the nearest is "shop.refund"`)
	perdure(t, "check", file, "--arguments", "{}").exits(2).says("need --call")
}

func TestCheckHoldsRulesToAServersTools(t *testing.T) {
	t.Parallel()
	for rule, want := range map[string]string{
		`{tools: shop.refund, decision: allow, sensitive: [{argument: amount, min: 100}]}`:               `no argument "amount"; the nearest is "amount_cents"`,
		`{tools: shop.refund, decision: allow, denylist: [{argument: amount_cents, pattern: '\d{4,}'}]}`: "give min or max",
		`{tools: shop.refunds, decision: deny}`:                                                          `the nearest is "shop.refund"`,
	} {
		file := shopFile(t, "["+rule+"]")
		perdure(t, "check", file).exits(1).prints("").says(want)
		require.Contains(t, perdure(t, "check", file, "--offline").exits(0).out, "without its MCP servers")
	}
}
