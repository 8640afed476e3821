package agentfile

import (
	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/notify"
)

func (d *decoder) notifier(v value) agents.Notifier {
	o := d.object(v, "webhook", "slack")
	switch {
	case o.flawed:
		return nil
	case len(o.members) != 1:
		d.fail(v.line, `a notifier is either webhook or slack; give each its own item, starting with "-"`)
		return nil
	case o.get("webhook").node != nil:
		return d.webhook(o.get("webhook"))
	}
	return d.slack(o.get("slack"))
}

func (d *decoder) webhook(v value) agents.Notifier {
	before := len(d.mistakes)
	o := d.object(v, "url", "url_env", "secret_env", "console_url")
	if o.get("url").set() == o.get("url_env").set() && !o.flawed {
		d.fail(v.line, "webhook needs either url or url_env")
	}
	url := d.url(o.get("url"), "https://example.com/hooks/approvals", "url_env") + d.secret(o.get("url_env"))
	secret := d.secret(d.required(o, "secret_env", "secret_env: WEBHOOK_SECRET"))
	notifier, err := notify.Webhook(url, secret, d.notifyOptions(o))
	if len(d.mistakes) == before {
		d.check(v.line, err)
	}
	return notifier
}

func (d *decoder) slack(v value) agents.Notifier {
	before := len(d.mistakes)
	o := d.object(v, "url_env", "bot_token_env", "channel", "api_url", "console_url")
	var notifier agents.Notifier
	var err error
	switch isApp := o.get("bot_token_env").set() || o.get("channel").set() || o.get("api_url").set(); {
	case isApp && o.get("url_env").set():
		d.fail(v.line, "slack needs either url_env, for a webhook, or bot_token_env and channel, for an app with buttons")
	case isApp:
		token := d.secret(d.required(o, "bot_token_env", "bot_token_env: SLACK_BOT_TOKEN"))
		notifier, err = notify.SlackApp(token, d.word(d.required(o, "channel", "channel: C0123456789")), d.notifyOptions(o))
	default:
		notifier, err = notify.Slack(d.secret(d.required(o, "url_env", "url_env: SLACK_WEBHOOK_URL")), d.notifyOptions(o))
	}
	if len(d.mistakes) == before {
		d.check(v.line, err)
	}
	return notifier
}

func (d *decoder) notifyOptions(o object) *notify.Options {
	return &notify.Options{ConsoleURL: d.word(o.get("console_url")), SlackURL: d.word(o.get("api_url"))}
}
