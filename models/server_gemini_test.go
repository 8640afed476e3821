package models_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/gemini"
)

var geminiAPI = provider{
	name: "gemini", model: "gemini-3.1-pro-preview",
	connect: func(model, baseURL string, client *http.Client) agents.Model {
		return gemini.New(model, &gemini.Options{BaseURL: baseURL, APIKey: apiKey, HTTPClient: client})
	},
	judge: judgeGemini, stream: streamGemini,
	refusal:      `{"error":{"code":400,"status":"INVALID_ARGUMENT","message":%s}}`,
	badSignature: "Corrupted thought signature.",
}

type geminiRequest struct {
	SystemInstruction geminiContent
	Tools             []struct {
		FunctionDeclarations []struct {
			Name, Description    string
			ParametersJSONSchema json.RawMessage
		}
	}
	Contents         []geminiContent
	GenerationConfig struct {
		Temperature     float64
		MaxOutputTokens int
		ThinkingConfig  struct {
			IncludeThoughts bool
			ThinkingBudget  *int
			ThinkingLevel   string
		}
		ResponseMIMEType   string
		ResponseJSONSchema json.RawMessage
	}
}

type geminiContent struct {
	Role  string
	Parts []struct {
		Text             *string
		Thought          bool
		ThoughtSignature string
		InlineData       *geminiBlob
		FunctionCall     *struct {
			ID, Name string
			Args     map[string]json.RawMessage
		}
		FunctionResponse *struct {
			ID, Name string
			Response map[string]json.RawMessage
			Parts    []struct{ InlineData geminiBlob }
		}
	}
}

type geminiBlob struct {
	MIMEType string
	Data     []byte
}

var geminiPath = regexp.MustCompile(`^/v1/models/[^/]+:streamGenerateContent\?alt=sse$`)

func judgeGemini(r *http.Request, body []byte) ([]string, error) {
	var v verdict
	req, err := exactly[geminiRequest](body)
	v.need(err == nil, "invalid JSON payload: %v", err)
	v.need(geminiPath.MatchString(r.URL.RequestURI()) && r.Header.Get("X-Goog-Api-Key") == apiKey, "the path or the key is wrong")
	modern, pro := strings.Contains(r.URL.Path, "gemini-3"), strings.Contains(r.URL.Path, "-pro")
	for _, tool := range req.Tools {
		for _, f := range tool.FunctionDeclarations {
			v.tool(f.Name, f.ParametersJSONSchema)
		}
	}
	config := req.GenerationConfig
	v.need((config.ResponseJSONSchema != nil) == (config.ResponseMIMEType == "application/json"), "a schema needs its mime type")
	v.need(modern || req.Tools == nil || config.ResponseMIMEType == "", "function calling with a response mime type is unsupported")
	if budget := config.ThinkingConfig.ThinkingBudget; budget != nil {
		v.need(*budget <= 24_576 && (*budget > 0 || !pro && !config.ThinkingConfig.IncludeThoughts), "the budget is invalid")
	}
	if level := config.ThinkingConfig.ThinkingLevel; level != "" {
		v.need(modern && (level == "MINIMAL" && !pro || slices.Contains([]string{"LOW", "MEDIUM", "HIGH"}, level)), "the level is invalid")
	}
	v.geminiContents(req.Contents, modern)
	return v.result()
}

func (v *verdict) geminiContents(contents []geminiContent, modern bool) {
	var waiting []string
	previous := ""
	for _, c := range contents {
		v.need(len(c.Parts) > 0 && (c.Role == "user" || c.Role == "model"), "the content is empty or has no role")
		var calls, results []string
		for _, p := range c.Parts {
			if s := p.ThoughtSignature; s != "" && s != "skip_thought_signature_validator" {
				v.signatures = append(v.signatures, s)
			}
			switch call, result := p.FunctionCall, p.FunctionResponse; {
			case call != nil:
				v.need(previous == "user", "a function call turn must come immediately after a user turn")
				v.need(toolName.MatchString(call.Name) && call.Args != nil && p.Text == nil, "the function call is invalid")
				v.need(!modern || calls != nil || p.ThoughtSignature != "", "a function call is missing a thought_signature")
				calls = append(calls, call.ID+call.Name)
			case result != nil:
				v.need(result.Response != nil && (modern || result.Parts == nil), "the function response is invalid")
				results = append(results, result.ID+result.Name)
			default:
				v.need(p.InlineData != nil || p.Text != nil && *p.Text+p.ThoughtSignature != "", "a part has no data")
			}
		}
		v.need(slices.Equal(waiting, results) && (results == nil || len(results) == len(c.Parts)), "the function responses do not match the calls")
		waiting, previous = calls, c.Role
	}
	v.need(previous == "user", "the conversation must end with the user")
}

func geminiParts(parts ...string) string {
	return events(`{"candidates":[{"content":{"role":"model","parts":[{` + strings.Join(parts, "},{") + `}]}}]}`)
}

func geminiEnd(reason string) string {
	return events(`{"candidates":[{"finishReason":"` + reason + `"}],` +
		`"usageMetadata":{"promptTokenCount":100,"cachedContentTokenCount":80,"candidatesTokenCount":4,"thoughtsTokenCount":3}}`)
}

// streamGemini signs the first call, or else an empty part after the text.
func streamGemini(a answer) string {
	out := geminiParts(`"thought":true,"text":`+quote(a.reasoning)) + geminiParts(`"text":`+quote(a.text))
	for _, call := range a.calls {
		out += geminiParts(fmt.Sprintf(`"functionCall":{"name":%q,"args":%s},"thoughtSignature":%q`, call.name, call.arguments, a.signature))
		a.signature = ""
	}
	out += geminiParts(`"text":"","thoughtSignature":` + quote(a.signature))
	if a.capped {
		return out + geminiEnd("MAX_TOKENS")
	}
	return out + geminiEnd("STOP")
}
