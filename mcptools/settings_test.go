package mcptools_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

type settings = map[string]mcptools.ToolOptions

func newBank(t *testing.T) *mock {
	return newMock(t).on("tools/list", result(`{"tools":[
		{"name":"pay","inputSchema":{"properties":{"invoice":{},"amount":{},"note":{}}}},
		{"name":"payments/find","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"invoice":{"type":"integer"},"amount":{},"since":{}},"required":["invoice"]}},
		{"name":"unmarked","inputSchema":{"type":"object"}},
		{"name":"by_id","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"invoice":{},"id":{}},"required":["id"]}},
		{"name":"by_name","annotations":{"readOnlyHint":true},"inputSchema":{"properties":{"invoice_id":{}}}}]}`))
}

// Rules: G10.
func TestTheUsersWordOnAToolReplacesItsHints(t *testing.T) {
	m := newMock(t).on("tools/list", result(`{"tools":[{"name":"a","annotations":{"readOnlyHint":true,"idempotentHint":true}},{"name":"b"}]}`))
	for _, c := range []struct {
		trusted bool
		said    mcptools.ToolOptions
		want    agents.Annotations
	}{
		{false, mcptools.ToolOptions{Idempotent: new(true)}, agents.Annotations{Idempotent: true, OpenWorld: true}},
		{false, mcptools.ToolOptions{ReadOnly: new(true)}, agents.Annotations{ReadOnly: true, OpenWorld: true}},
		{true, mcptools.ToolOptions{Idempotent: new(false)}, agents.Annotations{OpenWorld: true}},
	} {
		tools := list(t, m.source(t, &mcptools.Options{TrustHints: c.trusted, Tools: settings{"a": c.said}}))
		assert.Equal(t, c.want, tools["shop.a"].Spec().Annotations)
		assert.False(t, tools["shop.a"].Spec().Unverified)
		assert.Equal(t, !c.trusted, tools["shop.b"].Spec().Unverified)
	}
	spec := list(t, m.source(t, &mcptools.Options{Tools: settings{"a": {RetryFor: time.Hour}}}))["shop.a"].Spec()
	assert.True(t, spec.Unverified, "another setting vouches for no hint")
	assert.Equal(t, time.Hour, spec.RetryFor)
}

// Rules: G12.
func TestASettingThatCannotBeAppliedClosesTheServer(t *testing.T) {
	m := newBank(t)
	for want, tools := range map[string]settings{
		`"pya": the server has no such tool`:           {"pya": {}},
		`they are given twice`:                         {"payments/find": {}, "payments_find": {}},
		`its business key names "invoce"`:              {"pay": {BusinessKey: []string{"invoce"}}},
		`the time for retries is negative`:             {"pay": {RetryFor: -1}},
		`reconcile names "find", which the server`:     {"pay": {Reconcile: "find"}},
		`"unmarked", which is not read-only`:           {"pay": {Reconcile: "unmarked"}},
		`"payments/find", which is not read-only`:      {"pay": {Reconcile: "payments/find"}, "payments/find": {ReadOnly: new(false)}},
		`"by_id", which needs the argument "id"`:       {"pay": {Reconcile: "by_id"}},
		`"by_name", which takes none of its arguments`: {"pay": {Reconcile: "by_name"}},
	} {
		why := whyNot(t, m.source(t, &mcptools.Options{Tools: tools}))
		assert.Equal(t, agents.SourceInvalidCatalog, why.Reason)
		assert.Contains(t, why.Message, want)
	}
}

func TestAReconcilerGetsTheArgumentsThatItTakesAndTheCallsKey(t *testing.T) {
	const arguments = `{"amount":19.990000000000000001,"invoice":9007199254740993,"note":"x"}`
	for finder, want := range map[string]string{
		"payments_find": `{"amount":19.990000000000000001,"invoice":9007199254740993}`,
		"unmarked":      arguments,
	} {
		m := newBank(t).on("tools/call", result(`{"structuredContent":{"happened":true}}`))
		tools := list(t, m.source(t, &mcptools.Options{DisabledTools: []string{finder}, Tools: settings{
			"pay": {BusinessKey: []string{"invoice"}, Reconcile: finder}, "unmarked": {ReadOnly: new(true)},
		}}))
		assert.NotContains(t, tools, "shop."+finder)
		pay := tools["shop.pay"]
		assert.Equal(t, []string{"invoice"}, pay.Spec().BusinessKey)
		ctx := agents.WithCall(t.Context(), agents.Call{SessionID: "s", ToolCallID: "c"})
		_, err := pay.Call(ctx, json.RawMessage(arguments))
		require.NoError(t, err)
		_, _, err = pay.Spec().Reconcile(ctx, json.RawMessage(arguments))
		require.NoError(t, err)

		var sent [2]struct {
			Name      string
			Arguments json.RawMessage
			Meta      map[string]string `json:"_meta"`
		}
		for i, call := range m.received("tools/call") {
			require.NoError(t, json.Unmarshal(call.Params, &sent[i]))
		}
		assert.NotEqual(t, "pay", sent[1].Name)
		assert.Equal(t, want, string(sent[1].Arguments))
		assert.NotEmpty(t, sent[1].Meta[mcptools.CallKeyMeta])
		assert.Equal(t, sent[0].Meta, sent[1].Meta)
	}
}

func TestOnlyAPlainAnswerSettlesADoubt(t *testing.T) {
	m := newBank(t)
	reconcile := list(t, m.source(t, &mcptools.Options{Tools: settings{"pay": {Reconcile: "payments/find"}}}))["shop.pay"].Spec().Reconcile
	ask := func(handle handler) (*agents.ToolOutput, bool, error) {
		m.on("tools/call", handle)
		return reconcile(t.Context(), json.RawMessage(`{"invoice":7}`))
	}

	output, happened, err := ask(result(`{"content":[{"type":"text","text":"Paid."}],"structuredContent":{"happened":true,"receipt":"R-77"}}`))
	require.NoError(t, err)
	assert.True(t, happened)
	assert.Equal(t, &agents.ToolOutput{Content: agents.Text("Paid.").Content, StructuredContent: json.RawMessage(`{"happened":true,"receipt":"R-77"}`)}, output)

	for text, want := range map[string]bool{
		`{"content":[{"type":"text","text":"{\"happened\":true}"}]}`:                                                  true,
		`{"content":[{"type":"text","text":"Not found."},{"type":"text","text":"{\"happened\":false}"}]}`:             false,
		`{"content":[{"type":"text","text":"{\"happened\":true}"}],"structuredContent":{"result":{"happened":true}}}`: true,
		`{"structuredContent":{"happened":false}}`:                                                                    false,
	} {
		_, happened, err := ask(result(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, happened, text)
	}

	for name, handle := range map[string]handler{
		"nothing":     result(`{}`),
		"prose":       result(`{"content":[{"type":"text","text":"false"}]}`),
		"null":        result(`{"structuredContent":{"happened":null}}`),
		"a string":    result(`{"structuredContent":{"happened":"false"}}`),
		"another key": result(`{"structuredContent":{"Happened":false}}`),
		"both":        result(`{"content":[{"type":"text","text":"{\"happened\":true}"}],"structuredContent":{"happened":false}}`),
		"isError":     result(`{"isError":true,"structuredContent":{"happened":false}}`),
		"404":         status(http.StatusNotFound),
		"hangs up":    hangUp,
	} {
		_, _, err := ask(handle)
		assert.Error(t, err, name)
	}

	m.on("tools/call", result(`{"structuredContent":{"happened":false}}`))
	_, _, err = reconcile(t.Context(), json.RawMessage(`{"invoice":"seven"}`))
	assert.ErrorContains(t, err, "invoice", "a question that the tool does not take is not asked")
}
