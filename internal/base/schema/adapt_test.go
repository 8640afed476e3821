package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/base/schema"
)

func TestAdaptedSchemasStillCheckWhatTheyCan(t *testing.T) {
	for _, c := range []struct{ schema, fits, breaks string }{
		{`{"$schema":"http://json-schema.org/draft-04/schema#","type":"number","minimum":1,"exclusiveMinimum":true}`, `2`, `1`},
		{`{"$schema":"http://json-schema.org/draft-06/schema","items":[{"type":"string"}]}`, `["a",1]`, `[1]`},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","$defs":{"n":{"type":"integer"}},"items":{"$ref":"#/$defs/n"}}`, `[1]`, `["a"]`},
		{`{"type":"string","pattern":"^(?!x)"}`, `"x"`, `1`},
		{`{"type":"object","patternProperties":{"(?=a)":{}},"additionalProperties":false}`, `{"a":1}`, `1`},
		{`{"properties":{"a":{"$ref":"https://example.com/a.json"},"pattern":{"type":"string","required":true}}}`, `{"a":1}`, `{"pattern":1}`},
		{`{"type":"object","properties":{"next":{"$ref":"#"}}}`, `{"next":{}}`, `{"next":1}`},
		{`{"type":"object","properties":{"a":{"type":"str"}}}`, `{"a":""}`, `1`},
		{`{"$anchor":"a","$ref":"#a","type":"string"}`, `"a"`, `1`},
	} {
		adapted, err := schema.Adapt(json.RawMessage(c.schema))
		require.NoError(t, err, c.schema)
		assert.NoError(t, schema.Check(adapted, json.RawMessage(c.fits)), c.schema)
		assert.Error(t, schema.Check(adapted, json.RawMessage(c.breaks)), c.schema)
	}
}

func TestASoundSchemaKeepsItsBytes(t *testing.T) {
	const text = `{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"z":{"maximum":9007199254740993},"a":{}}}`
	adapted, err := schema.Adapt(json.RawMessage(text))
	require.NoError(t, err)
	assert.Equal(t, text, string(adapted))
}

func TestReferencesThatWouldOverflowTheStackOrNeverFinishAreRefused(t *testing.T) {
	doubling := []string{`"d0":{}`}
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i+1, i))
	}
	for _, text := range []string{
		`{"$ref":"#"}`,
		`{"properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"not":{"$ref":"#/$defs/a"}}}}`,
		`{"$ref":"#/$defs/d40","$defs":{` + strings.Join(doubling, ",") + `}}`,
	} {
		_, err := schema.Compile(json.RawMessage(text))
		assert.ErrorContains(t, err, "references", text)
	}
}
