package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/internal/base/schema"
)

func echo[In any](opts *agents.ToolOptions) agents.Tool {
	return agents.NewTool("echo", "", func(_ context.Context, in In) (In, error) { return in, nil }, opts)
}

func invalid(tool agents.Tool) error {
	return (&agents.Agent{Model: agentstest.NewModel(agentstest.Sequence(agentstest.Say("hi"))), Tools: []agents.Tool{tool}}).Validate()
}

// takes checks T as a tool's input and as an output type. Each of fits must come back as its pair says.
func takes[T any](t *testing.T, fits map[string]string, breaks ...string) {
	t.Helper()
	tool := echo[T](nil)
	require.NoError(t, invalid(tool))
	for given, want := range fits {
		if want == "" {
			want = given
		}
		require.NoError(t, schema.Check(tool.Spec().InputSchema, []byte(given)), "%s", tool.Spec().InputSchema)
		output, err := tool.Call(t.Context(), []byte(given))
		require.NoError(t, err, given)
		assert.Equal(t, want, string(output.StructuredContent))

		answer, err := agents.OutputAs[T](&agents.Completed{RecordInfo: agents.RecordInfo{Text: given}})
		require.NoError(t, err, given)
		written, err := json.Marshal(&answer)
		require.NoError(t, err)
		assert.Equal(t, want, string(written))
	}
	for _, given := range breaks {
		assert.Error(t, schema.Check(tool.Spec().InputSchema, []byte(given)), "%s in %s", given, tool.Spec().InputSchema)
	}
}

// holds checks T as a field, behind a pointer, in a slice and in a map.
func holds[T any](t *testing.T, value string, breaks ...string) {
	t.Helper()
	type holder struct {
		V T
		P *T
		S []T
		M map[string]*T
	}
	const frame = `{"V":%s,"P":%s,"S":[%[1]s],"M":{"a":%[2]s}}`
	for i, wrong := range breaks {
		breaks[i] = fmt.Sprintf(frame, wrong, "null")
	}
	takes[holder](t, map[string]string{fmt.Sprintf(frame, value, value): "", fmt.Sprintf(frame, value, "null"): ""}, breaks...)
}

// moment has its methods from a field.
type moment struct{ time.Time }

// cents is an integer that is written with a fraction.
type cents int64

func (c cents) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "%d.%02d", c/100, c%100), nil }

func (c *cents) UnmarshalJSON(text []byte) error {
	amount, err := decimal.NewFromString(string(text))
	*c = cents(amount.Shift(2).IntPart())
	return err
}

// span is a struct that is written as an array.
type span struct{ From, To int }

func (s span) MarshalJSON() ([]byte, error) { return json.Marshal([]int{s.From, s.To}) }

func (s *span) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &[]*int{&s.From, &s.To})
}

// money is written under other names than its fields have.
type money struct{ Cents int }

func (m money) MarshalJSON() ([]byte, error) { return json.Marshal(map[string]int{"amount": m.Cents}) }

func (m *money) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &struct{ Amount *int }{&m.Cents})
}

// job only reads itself, and one field in another form.
type job struct {
	Name  string
	Every time.Duration
}

func (j *job) UnmarshalJSON(text []byte) (err error) {
	var read struct{ Name, Every string }
	if err = json.Unmarshal(text, &read); err == nil {
		j.Name = read.Name
		j.Every, err = time.ParseDuration(read.Every)
	}
	return err
}

// level only reads itself, with errors of its own.
type level int

func (l *level) UnmarshalJSON(text []byte) error {
	n, err := strconv.Atoi(strings.TrimPrefix(strings.Trim(string(text), `"`), "L"))
	*l = level(n)
	return err
}

// Rules: O3, G1.
func TestTypesThatMarshalThemselvesCanBeGiven(t *testing.T) {
	const id = `"6ba7b810-9dad-11d1-80b4-00c04fd430c8"`
	holds[decimal.Decimal](t, `"19.990000000000000001"`, `{}`)
	holds[decimal.NullDecimal](t, `"19.99"`)
	holds[decimal.NullDecimal](t, `null`)
	holds[uuid.UUID](t, id, `[1]`)
	holds[uuid.NullUUID](t, id, `1`)
	holds[[]byte](t, `"AQI="`, `1`)
	holds[[2]byte](t, `[1,2]`, `[1,256]`)
	holds[json.RawMessage](t, `{"a":[1]}`)
	holds[json.RawMessage](t, `7`)
	holds[json.Number](t, `9007199254740993`, `true`)
	holds[big.Int](t, `123456789012345678901234567890`, `0.5`)
	holds[big.Rat](t, `"1/3"`, `{}`)
	holds[netip.Addr](t, `"192.0.2.1"`, `{}`)
	holds[time.Time](t, `"2030-01-31T17:00:00Z"`, `1`)
	holds[moment](t, `"2030-01-31T17:00:00Z"`, `{}`)
	holds[cents](t, `19.99`, `[]`)
	holds[span](t, `[1,2]`, `{"From":1,"To":2}`)
	holds[money](t, `{"amount":5}`, `5`)
	holds[map[uuid.UUID]int](t, `{`+id+`:1}`, `{`+id+`:""}`)
	holds[map[int]bool](t, `{"-7":true}`, `{"a":true}`)
	takes[struct{ V decimal.Decimal }](t, map[string]string{`{"V":19.990000000000000001}`: `{"V":"19.990000000000000001"}`})
	takes[struct{ V level }](t, map[string]string{`{"V":"L3"}`: `{"V":3}`})
	takes[job](t, map[string]string{`{"Name":"a","Every":"1ns"}`: `{"Name":"a","Every":1}`}, `{"Name":1,"Every":"1s"}`, `{"Every":"1s"}`)
	takes[json.RawMessage](t, map[string]string{`{"a":1}`: ""}, `1`)
	assert.NotContains(t, string(echo[struct{ V decimal.NullDecimal }](nil).Spec().InputSchema), "Valid", "fields that are not read would mislead a model")
	require.ErrorContains(t, invalid(echo[decimal.Decimal](nil)), "a struct or a map")
}

func TestFieldsAreReadAsEncodingJSONReadsThem(t *testing.T) {
	type quoted struct {
		ID     int64           `json:"id,string"`
		Rate   *float64        `json:"rate,string"`
		Done   bool            `json:"done,string"`
		Amount decimal.Decimal `json:"amount,string"` //nolint:staticcheck // the option must be ignored here
	}
	takes[quoted](t, map[string]string{
		`{"id":"9007199254740993","rate":"0.5","done":"true","amount":"1"}`: "", `{"id":"-1","rate":null,"done":"false","amount":"1"}`: "",
	}, `{"id":1,"rate":null,"done":"true","amount":"1"}`, `{"id":"a","rate":null,"done":"true","amount":"1"}`)

	type (
		Named   struct{ A int }
		Hidden  struct{ B int }
		Left    struct{ Both, Deep, Only int }
		Right   struct{ Both int }
		Country string
		whole   struct {
			Named  `json:"named"`
			Hidden `json:"-"`
			Left
			*Right
			Country
			Deep string
		}
	)
	takes[whole](t, map[string]string{`{"named":{"A":1},"Only":2,"Country":"FR","Deep":"d"}`: ""},
		`{"named":{"A":1},"Only":2,"Country":"FR","Deep":"d","Both":1}`)
}

type verdict string

func (verdict) JSONSchema() json.RawMessage { return []byte(`{"type":"string","enum":["pay","hold"]}`) }

type Tree struct {
	Left *Tree `json:"left,omitempty"`
}

func (Tree) JSONSchema() json.RawMessage {
	return []byte(`{"type":"object","properties":{"left":{"$ref":"#"}},"additionalProperties":false}`)
}

type Stamp struct{ By string }

func (Stamp) JSONSchema() json.RawMessage { return []byte(`{"required":["By"]}`) }

// Rules: O3.
func TestEnumsBoundsAndWholeSchemas(t *testing.T) {
	type bounded struct {
		Team   *string         `json:"team,omitempty" jsonschema:"enum=sales|on call|7; who takes it; a = b"`
		Level  int             `json:"level,omitempty" jsonschema:"enum=1|2"`
		Amount decimal.Decimal `json:"amount,omitzero" jsonschema:"exclusiveMinimum=0; maximum=500; multipleOf=0.01"`
		Codes  []string        `json:"codes,omitempty" jsonschema:"maxItems=2; pattern=^[A-Z]{2,3}$"`
	}
	assert.Contains(t, string(echo[bounded](nil).Spec().InputSchema),
		`"team":{"type":["null","string"],"description":"who takes it; a = b","enum":["sales","on call","7",null]}`)
	takes[bounded](t, map[string]string{`{"team":"on call","level":2,"codes":["FR"]}`: "", `{"amount":19.99}`: `{"amount":"19.99"}`, `{"team":null}`: `{}`},
		`{"team":"other"}`, `{"level":3}`, `{"amount":0}`, `{"amount":500.01}`, `{"amount":"9000"}`, `{"codes":["fr"]}`, `{"codes":["FR","DE","IT"]}`)

	holds[verdict](t, `"hold"`, `"maybe"`)
	takes[Tree](t, map[string]string{`{"left":{"left":{}}}`: ""}, `{"left":{"right":{}}}`)
	takes[struct {
		Stamp
		At int
	}](t, map[string]string{`{"By":"a","At":1}`: ""}, `{"By":"a"}`)

	given := json.RawMessage(`{"type":"object","minProperties":1}`)
	assert.Equal(t, given, echo[map[string]any](&agents.ToolOptions{InputSchema: given}).Spec().InputSchema)
}

// Rules: O2.
func TestABoundThatCannotBeAppliedIsAnError(t *testing.T) {
	type loop struct{ Next []loop }
	for want, tool := range map[string]agents.Tool{
		`field N: its jsonschema tag: "maximun" is not one of`: echo[struct {
			N int `jsonschema:"maximun=5"`
		}](nil),
		`"five" is no value for maximum`: echo[struct {
			N int `jsonschema:"maximum=five"`
		}](nil),
		"maximum cannot bound a value of the type string": echo[struct {
			N int `json:",string" jsonschema:"maximum=5"`
		}](nil),
		`cannot hold "high"`: echo[struct {
			N int `jsonschema:"enum=1|high"`
		}](nil),
		"a semicolon after each": echo[struct {
			S string `jsonschema:"enum=a,enum=b"`
		}](nil),
		"write settings first": echo[struct {
			N int `jsonschema:"how many; maximum=5"`
		}](nil),
		"holds itself":               echo[loop](nil),
		"cannot have a $ref":         echo[struct{ T Tree }](nil),
		"keys cannot be read":        echo[map[float64]int](nil),
		`business key names "Total"`: echo[Stamp](&agents.ToolOptions{BusinessKey: []string{"Total"}}),
	} {
		assert.ErrorContains(t, invalid(tool), want)
	}
	assert.NoError(t, invalid(echo[struct{ Total int }](&agents.ToolOptions{BusinessKey: []string{"Total"}})))
}
