package turn

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/core/limits"
)

const shownFates = 5

// A Fate is what became of a request. An operator's signal has no reply, so the workflows' pages show these.
type Fate struct {
	// At is zero for a request that left nothing in the journal.
	At   journal.Position `json:"at"`
	Text string           `json:"text"`
}

// Fates are the latest few, oldest first.
type Fates []Fate

// Add passes over those that it has: a session hears of its turn's more than once.
func (f Fates) Add(more ...Fate) Fates {
	for _, fate := range more {
		if fate.At == (journal.Position{}) || !slices.ContainsFunc(f, func(known Fate) bool { return known.At != (journal.Position{}) && !known.At.Before(fate.At) }) {
			f = append(slices.Clip(f[max(0, len(f)-shownFates+1):]), fate)
		}
	}
	return f
}

// Markdown has them in a code block, where no line can begin with a fence.
func (f Fates) Markdown() string {
	if len(f) == 0 {
		return ""
	}
	var lines []string
	for _, fate := range slices.Backward(f) {
		lines = append(lines, "- "+safe.Line(fate.Text))
	}
	return "\n\nWhat became of the latest requests, newest first:\n\n```text\n" + strings.Join(lines, "\n") + "\n```\n"
}

// FatesIn returns those of the requests that some items took or refused.
func FatesIn(items []journal.Item) (fates []Fate) {
	for _, item := range items {
		if text := fateOf(&item); text != "" {
			fates = append(fates, Fate{item.Position, limits.Clip(text, 256)})
		}
	}
	return fates
}

func fateOf(item *journal.Item) string {
	switch {
	case item.Refusal != nil && item.Refusal.Signal != "":
		return "REFUSED. " + journal.RefusedSignal(item.Refusal.Signal, item.Refusal.Reason).Message
	case item.Arrival != nil:
		return fmt.Sprintf("The event %s was taken, as %s.", item.Arrival.Name, item.Arrival.ID)
	case item.Resolve != nil && item.Resolve.Waking != nil && item.Resolve.Waking.EndedBy == agents.EndedByOperator:
		return fmt.Sprintf("%s was ended by %q.", item.Resolve.Callback, item.Resolve.Waking.By)
	case item.Update != nil && item.Update.Claim != nil:
		return fmt.Sprintf("%s is claimed by %q until %s.", item.Update.Callback, item.Update.Claim.Claimant, item.Update.Claim.Until.Format(time.RFC3339))
	case item.Refusal != nil:
		return fmt.Sprintf("REFUSED, about %s: %s.", item.Refusal.Callback, item.Refusal.Reason)
	case item.Notice != nil && strings.HasPrefix(item.Notice.Message, "The signal "):
		return "REFUSED. " + item.Notice.Message
	case item.Resolve != nil && item.Resolve.Answer != nil:
		return fmt.Sprintf("%s was answered by %q.", item.Resolve.Callback, item.Resolve.Answer.By)
	case item.Update != nil && (item.Update.Answer != nil || item.Update.Extension != nil || item.Update.Reassignment != nil):
		return fmt.Sprintf("%s was %s, and is still open.", item.Update.Callback, item.Update.Change)
	case item.Input != nil && item.Input.Resumes > 0:
		return fmt.Sprintf("A resume began turn %d.", item.Turn)
	case item.Input != nil && item.Input.Opens:
		return fmt.Sprintf("A message began turn %d.", item.Turn)
	case item.Input != nil:
		return fmt.Sprintf("A message joined turn %d.", item.Turn)
	case item.End != nil && item.End.Kind == journal.Interrupted:
		return fmt.Sprintf("Turn %d was stopped.", item.Turn)
	}
	return ""
}
