package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
)

type slackWebhook struct{ destination }

// Slack returns a notifier that posts to one of Slack's incoming webhooks,
// whose URL is a secret. Slack cannot tell a repeated delivery, so one may show twice.
func Slack(webhookURL string, opts *Options) (agents.Notifier, error) {
	to, err := newDestination("the Slack webhook", webhookURL, opts)
	if err != nil {
		return nil, err
	}
	return &slackWebhook{to}, nil
}

type slackMessage struct {
	// Text shows in a phone's banner. Slack parses it, so it has only our own words.
	Text        string       `json:"text"`
	Blocks      []slackBlock `json:"blocks"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
}

func (s *slackWebhook) Notify(ctx context.Context, n agents.Notification) error {
	body, err := json.Marshal(s.compose(n))
	if err != nil {
		return err
	}
	return s.post(ctx, body, http.Header{})
}

func (d destination) compose(n agents.Notification) slackMessage {
	message := slackMessage{Text: headline(n)}
	message.Blocks = []slackBlock{markup("*" + message.Text + "*"), plain(facts(n)...)}
	if c := n.Callback; c.Kind == agents.CallbackQuestion {
		message.Blocks = append(message.Blocks, plain(fact{"Question", c.Question}, fact{"Choices", strings.Join(c.Choices, "; ")}, fact{"Answer", cmp.Or(n.Answer, &agents.Answer{}).Text}))
	} else if shown := arguments(n); shown != "" {
		message.Blocks = append(message.Blocks, plain(fact{"Arguments", shown}))
	}
	message.Blocks = append(message.Blocks, background(n.Callback.Background)...)
	if link := d.link(n.Callback); link != "" {
		message.Blocks = append(message.Blocks, markup("<"+strings.ReplaceAll(link, "&", "&amp;")+"|Open in the console>"))
	}
	return message
}

func headline(n agents.Notification) string {
	if n.Callback.Kind == agents.CallbackDoubt {
		return doubtHeadline(n)
	}
	if n.Callback.Kind == agents.CallbackQuestion && n.Kind == agents.NotifyOpened {
		return "An agent has a question"
	}
	if n.Kind == agents.NotifyEnded {
		return "The approved call " + outcome(n)
	}
	subject := cmp.Or(map[agents.CallbackKind]string{
		agents.CallbackApproval: "Approval", agents.CallbackQuestion: "Question", agents.CallbackSignIn: "Sign-in", agents.CallbackClientTool: "Client tool call",
	}[n.Callback.Kind], "Callback")
	return subject + " " + cmp.Or(map[agents.NotificationKind]string{
		agents.NotifyOpened:     "needed",
		agents.NotifyReminded:   "still waiting",
		agents.NotifyEscalated:  "escalated",
		agents.NotifyEdited:     "edited: earlier allows no longer count",
		agents.NotifyReassigned: "reassigned",
		agents.NotifyResolved:   ending(n),
	}[n.Kind], "updated")
}

func doubtHeadline(n agents.Notification) string {
	switch {
	case n.Kind == agents.NotifyReassigned:
		return "A doubt was reassigned: did the call happen?"
	case n.Kind != agents.NotifyResolved:
		return "A call's outcome is unknown: did it happen?"
	case n.Answer == nil || n.Answer.Happened == nil:
		return "A call's outcome is still unknown, and its session has ended"
	case *n.Answer.Happened:
		return "Doubt settled: the call happened"
	}
	return "Doubt settled: the call did not happen"
}

func ending(n agents.Notification) string {
	switch {
	case n.Resolution == agents.ResolutionExpired:
		return "expired"
	case n.Resolution != agents.ResolutionAnswered:
		return "closed without an answer"
	case n.Answer != nil && n.Answer.Decision == agents.DecisionAllow:
		return "given"
	case n.Answer != nil && n.Answer.Decision == agents.DecisionDeny:
		return "denied"
	}
	return "answered"
}

func facts(n agents.Notification) []fact {
	c, answer := n.Callback, cmp.Or(n.Answer, &agents.Answer{})
	all := []fact{
		{"Request", c.Title}, {"Tool", c.Tool.ID}, {"Agent", c.Agent}, {"Session", c.SessionID}, {"Callback", c.ID},
		{"Calls on", strings.Join(n.To, ", ")}, {"By", answer.By}, {"Reason", answer.Reason},
	}
	if n.Kind == agents.NotifyResolved || n.Kind == agents.NotifyEnded {
		return append(all, fact{"Allowed by", strings.Join(allowers(n), ", ")}, fact{"At", clock(n.At)}, fact{"The call", outcome(n)})
	}
	all = append(all, fact{"Approvers", strings.Join(c.Approvers, ", ")})
	if c.Quorum > 1 {
		all = append(all, fact{"Allows", fmt.Sprintf("%d of %d", len(c.Allows), c.Quorum)})
	}
	if !c.Deadline.IsZero() {
		all = append(all, fact{"Expires", clock(c.Deadline)})
	}
	return all
}

func clock(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// allowers names all whose allows stand, for a call that was not turned down.
func allowers(n agents.Notification) []string {
	allows := n.Callback.Allows
	switch last := n.Answer; {
	case n.Kind == agents.NotifyEnded:
	case last == nil || last.Decision != agents.DecisionAllow:
		return nil
	case len(last.Arguments) > 0:
		return []string{last.By}
	default:
		allows = append(slices.Clip(allows), *last)
	}
	people := slices.Clone(n.Callback.ApprovedBy)
	for _, allow := range allows {
		people = append(people, allow.By)
	}
	return people
}

func outcome(n agents.Notification) string {
	if n.Outcome == agents.OutcomeRan && n.IsError {
		return "ran, and failed"
	}
	return map[agents.Outcome]string{agents.OutcomeRan: "ran", agents.OutcomeNotRun: "did not run", agents.OutcomeUnknown: "may or may not have happened"}[n.Outcome]
}

// arguments gives those that will run, which an answer may have edited.
func arguments(n agents.Notification) string {
	text := n.Callback.Input
	if n.Answer != nil && len(n.Answer.Arguments) > 0 {
		text = n.Answer.Arguments
	}
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return string(text)
	}
	return compact.String()
}
