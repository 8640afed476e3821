package agentfile_test

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/cmd/perdure/internal/agentfile"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/models/anthropic"
	"github.com/perdure-run/agents/models/chat"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	m.Run()
}

const (
	day           = 24 * time.Hour
	signingSecret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

const team = local + `fallbacks:
  - anthropic/big
  - {model: chat/small, base_url: "http://localhost:1/v1"}
auto_compact_threshold: 50000
turn_budget: 1000
session_budget: 9000
mcp:
  shop:
    url: http://localhost:9000/mcp
    auth_env: SHOP_TOKEN
    auth_header: X-Shop-Key
    headers: {x-region: eu}
    disabled_tools: delete_*
    startup_timeout: 5s
    call_timeout: 1m
    trust_hints: true
    tools:
      pay: {business_key: [invoice], reconcile: payments/find, retry_for: 1h, idempotent: false}
      payments/find: {read_only: true, private: true}
  files:
    command: [mcp-files, ./docs, 007]
    env:
      LOG_LEVEL: debug
      HTTPS_PROXY:
    secret_env: [FILES_TOKEN]
output_schema:
  type: object
  properties:
    verdict: {enum: [pay, "true", no]}
    amount: {type: [number, null], maximum: 1e6}
  additionalProperties: false
approvals:
  timeout: 7d
  reminders: [1d, 6d]
  escalations:
    - {after: 3d, to: director}
  approvers: [treasurer, controller]
  quorum: 2
permissions:
  default: ask
  rules:
    - {tools: shop.refund, decision: ask, approvals: {timeout: 1h, owner_may_answer: true, editable: []}}
subagent_policy: {max_depth: 1, max_running: 3}
subagents:
  - name: reader
    description: Reads.
    instructions: Read.
    permission_mode: deny
    turn_budget: 100
  - name: thinker
    description: Thinks.
    instructions: Think.
    model: anthropic/big
    auto_compact_threshold: off
    mcp: {}
    fallbacks: []
    subagents: []
    output_validation: false
`

func TestEverySpellingGivesTheSameTeam(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "value")
	dir := t.TempDir()
	big := anthropic.New("big", &anthropic.Options{APIKeyEnv: "ANTHROPIC_API_KEY"})
	want := &agents.Agent{
		Model:                chat.New("m", &chat.Options{BaseURL: "http://localhost:11434/v1"}),
		Fallbacks:            []agents.Model{big, chat.New("small", &chat.Options{BaseURL: "http://localhost:1/v1"})},
		AutoCompactThreshold: 50000, TurnBudget: 1000, SessionBudget: 9000,
		ToolSources: []agents.ToolSource{
			mcptools.HTTP("shop", "http://localhost:9000/mcp", &mcptools.Options{
				AuthEnv: "SHOP_TOKEN", AuthHeader: "X-Shop-Key", Header: http.Header{"X-Region": {"eu"}},
				DisabledTools: []string{"delete_*"}, StartupTimeout: 5 * time.Second, CallTimeout: time.Minute, TrustHints: true,
				Tools: map[string]mcptools.ToolOptions{
					"pay":           {BusinessKey: []string{"invoice"}, Reconcile: "payments/find", RetryFor: time.Hour, Idempotent: new(false)},
					"payments/find": {ReadOnly: new(true), Private: true},
				},
			}),
			mcptools.Command("files", []string{"mcp-files", "./docs", "007"}, &mcptools.Options{
				Dir: dir, Env: []string{"LOG_LEVEL=debug", "HTTPS_PROXY"}, SecretEnv: []string{"FILES_TOKEN"},
			}),
		},
		OutputType: &agents.OutputType{Schema: json.RawMessage(
			`{"type":"object","properties":{"verdict":{"enum":["pay","true","no"]},"amount":{"type":["number","null"],"maximum":1e6}},"additionalProperties":false}`)},
		Approvals: agents.ApprovalTerms{
			Timeout: 7 * day, Reminders: []time.Duration{day, 6 * day}, Escalations: []agents.Escalation{{After: 3 * day, To: []string{"director"}}},
			Approvers: []string{"treasurer", "controller"}, Quorum: 2,
		},
		Permissions: &agents.PermissionPolicy{Default: agents.DecisionAsk, Rules: []agents.PermissionRule{
			{Tools: []string{"shop.refund"}, Decision: agents.DecisionAsk, Approvals: &agents.ApprovalTerms{Timeout: time.Hour, OwnerMayAnswer: true, Editable: []string{}}},
		}},
		SubagentPolicy: agents.SubagentPolicy{MaxDepth: 1, MaxRunning: 3},
		Subagents: []*agents.Agent{
			{Name: "reader", Description: "Reads.", Instructions: "Read.", PermissionMode: agents.PermissionDeny, TurnBudget: 100},
			{
				Name: "thinker", Description: "Thinks.", Instructions: "Think.", Model: big, AutoCompactThreshold: -1,
				ToolSources: []agents.ToolSource{}, Fallbacks: []agents.Model{}, Subagents: []*agents.Agent{}, Hooks: []agents.Hook{},
			},
		},
	}
	for name, content := range map[string]string{
		"plain":         team,
		"CRLF and BOM":  "\uFEFF" + strings.ReplaceAll(team, "\n", "\r\n"),
		"comments":      strings.ReplaceAll(team, "\n", " # why\n\n"),
		"other wording": strings.NewReplacer("off", "Off", "false", "False", "hints: true", "hints: Yes", "mcp: {}", "mcp: []", "7d", "168H").Replace(team),
	} {
		path := filepath.Join(dir, "team.yaml")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		agent, err := agentfile.Load(path)
		if assert.NoError(t, err, name) {
			assert.Equal(t, want, agent, name)
		}
	}
}

func TestAnyJSONSurvivesInAnOutputSchema(t *testing.T) {
	scalars := rapid.OneOf(rapid.String().AsAny(), rapid.Float64().AsAny(), rapid.Int().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil))
	rapid.Check(t, func(rt *rapid.T) {
		schema, err := json.Marshal(map[string]any{"const": rapid.MapOf(rapid.String(), rapid.SliceOf(scalars)).Draw(rt, "value")})
		require.NoError(rt, err)
		agent, err := load(t, local+"output_schema: "+string(schema))
		require.NoError(rt, err)
		require.JSONEq(rt, string(schema), string(agent.OutputType.Schema))
	})
}

func TestOutputValidationCorrectsAndThenRejects(t *testing.T) {
	agent, err := load(t, local+"output_schema: {type: object}\noutput_validation: {corrections: 1, reject: true}")
	require.NoError(t, err)
	reply := &agents.HookedReply{OutputError: "no object"}
	var verdicts []*agents.Verdict
	for range 2 {
		verdict, err := agent.Hooks[0].PostModelCall(t.Context(), reply)
		require.NoError(t, err)
		verdicts = append(verdicts, verdict)
	}
	assert.NotEqual(t, verdicts[0], verdicts[1])
	assert.Equal(t, agents.Reject("The answer does not fit the output type: no object"), verdicts[1])
}

func TestNotifiersReachTheURLsThatTheFileNames(t *testing.T) {
	received := make(chan *http.Request, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r }))
	defer server.Close()
	t.Setenv("HOOK_SECRET", signingSecret)
	t.Setenv("SLACK_URL", server.URL+"/slack")
	agent, err := load(t, local+"notifiers:\n- webhook: {url: '"+server.URL+"/hook', secret_env: HOOK_SECRET}\n- slack: {url_env: SLACK_URL}")
	require.NoError(t, err)
	for i, path := range []string{"/hook", "/slack"} {
		require.NoError(t, agent.Notifiers[i].Notify(t.Context(), agents.Notification{ID: "n"}))
		sent := <-received
		assert.Equal(t, path, sent.URL.Path)
		assert.Equal(t, path == "/hook", sent.Header.Get("Webhook-Signature") != "")
	}
}

func TestMistakesInFeaturesNameTheirLineAndRemedy(t *testing.T) {
	t.Setenv("OTHER_KEY", "")
	t.Setenv("SHORT", "whsec_AAAA")
	t.Setenv("OPENAI_API_KEY", "")
	const shop, sub = "mcp:\n  shop:\n    url: http://localhost:1\n", "subagents:\n- {name: a, description: b, instructions: c"
	for _, c := range []struct{ content, want string }{
		{"mcp:\n  shop: {url: x}", ":4: url must start with http"},
		{"mcp:\n  shop: {}", ":4: an MCP server needs either url or command"},
		{"mcp:\n  my-shop: {command: [a]}", ":4: a server's name"},
		{"mcp: [shop]", `:3: mcp must be made of "name: value" pairs`},
		{"mcp:\n  shop: {comand: [a]}", `:4: unknown key "comand"; the nearest valid key is "command"`},
		{"mcp:\n  shop: {command: npx -y files}", ":4: command must be a list"},
		{"mcp:\n  shop: {command: npx, args: [a]}", `:4: unknown key "args"; put them in command`},
		{"mcp:\n  shop: {command: a, dir: nowhere}", ":4: dir must be a folder"},
		{shop + "    timeout: 5s", `:6: unknown key "timeout"; the nearest valid key is "call_timeout"`},
		{shop + "    env: {A: b}", ":6: env is only for a server with a command"},
		{shop + "    trust_hints: maybe", ":6: trust_hints must be true or false"},
		{shop + "    ignore_hints: true", `:6: unknown key "ignore_hints"; a server's hints are now ignored by default, so remove it`},
		{shop + "    tools: [pay]", ":6: tools holds settings by a tool's name"},
		{shop + "    tools: {pay: {busines_key: a}}", `the nearest valid key is "business_key"`},
		{shop + "    tools: {pay: {business_key: []}}", ":6: business_key must name arguments"},
		{shop + "    tools: {pay: {retry_for: 0s}}", ":6: retry_for must be longer than zero"},
		{shop + "    tools: {pay: {retry_for: 5}}", ":6: retry_for must be a duration"},
		{shop + "    tools:\n      pay:\n        reconcile:", ":8: reconcile must name a tool"},
		{shop + "    tools:\n      pay:\n        idempotent:", ":8: idempotent must be true or false"},
		{shop + "    auth_header: X-Key", "needs the key auth_env"},
		{shop + "  shop: {command: a}", ":6: shop is already set on line 4"},
		{"fallbacks:\n- big", ":4: model must be PROVIDER/NAME"},
		{"fallbacks:\n- openai/big", ":4: the environment variable OPENAI_API_KEY is not set"},
		{"fallbacks:\n- chat/small", ":4: an item of fallbacks needs the key base_url"},
		{"output_schema: answer.json", ":3: output_schema must be a JSON Schema"},
		{"output_schema: {items: {type: str}}", `:3: output_schema: the type "str" is not one of`},
		{"output_schema: {required: a}", ":3: output_schema: its schema cannot have a JSON string as required"},
		{"output_schema:\n  minimum: .5", ":4: write this number as JSON does"},
		{"output_validation: {corrections: 0}", ":3: corrections must be at least 1"},
		{"turn_budget: 0", ":3: turn_budget must be at least 1"},
		{"session_budget: 10k", ":3: session_budget must be a whole number"},
		{"subagents:\n  reader: {}", ":3: subagents must be a list"},
		{"subagents:\n- {name: a, instructions: c}", ":4: a subagent needs the key description"},
		{sub + ", idle_limit: 1h}", ":4: idle_limit belongs at the top of the file"},
		{sub + ", base_url: 'http://localhost:1'}", ":4: base_url needs model beside it"},
		{sub + "}\n- {name: a, description: b, instructions: c}", ":5: the subagent on line 4 has the same name"},
		{"subagent_policy: {depth: 1}", `the nearest valid key is "max_depth"`},
		{"approvals:", ":3: approvals must be made of"},
		{"approvals:\n  approvers:", ":4: approvers names nobody"},
		{"approvals:\n  approvers: treasurer, controller", ":4: several names go in brackets"},
		{"approvals:\n  approvers:\n  - treasurer\n  - Treasurer", ":6: approvers names someone twice"},
		{"approvals:\n  approvers: [trésor, tre\u0301sor]", ":4: approvers names someone twice"},
		{"approvals:\n  approvers: treasurer\n  quorum: 2", ":5: a quorum of 2 needs that many approvers"},
		{"approvals:\n  reminders: [0s]", ":4: an item of reminders must be some time after"},
		{"approvals:\n  escalations: [{to: director}]", ":4: an item of escalations needs the key after"},
		{"notifiers:\n- slak: {}", `:4: unknown key "slak"; the nearest valid key is "slack"`},
		{"notifiers:\n- slack: {url_env: OTHER_KEY}", ":4: the environment variable OTHER_KEY is not set"},
		{"notifiers:\n- slack: {url_env: SHORT}", ":4: the URL of the Slack webhook must start with"},
		{"notifiers:\n- webhook: {secret_env: SHORT}", ":4: webhook needs either url or url_env"},
		{"notifiers:\n- webhook: {url: 'http://localhost:1', secret_env: SHORT}", ":4: the webhook's secret must be whsec_"},
	} {
		_, err := load(t, local+c.content)
		if assert.ErrorContains(t, err, c.want, "%q", c.content) {
			assert.NotContains(t, err.Error(), "\n", "one mistake gives one message")
		}
	}
}

// Rules: G11.
func TestSecretsOfServersAndNotifiersAreRefusedAndNeverRepeated(t *testing.T) {
	const secret = "q7Zr2LmX9pTa4VbN8sKd1HcJ6wYe3UfG"
	for content, want := range map[string]string{
		"mcp: {a: {url: 'http://h/?token=SECRET'}}":                            "name that in auth_env",
		"mcp: {a: {url: 'http://h', token: SECRET}}":                           "name that in auth_env or secret_env",
		"mcp: {a: {url: 'http://h', auth_env: Bearer SECRET}}":                 "never the key itself",
		"mcp: {a: {url: 'http://h', auth_header: Bearer SECRET}}":              "not the name of a header",
		"mcp: {a: {url: 'http://h', headers: {Authorization: SECRET}}}":        "name that in auth_env",
		"mcp: {a: {command: a, env: {GITHUB_TOKEN: SECRET}}}":                  "name that in secret_env",
		"mcp: {a: {command: a, env: {DB: 'postgres://u:SECRET@h/db'}}}":        "name that in secret_env",
		"mcp: {a: {command: a, secret_env: [TOKEN=SECRET]}}":                   "never the key itself",
		"mcp: {a: {command: [a, --api-key=SECRET]}}":                           "name that in secret_env",
		"notifiers: [{slack: {url: 'https://h/SECRET'}}]":                      "name that in url_env",
		"notifiers: [{slack: {url_env: 'https://h/SECRET'}}]":                  "never the key itself",
		"notifiers: [{slack: 'https://h/SECRET'}]":                             "with the keys url_env",
		"notifiers: [{webhook: {url: 'https://h', secret: whsec_SECRET}}]":     "secret_env",
		"notifiers: [{webhook: {url: 'https://h', secret_env: whsec_SECRET}}]": "never the key itself",
	} {
		_, err := load(t, local+strings.ReplaceAll(content, "SECRET", secret))
		if assert.ErrorContains(t, err, want, "%q", content) {
			assert.NotContains(t, err.Error(), secret[:8])
		}
	}
}

func TestTheExamplesLoad(t *testing.T) {
	t.Setenv("MISTRAL_API_KEY", "value")
	t.Setenv("SLACK_WEBHOOK_URL", "http://localhost:1")
	paths, err := filepath.Glob("../../../../examples/agents/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		_, err := agentfile.Load(path)
		assert.NoError(t, err)
	}
}
