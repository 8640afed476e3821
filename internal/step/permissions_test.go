package step

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/perdure-run/agents"
)

func TestTheStrictestTermsOfALineHold(t *testing.T) {
	type terms = agents.ApprovalTerms
	asking := func(own terms) *agents.Agent {
		return &agents.Agent{PermissionMode: agents.PermissionAsk, Approvals: own}
	}
	personal, lead := terms{OwnerMayAnswer: true}, terms{Approvers: []string{"lead"}}
	toOneself := &agents.Agent{Permissions: &agents.PermissionPolicy{Default: agents.DecisionAsk, Rules: []agents.PermissionRule{
		{Tools: []string{"*"}, When: []agents.ArgumentPattern{{Argument: "to", Pattern: "me"}}, Decision: agents.DecisionAsk, Approvals: &personal},
	}}}
	for name, c := range map[string]struct {
		line Lineage
		want []terms
	}{
		"a subagent cannot let the owner in":        {Lineage{asking(terms{}), {Approvals: personal}}, []terms{{}}},
		"nor can a tier that only may apply":        {Lineage{toOneself}, []terms{{}}},
		"a subagent inherits leave for the owner":   {Lineage{asking(personal), asking(terms{})}, []terms{personal}},
		"a root that does not ask has no say":       {Lineage{{}, asking(personal)}, []terms{personal}},
		"a timeout takes no approver away":          {Lineage{{Approvals: lead}, asking(terms{Timeout: time.Hour})}, []terms{{Approvers: lead.Approvers, Timeout: time.Hour}}},
		"named approvers make anyone else needless": {Lineage{asking(terms{}), asking(lead)}, []terms{lead}},
	} {
		assert.Equal(t, c.want, c.line.Decide(Question{Tool: agents.ToolSpec{ID: "shop.refund"}, Arguments: []byte("{}"), Least: agents.DecisionAllow}).Terms, name)
	}
}
