package wire

import (
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// The group of each pattern is the number. Providers have no field for it, except llama.cpp.
var (
	tokenLimits = patterns(
		`on (?:input )?tokens per [a-z]+(?: \([a-z]+\))?: limit (NUMBER)`,
		`(?:context|maximum model|maximum prompt|allowed input) (?:length|size|window) (?:is |of only |of |\()(NUMBER)`,
		`(?:tokens >|model with) (NUMBER) maximum`,
		`context limit: NUMBER \+ NUMBER > (NUMBER)`,
		`(?:configured limit of|exceeds the limit of|token limit:|tokens allowed|n_ctx:|should be \[1,) \(?(NUMBER)`,
	)
	// replyReserves find the room for the reply, where that counts towards the limit.
	replyReserves = patterns(
		`context limit: NUMBER \+ (NUMBER) >`,
		`(NUMBER) (?:in|for) the (?:completion|output)`,
		`requested (NUMBER) output tokens`,
	)
)

// tooLarge says that the request is over a limit, whatever the status. OpenAI
// answers 429 to one that is larger than a whole minute's allowance.
func (f fault) tooLarge() bool {
	return f.status == http.StatusRequestEntityTooLarge || f.labelled("request_too_large") || f.says("request too large", "request payload size exceeds")
}

// overflowed says that the message speaks of a full context, as some rate limits do too.
func (f fault) overflowed() bool {
	return f.labelled("context_length_exceeded", "exceed_context_size") || f.says(
		"maximum context length", "maximum model length", "maximum prompt length", "maximum allowed input length",
		"prompt is too long", "prompt too long", "input is too long", "too large for model with",
		"exceeds the maximum number of tokens", "exceeds the available context size", "exceed the configured limit",
		"reduce the length of the messages", "exceeds the context window", "exceed context limit",
		"greater than the context length", "context length of only", "longer than the model's context length",
		"context length exceeded", "context window exceed", "exceeded model token limit", "prompt token count of", "range of input length")
}

// tokenLimit returns the most tokens that the refused request could have had, or 0.
func (f fault) tokenLimit() int {
	limit, stated := numberIn(f.message, tokenLimits)
	if !stated {
		limit = f.window
	}
	if reserve, _ := numberIn(f.message, replyReserves); reserve < limit {
		return limit - reserve
	}
	return limit
}

// patterns compiles expressions in which NUMBER stands for one that may have commas.
func patterns(expressions ...string) []*regexp.Regexp {
	compiled := make([]*regexp.Regexp, len(expressions))
	for i, e := range expressions {
		compiled[i] = regexp.MustCompile("(?i)" + strings.ReplaceAll(e, "NUMBER", `\d+(?:,\d{3})*`))
	}
	return compiled
}

// numberIn returns the group of the first pattern that matches.
func numberIn(text string, patterns []*regexp.Regexp) (n int, found bool) {
	for _, pattern := range patterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			if n, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")); err == nil {
				return n, true
			}
		}
	}
	return 0, false
}
