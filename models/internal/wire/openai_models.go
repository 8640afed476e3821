package wire

import "regexp"

// Each kind of OpenAI's models refuses the other's settings, in both of its
// protocols. A model of neither kind is sent what was set.
var (
	plainModel     = regexp.MustCompile(`^(gpt-[34]|chatgpt-|gpt-5-chat)`)
	reasoningModel = regexp.MustCompile(`^(o\d|gpt-[5-9]|codex-)`)
)

// OpenAIPlain says whether a name is that of an OpenAI model that does not reason.
func OpenAIPlain(model string) bool { return plainModel.MatchString(model) }

// OpenAIReasons says whether a name is that of an OpenAI model that reasons at
// this effort, and so takes no temperature.
func OpenAIReasons(model, effort string) bool {
	return reasoningModel.MatchString(model) && !OpenAIPlain(model) && effort != EffortNone.String()
}
