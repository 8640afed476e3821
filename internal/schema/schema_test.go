package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/schema"
)

func TestNoKindOfReferenceCanLoop(t *testing.T) {
	for _, text := range []string{
		`{"$ref":"#"}`,
		`{"$REF":"#"}`,
		`{"ALLOF":[{"$ref":"#"}]}`,
		`{"$anchor":"a","$ref":"#a"}`,
		`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`,
		`{"$id":"https://example.com/a","$ref":"https://example.com/a"}`,
		`{"properties":{"p":{"$id":"https://example.com/p","$ref":"#"}}}`,
	} {
		require.Error(t, schema.Check([]byte(text), []byte(`{"p":1}`)), text)
	}
	tree := []byte(`{"$id":"https://example.com/tree","type":"object","properties":{"left":{"$ref":"#"}}}`)
	require.NoError(t, schema.Check(tree, []byte(`{"left":{"left":{}}}`)))
	require.Error(t, schema.Check(tree, []byte(`{"left":{"left":1}}`)))
}

func TestAValueOfTheWrongKindIsNamedInJSONsTerms(t *testing.T) {
	for text, want := range map[string]string{
		`5`:                  "its schema cannot have a JSON number as a schema",
		`{"required":"all"}`: "its schema cannot have a JSON string as required",
	} {
		_, err := schema.Compile([]byte(text))
		require.EqualError(t, err, want)
	}
}
