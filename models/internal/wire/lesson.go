package wire

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// settings are what a model may refuse in a request, whatever the conversation.
type settings struct {
	model, effort string
	// temperature is +Inf if there is none.
	temperature float64
	tools       bool
}

func settingsOf(req *agents.ModelRequest) settings {
	return settings{req.Model, req.ReasoningEffort, *cmp.Or(req.Temperature, new(math.Inf(1))), len(req.Tools) > 0}
}

// A lesson is what refusals have taught of a model. What each takes changes
// too often for a table, and a name may say nothing of the model behind it.
type lesson struct {
	effort        string
	noTemperature bool
	mostImages    int
}

func (l lesson) apply(req agents.ModelRequest) agents.ModelRequest {
	req.ReasoningEffort = l.effort
	if l.noTemperature {
		req.Temperature = nil
	}
	return req
}

var (
	temperatureWords = []string{"temperature", "greedy sampling"}
	effortRefusal    = regexp.MustCompile(`(?i)reasoning.?effort|\beffort\b|thinking.?(level|budget)|thinking\.type|not support (thinking|reasoning)`)
	// wholeWord keeps a name such as mistral-medium-latest in one piece.
	wholeWord   = regexp.MustCompile(`[\w-]+`)
	imageLimits = patterns(`(?:at most|up to) (NUMBER) image`, `images,? exceed\w* the maximum (?:allowed )?of (NUMBER)`)
)

// A learning changes a lesson in the course of one call. No change is made twice.
type learning struct {
	lesson
	asked   settings
	refused []Effort
}

func (m *Model) recall(req *agents.ModelRequest) *learning {
	l := &learning{asked: settingsOf(req), lesson: lesson{effort: req.ReasoningEffort, mostImages: math.MaxInt}}
	if known, ok := m.lessons.Load(l.asked); ok {
		l.lesson = known.(lesson)
	}
	return l
}

// remember is for a lesson that has worked, since a refusal may be misread.
func (m *Model) remember(l *learning) {
	if l.lesson != (lesson{effort: l.asked.effort, mostImages: math.MaxInt}) {
		m.lessons.Store(l.asked, l.lesson)
	}
}

// learn says whether the lesson has changed so as to avoid a refusal.
func (l *learning) learn(refusal string) bool {
	if most, stated := numberIn(refusal, imageLimits); stated && most < l.mostImages {
		l.mostImages = most
		return true
	}
	if holdsAny(refusal, temperatureWords) && !l.noTemperature && !math.IsInf(l.asked.temperature, 1) {
		l.noTemperature = true
		return true
	}
	return effortRefusal.MatchString(refusal) && l.changeEffort(strings.ToLower(refusal))
}

func (l *learning) changeEffort(refusal string) bool {
	asked, err := ParseEffort(l.asked.effort)
	if err != nil {
		// It may be misspelt, which the refusal will show.
		return false
	}
	sent, _ := ParseEffort(l.effort) // it is the one asked for, or was chosen here
	l.refused = append(l.refused, sent)

	var choices []Effort
	for _, w := range wholeWord.FindAllString(refusal, -1) {
		if named, err := ParseEffort(w); err == nil {
			choices = append(choices, named)
		}
	}
	slices.SortFunc(choices, func(a, b Effort) int {
		return cmp.Or(a.distance(asked)-b.distance(asked), a.distance(EffortHigh)-b.distance(EffortHigh))
	})
	if asked != EffortUnset {
		// Nearly every model that takes an effort has low and high.
		choices = append(choices, min(max(asked, EffortLow), EffortHigh), EffortUnset)
	}
	if strings.Contains(refusal, toolsNeedResponses) {
		choices = append(choices, EffortNone)
	}
	for _, choice := range choices {
		if !slices.Contains(l.refused, choice) {
			l.effort = choice.String()
			return true
		}
	}
	return false
}
