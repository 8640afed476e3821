package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/names"
	"github.com/perdure-run/agents/internal/base/outbound"
	"github.com/perdure-run/agents/starter"
)

// Slack is an app whose Allow and Deny buttons the gateway takes. It connects to Slack, and so needs no public address.
type Slack struct {
	AppToken, BotToken string
	// Users gives the name of an approver for each Slack user id. Nobody else can answer.
	Users map[string]string
	// URL is the Web API's. Empty means https://slack.com/api.
	URL string
}

var slackUserID = regexp.MustCompile(`^[UW][A-Z0-9]{2,}$`)

func (s *Slack) validate() error {
	switch {
	case s == nil:
		return nil
	case !strings.HasPrefix(s.AppToken, "xapp-") || !strings.HasPrefix(s.BotToken, "xoxb-"):
		return errors.New("a Slack app token starts with xapp-, and a bot token with xoxb-")
	case len(s.Users) == 0:
		return errors.New("the Slack app has no users, so nobody could answer")
	}
	for id, name := range s.Users {
		if !slackUserID.MatchString(id) {
			return fmt.Errorf("%.40q is not a Slack user's id, such as U0123456789; a display name would not do, since anyone can take one", id)
		} else if names.CheckPerson(name) != nil || name == agents.ByLateReturn || name == agents.ByReconciler {
			return fmt.Errorf("the Slack user %s needs the name of an approver", id)
		}
	}
	_, err := parseURL("the address of Slack's API", cmp.Or(s.URL, slack.APIURL))
	return err
}

// slackButtons takes the presses of the buttons that notify.SlackApp makes.
type slackButtons struct {
	*Gateway
	api   *slack.Client
	users map[string]string
}

const (
	slackTimeout = 15 * time.Second
	slackPause   = 30 * time.Second
)

func (g *Gateway) listenToSlack(app *Slack) {
	api := slack.New(app.BotToken, slack.OptionAppLevelToken(app.AppToken), slack.OptionHTTPClient(&http.Client{Timeout: slackTimeout}),
		slack.OptionAPIURL(strings.TrimRight(strings.TrimSpace(cmp.Or(app.URL, slack.APIURL)), "/")+"/"))
	b, socket := &slackButtons{g, api, maps.Clone(app.Users)}, socketmode.New(api)
	go b.receive(socket)
	go func() {
		// The library reconnects by itself, unless Slack refuses the token.
		for err := socket.RunContext(g.stopping); g.stopping.Err() == nil; err = socket.RunContext(g.stopping) {
			b.warn("Slack refuses the connection, so its buttons do nothing", err)
			select {
			case <-time.After(slackPause):
			case <-g.stopping.Done():
			}
		}
	}()
}

// warn leaves out an error's own text, which may have the connection's ticket.
func (b *slackButtons) warn(what string, err error) {
	cause := outbound.NetworkError(err)
	if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok {
		cause = refused.Err
	}
	b.logger.Warn(what, "cause", cause)
}

func (b *slackButtons) receive(socket *socketmode.Client) {
	for {
		select {
		case <-b.stopping.Done():
			return
		case event := <-socket.Events:
			if event.Request != nil && event.Request.EnvelopeID != "" {
				_ = socket.AckCtx(b.stopping, event.Request.EnvelopeID, nil) // failing that, Slack shows the user a warning
			}
			switch data := event.Data.(type) {
			case *slack.ConnectionErrorEvent:
				b.warn("Slack cannot be reached", data.ErrorObj)
			case slack.InteractionCallback:
				for _, action := range data.ActionCallback.BlockActions {
					go b.press(data.Channel.ID, data.User.ID, action)
				}
			}
		}
	}
}

// press tells its user alone what came of it. The worker's notifier changes the message for all.
func (b *slackButtons) press(channel, user string, action *slack.BlockAction) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.stopping), time.Minute)
	defer cancel()
	words := slack.NewTextBlockObject(slack.PlainTextType, b.answer(ctx, user, action), false, false)
	if _, err := b.api.PostEphemeralContext(ctx, channel, user, slack.MsgOptionText("About your answer", false), slack.MsgOptionBlocks(slack.NewSectionBlock(words, nil, nil))); err != nil {
		b.warn("a Slack user was not told what came of their answer", err)
	}
}

func (b *slackButtons) answer(ctx context.Context, user string, action *slack.BlockAction) string {
	const gone = "That approval is not known here, so nothing was done."
	name, known := b.users[user]
	if !known {
		return "Your Slack account is not that of an approver, so nothing was done. Its id is " + user + "."
	}
	value, _ := url.ParseQuery(action.Value) // what is malformed names no approval
	revision, _ := strconv.Atoi(value.Get("revision"))
	session := b.client.As(name).Session(value.Get("session"))
	state, err := session.Callback(ctx, value.Get("callback"))
	var result *starter.AnswerResult
	if err == nil {
		if state == nil || state.Callback.Kind != agents.CallbackApproval || strconv.FormatInt(state.Callback.OpenedAt.UnixMilli(), 10) != value.Get("opened") {
			return gone
		}
		answer := agents.Answer{Decision: agents.Decision(action.ActionID), Revision: revision, By: name}
		result, err = session.Answer(ctx, state.Callback.ID, answer, &starter.AnswerOptions{IdempotencyKey: digest("slack\x00" + user + "\x00" + action.ActionTs)})
	}
	_, pending := errors.AsType[*agents.PendingError](err)
	switch {
	case errors.Is(err, agents.ErrSessionNotFound):
		return gone
	case errors.Is(err, agents.ErrNotApprover):
		return "You may not answer this approval as " + name + ", so nothing was done."
	case errors.Is(err, agents.ErrInvalidArgument):
		return "Nothing was done: you have allowed this already, or its arguments were edited since they were shown."
	case pending:
		return "Your answer is stored, and waits for a worker."
	case err != nil:
		b.logger.Error("an answer from Slack was not confirmed", "session", session.ID(), "error", err)
		return "Your answer was not confirmed. If the message does not change, press the button again."
	case result.Status == starter.AlreadySettled, result.Status == starter.NotFound:
		return "It was settled before your answer arrived, so nothing was done."
	case result.Status == starter.Counted:
		return "Your allow is counted, as " + name + ". More are needed."
	}
	return "Your answer settled it, as " + name + "."
}
