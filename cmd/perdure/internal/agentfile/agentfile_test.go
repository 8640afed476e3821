package agentfile_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/cmd/perdure/internal/agentfile"
	"github.com/perdure-run/agents/models/chat"
)

const full = `name: helpdesk
description: Answers à la carte 🙂
model: chat/org/model:8b
base_url: http://localhost:11434/v1
api_key_env: HELPDESK_KEY
instructions: |
  You answer questions.
  Be brief.
reasoning_effort: high
temperature: 0
max_output_tokens: 4096
max_iterations: 12
context_turns: 30
permission_mode: auto
permissions:
  default: ask
  client_tools: [shop.get_order, shop.refund]
  rules:
    - tools: ["shop.get_*"]
      decision: allow
    - tools: shop.refund
      when: [{argument: amount, min: 0.10, max: 1_000}]
      denylist: [{argument: order.id, pattern: 007}]
      sensitive: [{argument: note, pattern: '.+'}]
      allowlist: [{argument: amount, pattern: '\d{1,2}'}]
approvals: {timeout: 7d}
idle_limit: 1h30m
lifetime_limit: 1d12h
outage_limit: 2h
`

const fullJSON = `{
	"name":"helpdesk", "description": "Answers \u00e0 la carte \ud83d\ude42",
	"model": "chat\/org\/model:8b", "base_url": "http://localhost:11434/v1", "api_key_env": "HELPDESK_KEY",
	"instructions": "You answer questions.\nBe brief.\n", "reasoning_effort": "high", "temperature": 0.0,
	"max_output_tokens": 4096, "max_iterations":12, "context_turns": 30, "permission_mode": "auto",
	"permissions": {
		"default": "ask", "client_tools": ["shop.get_order", "shop.refund"],
		"rules": [
			{"tools": ["shop.get_*"], "decision": "allow", "denylist": null},
			{"tools": ["shop.refund"], "when": [{"argument": "amount", "min": "0.10", "max": 1000}], "denylist": [{"argument": "order.id", "pattern": "007"}],
			 "sensitive": [{"argument": "note", "pattern": ".+"}], "allowlist": [{"argument": "amount", "pattern": "\\d{1,2}"}]}
		]
	},
	"approvals": {"timeout": "168h"}, "idle_limit": "90m", "lifetime_limit": "36h", "outage_limit": "120m"
}`

// local is the least that a file needs, in two lines.
const local = "model: chat/m\nbase_url: http://localhost:11434/v1\n"

func load(t *testing.T, content string) (*agents.Agent, error) {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return agentfile.Load(path)
}

// Rules: G15.
func TestEverySpellingGivesTheSameAgent(t *testing.T) {
	t.Setenv("HELPDESK_KEY", "value")
	want := &agents.Agent{
		Name: "helpdesk", Description: "Answers à la carte 🙂", Instructions: "You answer questions.\nBe brief.\n",
		Model:           chat.New("org/model:8b", &chat.Options{BaseURL: "http://localhost:11434/v1", APIKeyEnv: "HELPDESK_KEY"}),
		ReasoningEffort: "high", Temperature: new(0.0), MaxOutputTokens: 4096, MaxIterations: 12, ContextTurns: 30, OutageLimit: 2 * time.Hour,
		PermissionMode: agents.PermissionAuto,
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAsk, ClientTools: []string{"shop.get_order", "shop.refund"}, Rules: []agents.PermissionRule{
			{Tools: []string{"shop.get_*"}, Decision: agents.DecisionAllow},
			{
				Tools:     []string{"shop.refund"},
				When:      []agents.ArgumentPattern{{Argument: "amount", Min: "0.10", Max: "1000"}},
				Denylist:  []agents.ArgumentPattern{{Argument: "order.id", Pattern: "007"}},
				Sensitive: []agents.ArgumentPattern{{Argument: "note", Pattern: ".+"}},
				Allowlist: []agents.ArgumentPattern{{Argument: "amount", Pattern: `\d{1,2}`}},
			},
		}},
		Approvals: agents.ApprovalTerms{Timeout: 7 * 24 * time.Hour}, IdleLimit: 90 * time.Minute, LifetimeLimit: 36 * time.Hour,
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(full)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"plain":    full,
		"CRLF":     strings.ReplaceAll(full, "\n", "\r\n"),
		"BOM":      "\uFEFF" + full,
		"UTF-16":   utf16,
		"comments": "# An agent.\n\n---\n" + strings.NewReplacer("12\n", "12 # enough\n\n\n", "rules:\n", "rules:\n    # first\n").Replace(full) + "\n# The end.",
		"capitals": strings.NewReplacer("ask", "Ask", "auto", "AUTO", "high", "High", "chat/", "Chat/").Replace(full),
		"quotes":   strings.NewReplacer("4096", `"4096"`, "7d", `'7 d'`).Replace(full),
		"JSON":     fullJSON,
	} {
		agent, err := load(t, content)
		if assert.NoError(t, err, name) {
			assert.Equal(t, want, agent, name)
		}
	}
}

func TestAnyInstructionsSurviveJSON(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.String().Draw(rt, "instructions")
		content, err := json.Marshal(map[string]string{"model": "chat/m", "base_url": "http://localhost:1/v1", "instructions": text})
		require.NoError(rt, err)
		agent, err := load(t, string(content))
		require.NoError(rt, err)
		require.Equal(rt, text, agent.Instructions)
	})
}

func TestLoadedModelsReachTheirServer(t *testing.T) {
	t.Setenv("MISTRAL_API_KEY", "placeholder")
	server := agentstest.NewServer(agentstest.Sequence(agentstest.Say("hello")))
	defer server.Close()
	for i, c := range []struct{ provider, name string }{{"chat", "qwen"}, {"mistral", "mistral-small-latest"}} {
		agent, err := load(t, fmt.Sprintf("model: %s/%s\nbase_url: %s/\n", c.provider, c.name, server.URL()))
		require.NoError(t, err)
		req := &agents.ModelRequest{Messages: []agents.ModelMessage{{Role: agents.RoleUser, Content: agents.Text("hi").Content}}}
		_, err = agent.Model.Complete(t.Context(), req, nil)
		require.NoError(t, err)
		assert.Equal(t, c.name, server.Requests()[i].Model)
	}
}

func TestMistakesNameTheirLineAndRemedy(t *testing.T) {
	t.Setenv("MISTRAL_API_KEY", "")
	t.Setenv("OTHER_KEY", "")
	const shop = local + "mcp: {shop: {url: 'http://localhost:1'}}\npermissions: {default: ask, rules: ["
	for content, want := range map[string]string{
		local + "instrutions: hi":                  `:3: unknown key "instrutions"; the nearest valid key is "instructions"`,
		"# a\r\n\r\nmodle: chat/m\r\n":             `:3: unknown key "modle"; the nearest valid key is "model"`,
		local + "max_tokens: 5":                    `the nearest valid key is "max_output_tokens"`,
		local + "approval_timeout: 5s":             `write "approvals: {timeout: 7d}"`,
		local + "Name: a":                          `the nearest valid key is "name"`,
		local + "permissions:\n  defualt: deny":    `:4: unknown key "defualt"; the nearest valid key is "default"`,
		local + "permissions:\n":                   `:3: permissions must be made of`,
		local + "permission_mode:\n":               ":3: permission_mode must be one of",
		local + "permissions: {rules: []}":         ":3: permissions needs the key default",
		local + "permission_mode: never":           ":3: permission_mode must be one of auto, ask, deny",
		local + "temperature: 2.5":                 ":3: temperature must be a number from 0 to 2",
		local + "temperature: 0,7":                 ":3: temperature must be",
		local + "max_iterations: -1":               ":3: max_iterations must be a whole number",
		local + "idle_limit: 30":                   ":3: idle_limit must be a duration with a unit",
		local + "name: [a]":                        ":3: name must be a single value",
		local + "model: chat/n":                    ":3: model is already set on line 1",
		local + "api_key_env: OTHER_KEY":           ":3: the environment variable OTHER_KEY is not set",
		local + "name: 'open":                      ":3: this is not valid YAML",
		"\uFEFF" + local + "name: caf\xe9":         "not UTF-8",
		local + "---\n" + local:                    ":4: a second document",
		local + "name: caf\xe9":                    "not UTF-8",
		local + "name: two words":                  `agent "two words"`,
		"name: a\nmodel: mistral/m":                ":2: the environment variable MISTRAL_API_KEY is not set",
		"model: mistral":                           ":1: model must be PROVIDER/NAME",
		"model: chat/m":                            "needs the key base_url",
		"model: chat/m\nbase_url: localhost:11434": ":2: base_url must start with http",
		"name: a":     "needs the key model",
		"- a":         ":1: the file must be made of",
		"# nothing\n": "the file is empty",
		"":            "the file is empty",

		shop + "{tools: [refund], decision: deny}]}":                                                      `the nearest is "shop.refund"`,
		shop + "{tools: [shops.refund], decision: deny}]}":                                                `the nearest is "shop.refund"`,
		shop + "{tools: [client.refund], decision: deny}]}":                                               `the nearest is "shop.refund"`,
		shop + "{tools: shop.refund, decision: allow, allowlist: []}]}":                                   ":4: allowlist is empty",
		shop + "{tools: shop.refund, decision: allow, when: }]}":                                          ":4: when is empty",
		shop + "{tools: shop.refund, allowlist: [{argument: euros, max: '1,000'}]}]}":                     ":4: max must be a number with no unit",
		shop + "{tools: shop.refund, allowlist: [{argument: euros, max: }]}]}":                            ":4: max must be a number with no unit",
		shop + "{tools: shop.refund, decision: allow, denylist: [{argument: euros, pattern: '> 100'}]}]}": "give min or max",
		local + "approvals: {approvers: [a, b], quorum: 2}":                                               ":3: approvals has terms, but nothing asks",
		local + "approvals: {timeout: 7d}":                                                                ":3: approvals has terms, but nothing asks",
	} {
		_, err := load(t, content)
		if assert.ErrorContains(t, err, want, "%q", content) {
			assert.Contains(t, err.Error(), "agent.yaml:")
			assert.NotContains(t, err.Error(), "\n", "one mistake gives one message")
		}
	}
}

func TestAllMistakesAreReportedAtOnce(t *testing.T) {
	_, err := load(t, local+"nmae: a\ntemperature: hot\n")
	assert.ErrorContains(t, err, `:3: unknown key "nmae"; the nearest valid key is "name"`)
	assert.ErrorContains(t, err, ":4: temperature")
}

func TestSecretsAreRefusedAndNeverRepeated(t *testing.T) {
	const secret = "q7Zr2LmX9pTa4VbN8sKd1HcJ6wYe3UfG"
	for content, want := range map[string]string{
		local + "api_key: " + secret:                             ":3: api_key is refused",
		local + "apiKey: " + secret:                              ":3: apiKey is refused",
		local + "api_key_env: " + secret:                         "never the key itself",
		local + "api_key_env: sk-" + secret:                      "never the key itself",
		local + "api_key:" + secret:                              "not valid YAML",
		local + `api_key: "` + secret:                            "not valid YAML",
		local + "api_key: " + secret + "\n  bad: [":              "not valid YAML",
		local + "api_key: |" + secret + "\n":                     "not valid YAML",
		local + secret + ": x":                                   ":3: unknown key",
		"model: chat/m\nbase_url: http://u:" + secret + "@h/v1":  ":2: base_url holds credentials",
		"model: chat/m\nbase_url: http://h/v1?api-key=" + secret: ":2: base_url holds credentials",
	} {
		_, err := load(t, content)
		if assert.ErrorContains(t, err, want, "%q", content) {
			assert.NotContains(t, err.Error(), secret[:8])
		}
	}
}

func TestLimits(t *testing.T) {
	prefix := local + "instructions: "
	atLimit := prefix + strings.Repeat("a", 1<<20-len(prefix))
	agent, err := load(t, atLimit)
	require.NoError(t, err)
	assert.Len(t, agent.Instructions, 1<<20-len(prefix))

	for _, c := range []struct{ content, want string }{
		{atLimit + "a", "limit of 1 MiB"},
		{strings.Repeat("[", 100_000), "limit of 200 levels"},
		{strings.Repeat("- ", 100_000), "limit of 200 levels"},
		{strings.Repeat("a: b\n", 100_000), "limit of 10000 keys"},
		{strings.Repeat("-\n", 100_000), "limit of 10000 keys"},
		{"{" + strings.Repeat("a,", 100_000) + "}", "limit of 10000 keys"},
	} {
		_, err := load(t, c.content)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestMissingFile(t *testing.T) {
	_, err := agentfile.Load(filepath.Join(t.TempDir(), "absent.yaml"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}
