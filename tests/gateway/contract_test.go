package gateway_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/require"
)

// A contract is the OpenAPI document, read more strictly than it is written: a field that it lacks is a fault.
type contract struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]*jsonschema.Schema }

	mux      *http.ServeMux
	compiled sync.Map
}

type operation struct {
	Security    []json.RawMessage
	RequestBody *content
	Responses   map[string]*content
}

type content struct {
	Content map[string]struct{ Schema *jsonschema.Schema }
}

var (
	readContract sync.Once
	theContract  = &contract{mux: http.NewServeMux()}
)

func (f *fixture) contract() *contract {
	readContract.Do(func() {
		document := f.nobody.send(f.nobody.request(http.MethodGet, "/openapi.json", nil)).is(http.StatusOK).body
		require.NoError(f, json.Unmarshal([]byte(strings.ReplaceAll(document, "#/components/schemas/", "#/$defs/")), theContract))
		for _, schema := range theContract.Components.Schemas {
			if schema.Properties != nil {
				schema.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
			}
		}
		for path := range theContract.Paths {
			theContract.mux.Handle(exactly(path), http.NotFoundHandler())
		}
	})
	return theContract
}

func exactly(path string) string {
	if strings.HasSuffix(path, "/") {
		return path + "{$}"
	}
	return path
}

// check reports a response that the document does not promise, or a request that it forbids and the gateway took.
func (c *contract) check(method, path, body string, got response) error {
	target, err := url.Parse(path)
	if err != nil {
		return err
	}
	_, template := c.mux.Handler(&http.Request{Method: method, URL: target})
	op, known := c.Paths[strings.TrimSuffix(template, "{$}")][strings.ToLower(method)]
	if !known {
		return fmt.Errorf("the document has no %s %s", method, template)
	}
	promised := op.Responses[strconv.Itoa(got.status)]
	if got.status >= 400 {
		promised = op.Responses["default"]
	} else if op.RequestBody != nil {
		if err := c.fits(op.RequestBody.Content["application/json"].Schema, cmp.Or(body, "{}")); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	if promised == nil {
		return fmt.Errorf("the document has no status %d", got.status)
	}
	media, _, _ := mime.ParseMediaType(got.header.Get("Content-Type"))
	form, known := promised.Content[media]
	if _, anything := promised.Content["*/*"]; !known && !anything && len(promised.Content) > 0 {
		return fmt.Errorf("the document has no %q", media)
	}
	for line := range strings.Lines(got.body) {
		value, isData := strings.CutPrefix(line, "data: ")
		if form.Schema != nil && (isData || media != "text/event-stream") {
			if err := c.fits(form.Schema, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *contract) fits(schema *jsonschema.Schema, text string) error {
	// By its text, since most routes share their schemas and compiling one is slow.
	resolved, ok := c.compiled.Load(encode(schema))
	if !ok {
		whole := (&jsonschema.Schema{AllOf: []*jsonschema.Schema{schema}, Defs: c.Components.Schemas}).CloneSchemas()
		var err error
		if resolved, err = whole.Resolve(nil); err != nil {
			return err
		}
		c.compiled.Store(encode(schema), resolved)
	}
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return err
	}
	return resolved.(*jsonschema.Resolved).Validate(value)
}

func TestTheContractCatchesADeparture(t *testing.T) {
	f := setUp(t)
	session := f.session("")
	f.run(session, "hello")
	path := pathOf(session) + "/turns/latest"
	good := f.owner.get(path).is(http.StatusOK)
	for old, departure := range map[string]string{`"text":`: `"words":`, `"completed"`: `"done"`, `"input":10`: `"input":"10"`, `"usage":`: `"extra":1,"usage":`} {
		bad := good
		bad.body = strings.Replace(good.body, old, departure, 1)
		require.Error(t, f.contract().check(http.MethodGet, path, "", bad), departure)
	}
	good.status = http.StatusCreated
	require.Error(t, f.contract().check(http.MethodGet, path, "", good))
}
