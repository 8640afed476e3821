package check

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/starter"
)

// answers requires that all who answered an approval were told of the one answer that is stored.
func (c *checker) answers() {
	resolutions := c.resolutions()
	for _, answer := range c.Answers {
		resolved := resolutions[answer.CallbackID]
		if resolved == nil {
			c.report(FalseAnswer, "%s was never resolved", answer.CallbackID)
			continue
		}
		want := starter.AnswerResult{Status: starter.AlreadySettled, Resolution: resolved.Resolution, Answer: resolved.Answer}
		if counted(answer, resolved) {
			want.Status = starter.Answered
		}
		// An ancestor no longer knows a subagent's callback once that is settled.
		late := answer.AtAncestor && want.Status == starter.AlreadySettled && answer.Told.Status == starter.NotFound
		if !late && show(answer.Told) != show(want) {
			c.report(FalseAnswer, "%s: told %s, want %s", answer.CallbackID, show(answer.Told), show(want))
		}
	}
}

func (c *checker) resolutions() map[string]*agents.CallbackResolved {
	byCallback := map[string]*agents.CallbackResolved{}
	for _, resolved := range Events[*agents.CallbackResolved](c.Stored) {
		byCallback[resolved.CallbackID] = resolved
	}
	return byCallback
}

func counted(answer Answer, resolved *agents.CallbackResolved) bool {
	return resolved != nil && resolved.Answer != nil &&
		resolved.Answer.Decision == answer.Given.Decision && resolved.Answer.Reason == answer.Given.Reason
}
