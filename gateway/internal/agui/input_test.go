package agui

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestContextKeepsItsDescriptions(t *testing.T) {
	var in Input
	require.NoError(t, json.Unmarshal([]byte(`{"messages":[{"id":"m1","role":"user","content":"What is my balance?"}],"context":[
		{"description":"Balance","value":"120"},{"description":"Limit","value":"500"},{"description":" ","value":"Bare."},{"description":"Unset","value":""}]}`), &in))
	sent, err := in.convert(in.Messages[0])
	require.NoError(t, err)
	require.Equal(t, []agents.Context{{Source: "Balance", Text: "Balance:\n120"}, {Source: "Limit", Text: "Limit:\n500"}, {Text: "Bare."}}, sent.Context)
}
