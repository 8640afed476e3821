package workflows

import (
	"cmp"
	"slices"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/core/journal"
)

// summarize says in one line what a marker records. The line is Markdown in the
// Temporal UI, so it has only words of our own, and nothing that anyone wrote.
func summarize(batch journal.Batch) string {
	const most = 5
	items := batch.Items
	if batch.Resumed {
		// The rest repeats what the turn's own markers have told.
		items = items[max(0, slices.IndexFunc(items, func(item journal.Item) bool { return item.End != nil })):]
	}
	var words []string
	for _, item := range items {
		if word := wordFor(item.Fact); word != "" && !slices.Contains(words, word) && len(words) < most {
			words = append(words, word)
		}
	}
	if len(words) == 0 && len(batch.Receipts) > 0 && batch.Receipts[0].Repeat {
		words = append(words, "request repeated")
	} else if len(words) == 0 && len(batch.Receipts) > 0 {
		words = append(words, "request "+string(batch.Receipts[0].Verdict))
	}
	return "Journal: " + cmp.Or(strings.Join(words, ", "), "bookkeeping")
}

func wordFor(fact journal.Fact) string {
	switch {
	case fact.Waiting:
		return "waiting for a message"
	case fact.Input != nil && fact.Input.Resumes > 0:
		return "resumed"
	case fact.Input != nil:
		return "message"
	case fact.Step:
		return "model called"
	case fact.Compacted != nil:
		return "compacted"
	case fact.Repaired != nil:
		return "context repaired"
	case fact.Update != nil:
		return "callback " + string(fact.Update.Change)
	case fact.Judged != nil:
		return "call judged again"
	case fact.Vetted != nil:
		return "import screened"
	case fact.Aside() && fact.Wait != nil:
		return waitWord(fact) + " opened"
	case fact.Aside():
		return waitWord(fact) + " ended"
	case fact.Arrival != nil:
		return "event received"
	case fact.Detached != nil:
		return "task put in the background"
	case fact.Again != nil:
		return "tool to be tried again"
	case fact.Speaking:
		return "reply begun"
	case fact.Reply != nil && fact.Reply.Failure != nil:
		return "model call failed"
	case fact.Reply != nil:
		return "reply"
	case fact.Wait != nil:
		return "callback opened"
	case fact.Resolve != nil:
		return "callback " + string(fact.Resolve.Resolution)
	case fact.Refusal != nil && fact.Refusal.Signal != "":
		return fact.Refusal.Signal + " refused"
	case fact.Refusal != nil:
		return "answer refused"
	case fact.Run != "", fact.Launch != nil:
		return "tool started"
	case fact.Spawned != "":
		return "subagent started"
	case fact.Result != nil && fact.Result.Outcome == agents.OutcomeUnknown:
		return "tool's outcome unknown"
	case fact.Ran != nil, fact.Result != nil:
		return "tool result"
	case fact.Notice != nil:
		return "notice"
	case fact.End != nil:
		return "turn " + fact.End.Kind
	case fact.Close != nil:
		return "session ended"
	}
	return ""
}

func waitWord(fact journal.Fact) string {
	kind, _ := fact.WaitKind()
	return cmp.Or(map[journal.Kind]string{journal.Event: "wait for an event", journal.Tasks: "wait for tasks"}[kind], string(kind))
}
