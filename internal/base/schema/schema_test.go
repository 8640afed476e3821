package schema_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents/internal/base/schema"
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

func TestNumbersAreComparedExactly(t *testing.T) {
	for _, c := range []struct{ schema, fits, breaks, why string }{
		{`{"multipleOf":0.01}`, `19.99`, `19.991`, "19.991 is not a multiple of 0.01"},
		{`{"multipleOf":3}`, `9007199254740993`, `9007199254740992`, "9007199254740992 is not a multiple of 3"},
		{`{"maximum":9007199254740992}`, `9007199254740992`, `9007199254740993`, "9007199254740993 is more than 9007199254740992"},
		{`{"minimum":0.1}`, `1e-1`, `0.09999999999999999999`, "0.09999999999999999999 is less than 0.1"},
		{`{"exclusiveMinimum":0}`, `1e-400`, `-0.0`, "0 is not more than 0"},
		{`{"exclusiveMaximum":1}`, `0.99999999999999999999`, `1.0`, "1 is not less than 1"},
		{`{"enum":[9007199254740993]}`, `9007199254740993.0`, `9007199254740992`, "9007199254740993"},
		{`{"const":[0.1]}`, `[0.10]`, `[0.10000000000000000001]`, "const"},
		{`{"type":"integer"}`, `1e400`, `9007199254740993.5`, "a whole number"},
		{`{"uniqueItems":true}`, `[9007199254740992,9007199254740993]`, `[1,1.0]`, "equal"},
		{`{"items":{"minimum":0}}`, `[1e1000]`, `[1e999999999999]`, "digits"},
	} {
		assert.NoError(t, schema.Check([]byte(c.schema), []byte(c.fits)), c.schema)
		assert.ErrorContains(t, schema.Check([]byte(c.schema), []byte(c.breaks)), c.why, c.schema)
	}
}

func TestEveryAmountInWholeCentsIsAMultipleOfACent(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		amount := rapid.StringMatching(`-?[1-9][0-9]{0,24}\.[0-9]{2}`).Draw(rt, "amount")
		bounds := fmt.Appendf(nil, `{"multipleOf":0.01,"minimum":%s,"maximum":%[1]s}`, amount)
		require.NoError(rt, schema.Check(bounds, []byte(amount)))
		require.Error(rt, schema.Check(bounds, []byte(amount+"00000000000000000001")))
	})
}

func TestSchemasAreReadAsTheirAuthorsMeanThem(t *testing.T) {
	const old = `"$schema":"http://json-schema.org/draft-07/schema#",`
	for _, c := range []struct{ schema, fits, breaks string }{
		{`{"type":"string","nullable":true}`, `null`, `1`},
		{`{"type":["string"],"enum":["a"],"nullable":true}`, `null`, `"b"`},
		{`{"items":{"$ref":"#/$defs/a","nullable":true},"$defs":{"a":{"type":"string"}}}`, `[null,"a"]`, `[1]`},
		{`{"allOf":[{"type":"string"}],"nullable":true}`, `null`, `1`},
		{`{"properties":{"a":{"anyOf":[{"type":"string"}],"nullable":true},"b":{"$ref":"#/properties/a/anyOf/0"}}}`, `{"a":null}`, `{"b":null}`},
		{`{"type":"string","nullable":false}`, `""`, `null`},
		{`{"properties":{"nullable":{"type":"boolean"}}}`, `{"nullable":true}`, `{"nullable":null}`},
		{`{"type":"object","required":["a","a"],"description":null,"properties":null,"additionalProperties":null}`, `{"a":1}`, `{}`},
		{`{"type":"array","items":[{"type":"string"}]}`, `["a"]`, `1`},
		{`{"type":"number","multipleOf":0}`, `1`, `""`},
		{`{"properties":{"a":{"type":"str"}}}`, `{}`, `{"a":""}`},
		{`{"const":null}`, `null`, `1`},
		{`{` + old + `"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"type":"string","format":"email"}}}`, `["a"]`, `[1]`},
		{`{"$schema":"file:///absent","$recursiveRef":"file:///absent","type":"string"}`, `""`, `1`},
	} {
		assert.NoError(t, schema.Check([]byte(c.schema), []byte(c.fits)), c.schema)
		assert.Error(t, schema.Check([]byte(c.schema), []byte(c.breaks)), c.schema)
	}
}

func TestAMisfitNamesEachPlaceInOneOrder(t *testing.T) {
	err := schema.Check([]byte(`{"properties":{"a":{"items":{"type":"string"}},"b":{"maximum":1000}},"required":["c"]}`), []byte(`{"b":1000.5,"a":["",1]}`))
	require.EqualError(t, err, `"c" must be given; a.1: it must be text, not a number; b: 1000.5 is more than 1000`)
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	m.Run()
}
