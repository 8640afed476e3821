package anthropic

import (
	"regexp"
	"slices"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/models/internal/wire"
)

const minBudget = 1024

// alwaysThinking matches the models whose thinking cannot be turned off.
var alwaysThinking = regexp.MustCompile(`claude-(fable|mythos)`)

type thinking struct {
	Type    string `json:"type"`
	Budget  int    `json:"budget_tokens,omitempty"`
	Display string `json:"display,omitempty"`
}

func (t *thinking) on() bool { return t != nil && t.Type != "disabled" }

// think asks for the nearest effort that the model has.
func (r *request) think(generation wire.Generation, effort wire.Effort) {
	switch {
	case generation.Before(4.6):
		// Half of the cap is kept for the answer.
		if budget := min(effort.Budget(), r.MaxTokens/2); budget >= minBudget && !generation.Before(3.7) && r.turnMayThink() {
			r.Thinking = &thinking{Type: "enabled", Budget: budget}
		} else {
			r.dropThinking()
		}
	case effort == wire.EffortUnset:
	case effort == wire.EffortNone && !alwaysThinking.MatchString(r.Model):
		r.Thinking = &thinking{Type: "disabled"}
		r.dropThinking()
	default:
		if effort == wire.EffortXHigh && generation.Before(4.7) {
			effort = wire.EffortHigh
		}
		r.Thinking, r.OutputConfig.Effort = &thinking{Type: "adaptive", Display: "summarized"}, max(effort, wire.EffortLow).String()
	}
}

// turnMayThink is false within a round of tool calls that did not begin with
// signed thinking, as one that another model began. A budget is refused there.
func (r *request) turnMayThink() bool {
	may, results := true, false
	for _, m := range slices.Backward(r.Messages) {
		switch {
		case m.Role == agents.RoleUser:
			results = results || m.holdsResults()
		case !results:
			return may
		default:
			may, results = slices.IndexFunc(m.Content, block.isThinking) == 0, false
		}
	}
	return may
}

func (r *request) dropThinking() {
	for i, m := range r.Messages {
		r.Messages[i].Content = slices.DeleteFunc(m.Content, block.isThinking)
	}
}
