package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

type slackApp struct {
	destination
	api     *slack.Client
	channel string
}

var channelID = regexp.MustCompile(`^[CGD][A-Z0-9]{2,}$`)

// SlackApp returns a notifier that keeps one message up to date for each callback, in the channel with that id.
// An approval's message has buttons, which a gateway with the same app takes: see docs/slack.md.
func SlackApp(botToken, channel string, opts *Options) (agents.Notifier, error) {
	to, err := newDestination("Slack's API", cmp.Or(cmp.Or(opts, &Options{}).SlackURL, slack.APIURL), opts)
	switch botToken = strings.TrimSpace(botToken); {
	case err != nil:
		return nil, err
	case !strings.HasPrefix(botToken, "xoxb-"):
		return nil, fmt.Errorf("%w: a Slack bot token starts with xoxb-", agents.ErrInvalidArgument)
	case !channelID.MatchString(channel):
		return nil, fmt.Errorf("%w: the Slack channel must be given by its id, such as C0123456789, and not by its name", agents.ErrInvalidArgument)
	}
	return &slackApp{to, slack.New(botToken, slack.OptionAPIURL(strings.TrimRight(to.url, "/")+"/"), slack.OptionHTTPClient(to.client)), channel}, nil
}

const metadataType = "perdure_callback"

func (s *slackApp) Notify(ctx context.Context, n agents.Notification) error {
	return s.explain(s.deliver(ctx, n))
}

func (s *slackApp) deliver(ctx context.Context, n agents.Notification) error {
	key, stage := subject(n.Callback).Encode(), stageOf(n)
	earlier, err := s.find(ctx, key, n.Callback.OpenedAt)
	if err != nil {
		return err
	}
	message := s.compose(n)
	var blocks []slack.Block
	for _, block := range message.Blocks {
		blocks = append(blocks, slack.NewSectionBlock(&slack.TextBlockObject{Type: block.Text.Type, Text: block.Text.Text, Emoji: block.Text.Emoji, Verbatim: block.Text.Verbatim}, nil, nil))
	}
	content := slack.MsgOptionCompose(
		slack.MsgOptionText(message.Text, false), slack.MsgOptionBlocks(append(blocks, buttons(n)...)...), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
		slack.MsgOptionMetadata(slack.SlackMetadata{EventType: metadataType, EventPayload: map[string]any{"callback": key, "stage": stage}}))
	if earlier == nil {
		_, _, err = s.api.PostMessageContext(ctx, s.channel, content)
		return err
	}
	// A delivery that is repeated, or overtaken, must not bring back buttons.
	if shown, _ := earlier.Metadata.EventPayload["stage"].(string); shown > stage {
		return nil
	}
	_, _, _, err = s.api.UpdateMessageContext(ctx, s.channel, earlier.Timestamp, content)
	// An update alerts nobody.
	if err == nil && isOpen(n) && n.Kind != agents.NotifyOpened {
		_, _, err = s.api.PostMessageContext(ctx, s.channel, slack.MsgOptionText(message.Text, false), slack.MsgOptionTS(earlier.Timestamp), slack.MsgOptionBroadcast())
	}
	return err
}

func isOpen(n agents.Notification) bool {
	return n.Kind != agents.NotifyResolved && n.Kind != agents.NotifyEnded
}

// stageOf sorts as a callback's notifications follow each other.
func stageOf(n agents.Notification) string {
	return fmt.Sprintf("%d.%06d.%020d", map[agents.NotificationKind]int{agents.NotifyResolved: 1, agents.NotifyEnded: 2}[n.Kind], n.Callback.Revision, n.At.UnixMilli())
}

// subject has the time, since another deployment may have a callback with the same ids.
func subject(c agents.Callback) url.Values {
	return url.Values{"session": {c.SessionID}, "callback": {c.ID}, "opened": {strconv.FormatInt(c.OpenedAt.UnixMilli(), 10)}}
}

// find looks in the channel itself, so that workers need to remember nothing. It returns nil if there is no message.
func (s *slackApp) find(ctx context.Context, key string, opened time.Time) (*slack.Message, error) {
	const mostPages, clockSlack = 10, time.Minute
	query := slack.GetConversationHistoryParameters{ChannelID: s.channel, Oldest: strconv.FormatInt(opened.Add(-clockSlack).Unix(), 10), Limit: 200, IncludeAllMetadata: true}
	for range mostPages {
		page, err := s.api.GetConversationHistoryContext(ctx, &query)
		if err != nil {
			return nil, err
		}
		for _, message := range page.Messages {
			if message.Metadata.EventType == metadataType && message.Metadata.EventPayload["callback"] == key {
				return &message, nil
			}
		}
		if query.Cursor = page.ResponseMetaData.NextCursor; query.Cursor == "" {
			break
		}
	}
	return nil, nil
}

// buttons have the decision as their id, and the subject with its revision as their value.
func buttons(n agents.Notification) []slack.Block {
	if n.Callback.Kind != agents.CallbackApproval || !isOpen(n) {
		return nil
	}
	value := subject(n.Callback)
	value.Set("revision", strconv.Itoa(n.Callback.Revision))
	button := func(decision agents.Decision, label string, style slack.Style) slack.BlockElement {
		return slack.NewButtonBlockElement(string(decision), value.Encode(), slack.NewTextBlockObject(slack.PlainTextType, label, false, false)).WithStyle(style)
	}
	deny := button(agents.DecisionDeny, "Deny", slack.StyleDanger)
	if strings.HasSuffix(plain(fact{"Arguments", arguments(n)}).Text.Text, cut) {
		why := slack.NewTextBlockObject(slack.PlainTextType, "The arguments are too long to show whole, so allow this in the console.", false, false)
		return []slack.Block{slack.NewContextBlock("", why), slack.NewActionBlock("", deny)}
	}
	return []slack.Block{slack.NewActionBlock("", button(agents.DecisionAllow, "Allow", slack.StylePrimary), deny)}
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,64}$`)

func (s *slackApp) explain(err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &outbound.RetryError{Message: s.name + " asks for fewer requests", Delay: min(limited.RetryAfter, longestDelay)}
	} else if refused, ok := errors.AsType[slack.SlackErrorResponse](err); ok && errorCode.MatchString(refused.Err) {
		return fmt.Errorf("%s answered %s", s.name, refused.Err)
	} else if status, ok := errors.AsType[slack.StatusCodeError](err); ok {
		return fmt.Errorf("%s answered %d", s.name, status.Code)
	} else if err != nil {
		return fmt.Errorf("%s was not reached: %s", s.name, outbound.NetworkError(err))
	}
	return nil
}
