// Package openapi writes an OpenAPI 3.1 document around the schemas that jsonschema-go infers from Go types.
package openapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// An Operation is one method of one path.
type Operation struct {
	ID, Summary, Description string
	// Public says that it needs no token.
	Public bool
	// Parameters need not list those in the path.
	Parameters []Parameter
	// Body is nil if it takes none.
	Body    reflect.Type
	Replies []Reply
}

// A Parameter is in a query, header or path.
type Parameter struct {
	Name        string `json:"name"`
	In          string `json:"in"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
	// Schema or else Type describes its value. With neither, that is any text.
	Schema *jsonschema.Schema `json:"-"`
	Type   reflect.Type       `json:"-"`
}

// A Reply is one form of success. For a stream, Type is that of each item.
type Reply struct {
	Status int
	Media  string
	Type   reflect.Type
}

// ReplyOf returns a reply that holds a T.
func ReplyOf[T any](status int, media string) Reply {
	return Reply{Status: status, Media: media, Type: reflect.TypeFor[T]()}
}

// A Document is built by one goroutine.
type Document struct {
	info    map[string]string
	problem reflect.Type
	paths   map[string]map[string]operation
	schemas map[string]*jsonschema.Schema
	// known holds the types whose schemas are not inferred where they are met.
	known map[reflect.Type]*jsonschema.Schema
	enums map[string][]any
	// comments are by a type's name, or that and a field's.
	comments map[string]string
}

type operation struct {
	ID          string                `json:"operationId"`
	Summary     string                `json:"summary"`
	Description string                `json:"description"`
	Security    []map[string][]string `json:"security"`
	Parameters  []parameter           `json:"parameters,omitempty"`
	Body        *payload              `json:"requestBody,omitempty"`
	Responses   map[string]*payload   `json:"responses"`
}

type parameter struct {
	Parameter
	Schema *jsonschema.Schema `json:"schema"`
}

type payload struct {
	Description string             `json:"description,omitempty"`
	Required    bool               `json:"required,omitempty"`
	Content     map[string]content `json:"content,omitempty"`
}

type content struct {
	Schema *jsonschema.Schema `json:"schema,omitempty"`
}

// New returns a document whose operations all fail with the problem type.
func New(title, version, description string, problem reflect.Type) *Document {
	return &Document{
		info:    map[string]string{"title": title, "version": version, "description": description},
		problem: problem, paths: map[string]map[string]operation{}, schemas: map[string]*jsonschema.Schema{}, known: builtIn(), enums: map[string][]any{},
		comments: map[string]string{},
	}
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Add documents an operation.
func (d *Document) Add(method, path string, o Operation) {
	added := operation{
		ID: o.ID, Summary: o.Summary, Description: o.Description, Security: []map[string][]string{},
		Responses: map[string]*payload{"default": {Description: "A problem, as in RFC 9457.", Content: map[string]content{"application/problem+json": {d.schemaOf(d.problem)}}}},
	}
	if !o.Public {
		added.Security = append(added.Security, map[string][]string{"bearer": {}})
	}
	var inPath []Parameter
	for _, match := range pathParameter.FindAllStringSubmatch(path, -1) {
		inPath = append(inPath, Parameter{Name: match[1], In: "path", Required: true, Schema: &jsonschema.Schema{Type: "string", MinLength: new(1)}})
	}
	for _, p := range append(inPath, o.Parameters...) {
		added.Parameters = append(added.Parameters, parameter{p, cmp.Or(p.Schema, d.schemaOf(p.Type), &jsonschema.Schema{Type: "string"})})
	}
	if o.Body != nil {
		added.Body = &payload{Content: map[string]content{"application/json": {d.schemaOf(o.Body)}}}
		added.Body.Required = d.schemas[nameOf(o.Body)] == nil || len(d.schemas[nameOf(o.Body)].Required) > 0
	}
	for _, reply := range o.Replies {
		status := strconv.Itoa(reply.Status)
		if added.Responses[status] == nil {
			added.Responses[status] = &payload{Description: http.StatusText(reply.Status), Content: map[string]content{}}
		}
		if reply.Media != "" {
			added.Responses[status].Content[reply.Media] = content{d.schemaOf(reply.Type)}
		}
	}
	if d.paths[path] == nil {
		d.paths[path] = map[string]operation{}
	}
	d.paths[path][strings.ToLower(method)] = added
}

// JSON returns the document.
func (d *Document) JSON() ([]byte, error) {
	return json.MarshalIndent(map[string]any{
		"openapi": "3.1.0",
		"info":    d.info,
		// Relative to the document, so that it holds wherever the gateway is mounted.
		"servers": []map[string]string{{"url": "."}},
		"paths":   d.paths,
		"components": map[string]any{
			"schemas":         d.schemas,
			"securitySchemes": map[string]map[string]string{"bearer": {"type": "http", "scheme": "bearer"}},
		},
	}, "", "  ")
}
