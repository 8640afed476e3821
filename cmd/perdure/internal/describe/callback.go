package describe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/signals"
)

// Callback returns what someone needs to know to answer, in lines that are already escaped.
func Callback(c agents.Callback, now time.Time) (lines []string) {
	fact := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-10s %s", label+":", safe.Line(value)))
		}
	}
	fact("Asked", Clock(c.OpenedAt)+by(Asker(c)))
	b := cmp.Or(c.Background, &agents.Background{})
	fact("For", cmp.Or(b.Requester, c.Owner))
	fact("Title", b.Title)
	for _, remark := range b.Request {
		fact("Request", remark.Text)
	}
	fact("Task", b.Task)
	fact("Agent", b.LastWords)
	for _, remark := range b.Since {
		fact("SINCE", fmt.Sprintf("%s wrote: %s", cmp.Or(remark.By, "someone"), remark.Text))
	}
	for _, m := range b.Mandates {
		if line := m.Name + ": " + m.String() + " until " + Clock(m.Until); m.Beyond {
			fact("BEYOND", line+"; to allow this call goes beyond it")
		} else {
			fact("Mandate", line)
		}
	}
	fact("Hook", c.Hook)
	if !c.Deadline.IsZero() {
		fact("Expires", fmt.Sprintf("%s, %s", Clock(c.Deadline), timeLeft(c.Deadline.Sub(now))))
	}
	fact("Approvers", strings.Join(c.Approvers, ", "))
	if c.Quorum > 1 {
		fact("Allows", Tally(c))
	}
	for _, allow := range c.Allows {
		lines = append(lines, safe.Line(fmt.Sprintf("%10s %s, %s%s", "", allow.By, Clock(allow.At), because(allow.Reason))))
	}
	if len(c.ApprovedBy) > 0 {
		fact("Earlier", "allowed by "+strings.Join(c.ApprovedBy, ", "))
	}
	for _, edit := range b.Edits {
		fact("Edited", fmt.Sprintf("%s%s, from %s%s", Clock(edit.At), by(edit.By), safe.JSON(string(edit.Before)), because(edit.Reason)))
	}
	for _, answer := range b.Queued {
		fact("QUEUED", Answer(answer)+"; no worker has taken it up yet, and it counts before any later answer")
	}
	if c.Editable != nil {
		fact("Editable", cmp.Or(strings.Join(c.Editable, ", "), "nothing"))
	}
	if c.Revision > 0 {
		fact("Revision", fmt.Sprintf("%d: an approver edited the arguments", c.Revision))
	}
	for _, source := range c.Sources {
		fact("Sign in", fmt.Sprintf("%s (%s, %s)", source.Name, source.ID, source.Mode))
	}
	if c.Kind == agents.CallbackQuestion {
		if c.Question != c.Title {
			fact("Question", c.Question)
		}
		for i, choice := range c.Choices {
			fact(fmt.Sprint("Choice ", i+1), choice)
		}
		return lines
	}
	fact("Question", string(c.Raw))
	fact("Tool", c.Tool.ID)
	if len(c.Input) > 0 {
		lines = slices.AppendSeq(lines, strings.SplitSeq("Arguments: "+Arguments(c.Input), "\n"))
	}
	return lines
}

// Place names a callback's session and turn. A doubt that a fork took over has no turn.
func Place(c agents.Callback) string { return strings.TrimSuffix(c.SessionID+", "+c.TurnID, ", ") }

// Asker names the agent that a callback comes from.
func Asker(c agents.Callback) string {
	if signals.RootOf(c.SessionID) != c.SessionID {
		return "the subagent " + c.Agent
	}
	return c.Agent
}

// Arguments lays out arguments whole and undecoded, so that no number is
// rounded and no key is reordered or dropped. They are escaped.
func Arguments(arguments json.RawMessage) string {
	var text bytes.Buffer
	if err := json.Indent(&text, arguments, "", "  "); err != nil {
		return safe.Line(string(arguments))
	}
	return safe.JSON(strings.TrimSpace(text.String()))
}

// Answerer says who answers a callback that is not an approval.
func Answerer(c agents.Callback) string {
	switch c.Kind {
	case agents.CallbackClientTool:
		return "The application that declared this tool runs it and answers."
	case agents.CallbackDoubt:
		return "Its outcome is unknown. Later calls of the tool are held until you say whether it happened."
	case agents.CallbackQuestion:
		return "The agent asks, and takes any answer."
	case agents.CallbackSignIn:
		if slices.ContainsFunc(c.Sources, func(source agents.SignInSource) bool { return source.OAuth != "" }) {
			return "The session's owner signs in, here or in the console."
		}
		return "The application answers once its user has signed in."
	}
	return fmt.Sprintf("This release cannot answer a callback of the kind %q.", c.Kind)
}

// Terms says who must allow a call.
func Terms(t agents.ApprovalTerms) string {
	who := "anyone"
	if len(t.Approvers) > 0 {
		who = fmt.Sprintf("%d of %s", max(t.Quorum, 1), strings.Join(t.Approvers, ", "))
	}
	if !t.OwnerMayAnswer {
		who += ", and not the session's owner"
	}
	if t.Timeout > 0 {
		who += ", with" + timeLeft(t.Timeout)
	}
	return who
}

// Tally counts an approval's allows against its quorum.
func Tally(c agents.Callback) string { return fmt.Sprintf("%d of %d", len(c.Allows), c.Quorum) }

// Change says what happened to a callback that stays open.
func Change(e *agents.CallbackUpdated) string {
	switch {
	case e.Answer != nil:
		return fmt.Sprintf("%s (%s allows)", Answer(*e.Answer), Tally(e.Callback))
	case e.Extension != nil:
		return Extension(*e.Extension)
	case e.Reassignment != nil:
		return Reassignment(*e.Reassignment)
	case e.Change == agents.ChangeClaimed && e.Callback.Claim == nil:
		return "released by the process that had claimed it"
	case e.Change == agents.ChangeEscalated:
		return Escalation(e.Callback.Approvers)
	}
	return string(e.Change)
}

func Escalation(approvers []string) string {
	if len(approvers) == 0 {
		return "escalated"
	}
	return "escalated; the approvers are now " + strings.Join(approvers, ", ")
}

func Extension(e agents.Extension) string {
	return "extended to " + Clock(e.Deadline) + by(e.By) + because(e.Reason)
}

func Reassignment(r agents.Reassignment) string {
	return "reassigned to " + strings.Join(r.Approvers, ", ") + by(r.By) + because(r.Reason)
}

func Resolution(callbackID string, resolution agents.Resolution, answer *agents.Answer) string {
	switch {
	case answer != nil:
		return Answer(*answer)
	case resolution == agents.ResolutionClosed && journal.KindOf(callbackID).Rules().Outlives:
		return "closed unsettled when its session ended"
	case resolution == agents.ResolutionClosed:
		return "closed when its turn ended"
	}
	return string(resolution)
}

func Answer(a agents.Answer) string {
	what := "answered"
	switch {
	case a.Happened != nil && *a.Happened:
		what = "settled as happened"
	case a.Happened != nil:
		what = "settled as not happened"
	case a.Decision == agents.DecisionDeny:
		what = "denied"
	case a.Decision == agents.DecisionAllow:
		what = "approved"
	case len(a.Connected)+len(a.Denied) > 0:
		what = fmt.Sprintf("answered (connected %v, refused %v)", a.Connected, a.Denied)
	}
	if a.Scope == agents.ScopeSession {
		what += " for the session"
	}
	what += by(a.By)
	if len(a.Arguments) > 0 {
		what += " with the arguments " + safe.JSON(string(a.Arguments))
	}
	return what + because(cmp.Or(a.Text, a.Reason))
}

func by(name string) string {
	switch name {
	case "":
		return ""
	case agents.ByLateReturn:
		return " by the call's late return"
	case agents.ByReconciler:
		return " by the tool's reconciler"
	}
	return " by " + name
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

func Clock(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// timeLeft rounds down, so that nobody counts on time that they do not have.
func timeLeft(d time.Duration) string {
	hours := int(d.Hours())
	switch {
	case d < time.Second:
		return "due now"
	case d < time.Minute:
		return fmt.Sprintf("in %ds", int(d.Seconds()))
	case hours == 0:
		return fmt.Sprintf("in %dm", int(d.Minutes()))
	case hours < 24:
		return fmt.Sprintf("in %dh%dm", hours, int(d.Minutes())%60)
	}
	return fmt.Sprintf("in %dd%dh", hours/24, hours%24)
}
