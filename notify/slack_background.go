package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
)

// mostListed keeps each of a list's items long enough to read.
const mostListed = 5

func background(b *agents.Background) (blocks []slackBlock) {
	if b == nil {
		return nil
	}
	said := func(label string, remarks []agents.Remark) (facts []fact) {
		for _, remark := range remarks[max(0, len(remarks)-mostListed):] {
			facts = append(facts, fact{label, strings.TrimPrefix(remark.By+": ", ": ") + remark.Text})
		}
		return facts
	}
	var edits, mandates []fact
	for _, m := range b.Mandates {
		// The mandates that the call would go beyond come first, so that none of those is left out.
		if line := m.String() + " of " + m.Name; m.Beyond {
			mandates = slices.Insert(mandates, 0, fact{"To allow goes beyond a mandate", line})
		} else {
			mandates = append(mandates, fact{"Mandate", line})
		}
	}
	for _, edit := range b.Edits[max(0, len(b.Edits)-mostListed):] {
		edits = append(edits, fact{"Edit", fmt.Sprintf("%s changed them from %s", cmp.Or(edit.By, "someone"), edit.Before)})
	}
	for _, facts := range [][]fact{
		mandates[:min(len(mandates), mostListed)], edits, {{"Asked for by", b.Requester}, {"Session title", b.Title}}, said("They wrote", b.Request),
		{{"The subagent's task", b.Task}, {"The agent last said", b.LastWords}}, said("Written since", b.Since),
	} {
		if block := plain(facts...); block.Text.Text != "" {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
