package notify_test

import (
	"encoding/json"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/notify"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	m.Run()
}

const (
	oldSecret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	newSecret = "whsec_BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBB"
)

type delivery struct {
	header http.Header
	body   []byte
}

func receiver(t *testing.T) (string, chan delivery) {
	deliveries := make(chan delivery, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		deliveries <- delivery{r.Header, body}
	}))
	t.Cleanup(server.Close)
	return server.URL, deliveries
}

func opened() agents.Notification {
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	return agents.Notification{ID: "s.1/c1/opened", Kind: agents.NotifyOpened, At: at, Callback: agents.Callback{
		ID: "c1", SessionID: "s.1", Agent: "payer", Kind: agents.CallbackApproval, Title: "Run client.pay?", Deadline: at.Add(time.Hour),
		Tool:  agents.ToolSpec{ID: "client.pay", InputSchema: json.RawMessage(`{}`)},
		Input: json.RawMessage(`{"euros":9800}`), Approvers: []string{"treasurer", "controller"}, Quorum: 2,
	}}
}

// Rules: L3.
func TestWebhookVerifiesWithTheStandardLibraryAndKeepsItsID(t *testing.T) {
	url, deliveries := receiver(t)
	webhook, err := notify.Webhook(url, newSecret+" "+oldSecret+"\n", nil)
	require.NoError(t, err)
	other := opened()
	other.ID += "2"
	var ids []string
	for _, n := range []agents.Notification{opened(), opened(), other} {
		require.NoError(t, webhook.Notify(t.Context(), n))
		got := <-deliveries
		for secret, valid := range map[string]bool{oldSecret: true, newSecret: true, strings.ReplaceAll(oldSecret, "A", "C"): false} {
			verifier, err := standardwebhooks.NewWebhook(secret)
			require.NoError(t, err)
			assert.Equal(t, valid, verifier.Verify(got.body, got.header) == nil)
		}
		var payload notify.Payload
		require.NoError(t, json.Unmarshal(got.body, &payload))
		assert.Equal(t, notify.Payload{Type: "callback.opened", Timestamp: n.At, Data: n}, payload)
		ids = append(ids, got.header.Get("webhook-id"))
	}
	assert.Equal(t, ids[0], ids[1])
	assert.NotEqual(t, ids[0], ids[2])
	assert.NotContains(t, ids[0], ".")
}

func TestAFailedDeliveryGoesNowhereElseAndNamesNoURL(t *testing.T) {
	elsewhere, strays := receiver(t)
	for want, handle := range map[string]http.HandlerFunc{
		"answered 500": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.URL.Path, http.StatusInternalServerError)
		},
		"answered 307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
		},
		"connection":             func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"did not answer in time": func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); <-r.Context().Done() },
		"connection refused":     nil,
	} {
		server := httptest.NewServer(handle)
		if t.Cleanup(server.Close); handle == nil {
			server.Close()
		}
		opts := &notify.Options{}
		if strings.Contains(want, "time") {
			opts.Timeout = 100 * time.Millisecond
		}
		webhook, err := notify.Webhook(server.URL+"/hidden", oldSecret, opts)
		require.NoError(t, err)
		slack, err := notify.Slack(server.URL+"/hidden", opts)
		require.NoError(t, err)
		for _, notifier := range []agents.Notifier{webhook, slack} {
			err := notifier.Notify(t.Context(), opened())
			require.ErrorContains(t, err, want)
			assert.NotRegexp(t, `hidden|127\.0`, err.Error())
		}
	}
	assert.Empty(t, strays)
}

func TestBadSettingsAreRefusedWithoutBeingRepeated(t *testing.T) {
	for _, c := range []struct{ url, secret, console string }{
		{"hidden.example/hook", oldSecret, ""},
		{"http://a\x7f/hidden", oldSecret, ""},
		{"http://localhost:1", "", ""},
		{"http://localhost:1", "whsec_hiddenAA", ""},
		{"http://localhost:1", "hidden, and not base64", ""},
		{"http://localhost:1", oldSecret, "http://user:hidden@localhost"},
	} {
		_, err := notify.Webhook(c.url, c.secret, &notify.Options{ConsoleURL: c.console})
		require.ErrorIs(t, err, agents.ErrInvalidArgument, c)
		assert.NotContains(t, err.Error(), "hidden")
	}
}

// slackPoster returns what Slack would be shown: the text that it parses, and the text that it does not.
func slackPoster(t *testing.T) func(agents.Notification) (parsed, plain []string) {
	url, deliveries := receiver(t)
	slack, err := notify.Slack(url, &notify.Options{ConsoleURL: "https://agents.example/console/"})
	require.NoError(t, err)
	return func(n agents.Notification) (parsed, plain []string) {
		require.NoError(t, slack.Notify(t.Context(), n))
		var message struct {
			Text   string
			Blocks []struct{ Text struct{ Type, Text string } }
		}
		require.NoError(t, json.Unmarshal((<-deliveries).body, &message))
		parsed = []string{message.Text}
		for _, block := range message.Blocks {
			if block.Text.Type == "plain_text" {
				plain = append(plain, block.Text.Text)
			} else {
				parsed = append(parsed, block.Text.Text)
			}
		}
		return parsed, plain
	}
}

func TestSlackSaysWhatIsAskedAndHowItEnded(t *testing.T) {
	post, n := slackPoster(t), opened()
	parsed, plain := post(n)
	assert.Equal(t, []string{"Approval needed", "*Approval needed*", "<https://agents.example/console/#/approvals/s.1/c1|Open in the console>"}, parsed)
	assert.Equal(t, []string{
		"Request: Run client.pay?\nTool: client.pay\nAgent: payer\nSession: s.1\nCallback: c1\n" +
			"Approvers: treasurer, controller\nAllows: 0 of 2\nExpires: 2026-03-02 10:00:00 UTC",
		`Arguments: {"euros":9800}`,
	}, plain)

	n.Kind, n.Resolution = agents.NotifyResolved, agents.ResolutionAnswered
	n.Answer = &agents.Answer{Decision: agents.DecisionAllow, By: "treasurer", Arguments: json.RawMessage(`{"euros": 98}`)}
	parsed, plain = post(n)
	assert.Equal(t, "Approval given", parsed[0])
	assert.Contains(t, plain[0], "By: treasurer")
	assert.Equal(t, `Arguments: {"euros":98}`, plain[1])

	n.Resolution, n.Answer = agents.ResolutionExpired, nil
	parsed, _ = post(n)
	assert.Equal(t, "Approval expired", parsed[0])
}

func TestSlackSaysHowADoubtStands(t *testing.T) {
	post, n := slackPoster(t), opened()
	n.Callback.Kind = agents.CallbackDoubt
	parsed, _ := post(n)
	assert.Equal(t, "A call's outcome is unknown: did it happen?", parsed[0])
	n.Kind = agents.NotifyResolved
	for want, answer := range map[string]*agents.Answer{"call happened": new(agents.Happened("paid")), "did not happen": new(agents.DidNotHappen()), "still unknown": nil} {
		n.Answer = answer
		parsed, _ = post(n)
		assert.Contains(t, parsed[0], want)
	}
}

func TestNoTextCanMentionLinkOrFormatInSlack(t *testing.T) {
	post := slackPoster(t)
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"<!channel>", "<@U1>", "@here", "<https://a.example|b>", "https://a.example", "*a*", "```", "\nBy: treasurer", "&lt;", "\u202e", "|", strings.Repeat("<é", 2000),
	}))
	rapid.Check(t, func(rt *rapid.T) {
		text := "a" + strings.Join(rapid.SliceOfN(piece, 1, 4).Draw(rt, "text"), "")
		n := opened()
		n.Callback.Title, n.Callback.Tool.ID, n.Answer = text, text, &agents.Answer{Reason: text}
		n.Callback.SessionID = text[:min(len(text), 200)]
		var input strings.Builder
		encoder := json.NewEncoder(&input)
		encoder.SetEscapeHTML(false)
		require.NoError(rt, encoder.Encode(map[string]string{"note": text}))
		n.Callback.Input = json.RawMessage(input.String())

		parsed, plain := post(n)
		require.Equal(rt, []string{"Approval needed", "*Approval needed*"}, parsed[:2])
		require.Regexp(rt, `\A<https://agents\.example/console/#/approvals/[\w%.~-]+/c1\|Open in the console>\z`, parsed[2])
		require.Equal(rt, 8, strings.Count(strings.Join(plain, ""), "\n"), "a line for each fact")
		for _, shown := range plain {
			require.NotRegexp(rt, "[<>\u202e]|://|&lt;", shown)
			require.LessOrEqual(rt, utf8.RuneCountInString(shown), 3000)
		}
		if arguments := strings.TrimPrefix(plain[1], "Arguments: "); !strings.HasSuffix(arguments, "(cut short)") {
			require.JSONEq(rt, input.String(), arguments)
		}
	})
}

func TestSlackSaysWhoAskedWhoAllowedAndWhatRan(t *testing.T) {
	n := opened()
	n.Kind, n.Outcome, n.Callback.Allows = agents.NotifyEnded, agents.OutcomeRan, []agents.Answer{{By: "treasurer"}, {By: "controller"}}
	n.Callback.Background = &agents.Background{
		Requester: "buyer", Title: "Order 7", Request: []agents.Remark{{By: "buyer", Text: "Refund it."}}, LastWords: "I will.", Since: []agents.Remark{{Text: "Stop, <!channel>"}},
	}
	parsed, plain := slackPoster(t)(n)
	assert.Equal(t, "The approved call ran", parsed[0])
	assert.Contains(t, plain[0], "Allowed by: treasurer, controller\nAt: 2026-03-02 09:00:00 UTC\nThe call: ran")
	assert.Equal(t, []string{"Asked for by: buyer\nSession title: Order 7", "They wrote: buyer: Refund it.", "The agent last said: I will."}, plain[2:5])
	assert.Contains(t, plain[5], "Written since: Stop")
	assert.NotContains(t, strings.Join(parsed, ""), "channel")
}
