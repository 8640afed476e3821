package models_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
)

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// effort is the one that a request asks for, in any protocol.
func (e exchange) effort() string {
	if e.field("thinking", "type") == `"disabled"` {
		return "none"
	}
	return strings.ToLower(strings.Trim(e.field("reasoning_effort")+e.field("reasoning", "effort")+
		e.field("output_config", "effort")+e.field("generationConfig", "thinkingConfig", "thinkingLevel"), `"`))
}

// takingOnly has the server refuse any other effort. The wording may hold the one that was sent.
func (s *server) takingOnly(taken []string, wording string) {
	s.objection = func(body string) error {
		if sent := (exchange{body: body}).effort(); !slices.Contains(taken, sent) {
			return errors.New(strings.ReplaceAll(wording, "SENT", sent))
		}
		return nil
	}
}

// Rules: G15.
func TestARefusedEffortIsReplacedAndRemembered(t *testing.T) {
	const (
		mistralValues = "reasoning_effort='SENT' is not supported for this model. Must be one of (<ReasoningEffort.none: 'none'>, <ReasoningEffort.high: 'high'>)"
		openaiValues  = "Unsupported value: 'SENT' is not supported with the 'gpt-6-max' model. Supported values are: 'low', 'medium', 'high', and 'xhigh'."
		withTools     = "Function tools with reasoning_effort are not supported for gpt-5.5 in /v1/chat/completions. Please use /v1/responses instead."
	)
	named := openaiAPI.with("gpt-6-astra")
	named.refusal = `{"error":{"code":"unsupported_value","param":"reasoning.effort","message":%s}}`
	for _, c := range []struct {
		provider
		wording, asked, want string
	}{
		{mistralAPI, mistralValues, "medium", "high"},
		{mistralAPI, mistralValues, "low", "high"},
		{mistralAPI, mistralValues, "minimal", "none"},
		{mistralAPI.with("mistral-large-latest"), "reasoning_effort is not enabled for this model", "none", ""},
		{mistralAPI, "reasoning_effort is not enabled for mistral-medium-2508", "max", ""},
		{named, openaiValues, "none", "low"},
		{named, openaiValues, "max", "xhigh"},
		{anthropicAPI.with("claude-opus-5-5"), `"thinking.type.disabled" is not supported for this model.`, "none", "low"},
		{anthropicAPI.with("claude-sonnet-6"), "This model does not support effort level 'SENT'. Supported levels: high, low, max, medium.", "xhigh", "high"},
		{geminiAPI.with("gemini-3.5-flash"), "Thinking level MINIMAL is not supported for this model.", "minimal", "low"},
		{chatAPI, `"llama3" does not support thinking`, "high", ""},
		{chatAPI, "Model grok-4 does not support parameter reasoningEffort.", "low", ""},
		{chatAPI.with("gpt-5.5"), withTools, "high", "none"},
		{chatAPI.with("gpt-5.6"), withTools + " Or set reasoning_effort to 'none'.", "", "none"},
	} {
		s, req := c.serve(t), ask("go")
		req.ReasoningEffort = c.asked
		s.takingOnly([]string{c.want}, c.wording)
		model := s.connect(s.model, s.url, nil)
		reply, exchanges, err := s.playTo(t, model, req, s.stream(answer{text: "ok"}))
		require.NoError(t, err, "%s at %q", c.model, c.asked)
		assert.LessOrEqual(t, len(exchanges), 3)
		assert.False(t, reply.State != nil && reply.State.Supersedes)

		_, exchanges, err = s.playTo(t, model, req, s.stream(answer{text: "ok"}))
		require.NoError(t, err)
		assert.Len(t, exchanges, 1, "the refusal is remembered")

		s.objection, req.Model = nil, s.model+"-next"
		_, exchanges, err = s.playTo(t, model, req, s.stream(answer{text: "ok"}))
		require.NoError(t, err)
		assert.Equal(t, c.asked, exchanges[0].effort(), "for that model only")
	}
}

// Rules: G15.
func TestAnyEffortWorksWhicheverTheModelTakes(t *testing.T) {
	s := openaiAPI.serve(t)
	rapid.Check(t, func(rt *rapid.T) {
		taken := rapid.SliceOfDistinct(rapid.SampledFrom(efforts), rapid.ID).Draw(rt, "taken")
		wording, listed := "The reasoning effort 'SENT' is not supported.", rapid.Bool().Draw(rt, "listed")
		if listed {
			wording += fmt.Sprintf(" Supported values are %q.", taken)
		}
		s.takingOnly(append(taken, ""), wording)
		req := ask("go")
		req.ReasoningEffort, req.Temperature = rapid.SampledFrom(efforts).Draw(rt, "asked"), new(0.5)
		_, exchanges, err := s.play(t, req, s.stream(answer{text: "ok"}))
		require.NoError(rt, err)
		away := func(effort string) int {
			d := slices.Index(efforts, effort) - slices.Index(efforts, req.ReasoningEffort)
			return d * d
		}
		if sent := exchanges[len(exchanges)-1].effort(); listed {
			for _, other := range taken {
				require.NotEmpty(rt, sent)
				require.LessOrEqual(rt, away(sent), away(other))
			}
		}
	})
}

// Rules: X4.
func TestASettingThatCannotBeMendedIsReported(t *testing.T) {
	s, req := chatAPI.with("gpt-6-astra").serve(t), ask("go")
	s.takingOnly(nil, "Function tools with reasoning_effort are not supported for gpt-6-astra in /v1/chat/completions. Use /v1/responses.")
	_, exchanges, err := s.play(t, req, "")
	assert.Equal(t, agents.CodeCompletionRejected, modelError(t, err).Code)
	assert.ErrorContains(t, err, "models/openai")
	assert.Len(t, exchanges, 3)

	req.ReasoningEffort = "hihg"
	s.takingOnly([]string{"", "high"}, "reasoning_effort 'SENT' is not one of 'low', 'high'")
	_, exchanges, err = s.play(t, req, "")
	assert.ErrorContains(t, err, "'hihg' is not one of")
	assert.Len(t, exchanges, 1, "a misspelt effort is not guessed at")
}

// Rules: G15.
func TestATemperatureIsLeftOutWhereItIsRefused(t *testing.T) {
	for _, c := range []struct{ model, effort, want string }{
		{"gpt-6-astra", "", ""}, {"o3", "high", ""}, {"gpt-5.4", "none", "0.5"}, {"gpt-4.1", "", "0.5"}, {"gpt-5-chat-latest", "", "0.5"}, {"gpt-oss-20b", "low", "0.5"},
	} {
		req := ask("go")
		req.ReasoningEffort, req.Temperature = c.effort, new(0.5)
		_, sent := chatAPI.with(c.model).serve(t).accept(t, req, answer{text: "ok"})
		assert.Equal(t, c.want, sent.field("temperature"), c.model)
	}

	// A deployment's name says nothing of its model.
	s, req := chatAPI.with("production").serve(t), ask("go")
	req.Temperature = new(0.5)
	s.objection = func(body string) error {
		if strings.Contains(body, `"temperature"`) {
			return errors.New("'temperature' does not support 0.5 with this model")
		}
		return nil
	}
	model := s.connect(s.model, s.url, nil)
	for _, requests := range []int{2, 1} {
		_, exchanges, err := s.playTo(t, model, req, s.stream(answer{text: "ok"}))
		require.NoError(t, err)
		require.Len(t, exchanges, requests)
		assert.Equal(t, "high", exchanges[requests-1].effort())
	}
}

func TestARefusedSchemaCostsNoSetting(t *testing.T) {
	s, req := chatAPI.serve(t), ask("go")
	req.Tools, req.Temperature, req.OutputSchema = nil, new(0.5), []byte(`{"type":"object","properties":{"temperature":{},"effort":{}}}`)
	s.objection = func(body string) error {
		if strings.Contains(body, `"response_format"`) {
			return errors.New("invalid schema: 'temperature' and 'effort' need a type")
		}
		return nil
	}
	_, exchanges, err := s.play(t, req, s.stream(answer{text: "{}"}))
	require.NoError(t, err)
	require.Len(t, exchanges, 2)
	assert.Equal(t, []string{"0.5", "high"}, []string{exchanges[1].field("temperature"), exchanges[1].effort()})
}

func TestClaudeHasRoomToThinkAtTheHighestEfforts(t *testing.T) {
	for _, c := range []struct {
		model, effort string
		set           int
		want          string
	}{
		{"claude-opus-4-7", "xhigh", 0, "64000"}, {"claude-opus-4-6", "max", 0, "64000"}, {"claude-opus-4-7", "high", 0, "32000"},
		{"claude-opus-4-7", "max", 9000, "9000"}, {"claude-sonnet-4-20250514", "max", 0, "32000"},
	} {
		req := ask("go")
		req.ReasoningEffort, req.MaxOutputTokens = c.effort, c.set
		_, sent := anthropicAPI.with(c.model).serve(t).accept(t, req, answer{text: "ok"})
		assert.Equal(t, c.want, sent.field("max_tokens"), c)
	}
}
