package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/examples/reviewer"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func linkTo(c agents.Callback) string {
	return "#/approvals/" + url.PathEscape(c.SessionID) + "/" + c.ID
}

// Rules: G19, G20, G21, D12.
func TestThePaymentReviewerInTheConsole(t *testing.T) {
	goOn := make(chan struct{})
	f := setUp(t, func(f *fixture) {
		f.script = reviewer.Script
		f.agent = reviewer.New(halting{halting{f.agent.Model, "FR76-3000-4471.", goOn}, "password", goOn})
		f.agent.Permissions, f.agent.Approvals = reviewer.Policy(), agents.ApprovalTerms{Timeout: 48 * time.Hour, OwnerMayAnswer: true}
	})
	b := f.browse()
	access, env := f.accessFile(map[*caller]string{f.owner: "user"})
	served := f.serve("127.0.0.1:0", env, "--access", access, "--offer", f.agent.Name)
	f.url = served.url
	b.visit("")
	b.signIn(f.owner)
	b.sees(".rows", "No sessions yet")
	b.look("start")

	b.say("Review alert 4712.")
	b.sees(".reply", "no case was opened")
	b.click(".toolbar a")
	b.sees("main", "Start a session")
	b.say(reviewer.ReviewMessage)
	b.sees(".approval", `"alert_id": "4711"`)
	b.sees(".row", "Needs approval")
	b.look("blocked")

	b.click(`.tabs a[href="#/approvals"]`)
	b.sees(".row", "open_case")
	b.look("inbox")
	b.click("a.row")
	b.sees(".approval", "1 d 23 h left")
	b.look("approval")
	b.click(".allow")
	b.sees(".verdict", "Allowed by "+f.owner.name)
	b.sees(".rows", "All clear")
	b.look("answered")

	const opening = "Alert 4711: 9,800 EUR left account FR76-3000-4471."
	b.click(".heading a.button:not(.back)")
	b.sees(".reply", opening)
	b.do(chromedp.Reload())
	b.sees(".reply", opening)
	require.Equal(t, []string{opening}, b.texts(".reply"))
	goOn <- struct{}{}
	b.sees(".reply[aria-busy=true]", "account's password")
	b.look("streaming")

	served.Kill()
	b.sees(".banner", "Reconnecting")
	b.say(reviewer.FollowUpMessage)
	b.sees(".unsent", "cannot be reached")
	b.look("offline")
	close(goOn)
	session := f.client.Session(evaluate[string](b, `location.hash.split("/")[2]`))
	first, err := session.Turn("turn-1").Result(f.ctx, nil)
	require.NoError(t, err)

	f.serve(strings.TrimPrefix(served.url, "http://"), env, "--access", access)
	b.sees(".reply", "so I opened CASE-4711.")
	b.misses(".banner")
	b.until(`document.querySelectorAll(".usage").length === 2`)
	assert.Equal(t, []string{reviewer.ReviewMessage, reviewer.FollowUpMessage}, b.texts(".said"))
	assert.Equal(t, []string{first.Info().Text, "CASE-4711"}, b.texts(".reply"))
	assert.Equal(t, []string{"client.get_alert", "client.open_case"}, b.texts(".tool summary code"))
	assert.Contains(t, b.texts(".usage")[0], fmt.Sprint(first.Info().Usage.Input, " tokens in"))
	b.click(".tool summary")
	b.sees(".tool .inside", "CASE-4711")
	b.look("finished")
}

// Rules: L4, L5.
func TestAnApproverSignsInFromALinkAndAnswers(t *testing.T) {
	i := newIssuer(t)
	f := setUp(t, func(f *fixture) { f.prefix = "/agents" }, withIssuer(i), func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.treasurer.name, f.auditor.name}, Quorum: 2, Timeout: time.Hour}
	})
	i.signsIn(claims{"sub": f.treasurer.name, "roles": "approver"})
	session, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: "run 7/" + f.owner.name})
	require.NoError(t, err)
	asked := rig.As[*agents.Blocked](t, f.run(session, "call pay {\"to\":\"supplier\u202e\",\"amount\":9007199254740993}; pay {\"amount\":7}")).Callbacks

	b := f.browse()
	b.visit(linkTo(asked[0]))
	b.sees("h1", "Sign in")
	b.look("sign-in")
	b.click(".door a")
	b.sees(".approval", "min left")
	require.Equal(t, []string{"{", `"amount": 9007199254740993,`, `"to": "supplier\u202e"`, "}"}, b.texts(".arguments .line"))
	require.Equal(t, []string{"Approvals"}, evaluate[[]string](b, `[...document.querySelectorAll(".tabs a")].map(a => a.childNodes[1].data)`))
	b.click(".extend")
	b.sees(".approval", "1 d left")

	b.click(".edit")
	b.write(".arguments textarea", `{"to": `)
	b.click(".allow")
	b.sees(".approval .error", "not JSON")
	b.look("editing")
	b.write(".arguments textarea", `{"to": "supplier", "amount": 9007199254740995}`)
	b.click(".allow")
	b.sees(".approval", "Your allow is counted")
	b.look("counted")
	f.auditor.post(pathTo(asked[0])+"/answer", `{"decision":"allow","revision":1}`).is(200)
	b.sees(".verdict", "Allowed by "+f.treasurer.name+" and "+f.auditor.name)

	// An edit by another shows, and is what a later answer is about.
	b.sees(".onward", "Next approval")
	b.click(`a[href="` + linkTo(asked[1]) + `"]`)
	b.sees(".arguments", `"amount": 7`)
	f.auditor.post(pathTo(asked[1])+"/answer", `{"decision":"allow","arguments":{"amount":7000}}`).is(200)
	b.sees(".approval", "The arguments were edited")
	b.sees(".arguments", `"amount": 7000`)
	b.write("input[name=reason]", "over budget")
	b.click(".deny")
	b.sees(".verdict", "Denied by "+f.treasurer.name)
	ended, err := session.Turn("turn-1").Result(f.ctx, nil)
	require.NoError(t, err)
	require.Contains(t, ended.Info().Text, "over budget")
	require.Equal(t, []payment{{9007199254740995, "supplier"}}, f.payments())

	b.goTo("#/approvals/absent/approval-1-1-1")
	b.sees("main", "No such approval")
	b.click(`[aria-label="Sign out"]`)
	b.write("input[name=token]", "not-a-token-of-this-gateway")
	b.press("\r")
	b.sees(".error", "not known")
	i.signsIn(claims{"aud": "another"})
	b.click(".door a")
	b.sees(".error", "another audience")
	i.signsIn(claims{"roles": "guest"})
	b.click(".door a")
	b.sees("main", "No access")
	b.look("no-access")
}

const showcase = "## Findings\nThe payment is **suspect**, *probably*; see `get_alert` and [the policy](https://bank.example/policy).\n\n" +
	"1. A new beneficiary\n   - created 3 minutes before\n2. A reset password\n\n" +
	"| Account | Amount |\n|---|--:|\n| FR76_3000_4471 | 9,800 |\n\n> Call the customer.\n\n```sh\nperdure approve *review* <id>\n```"

func TestTheConsoleSteersInterruptsFiltersAndTakesKeys(t *testing.T) {
	f := setUp(t, delegating, func(f *fixture) {
		f.options.TemporalUI = "http://127.0.0.1:8233/namespaces/default"
		usual := f.script
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			switch lastText(req) {
			case "Report.":
				return agentstest.Reply{Reasoning: "Keep it short.", Text: showcase}
			case "fail":
				return agentstest.Reply{Status: http.StatusBadRequest, ErrorMessage: "no such model"}
			}
			return usual(ctx, req)
		}
	})
	report, errand := f.session("Quarterly report"), f.session("An errand")
	f.run(report, "Report.")
	f.block(errand, "delegate "+payFive)
	b := f.browse()
	b.visit("#/sessions/" + report.ID())
	b.signIn(f.owner)
	b.sees(".reply", "Findings")
	for selector, want := range map[string]string{
		"h4": "Findings", "strong": "suspect", "em": "probably", "p > code": "get_alert", `a[href="https://bank.example/policy"]`: "the policy",
		"ol > li > ul > li": "created 3 minutes before", "td:first-child": "FR76_3000_4471", "td.right": "9,800",
		"blockquote": "Call the customer.", "pre": "perdure approve *review* <id>",
	} {
		assert.Equal(t, []string{want}, b.texts(".reply "+selector), selector)
	}
	b.look("markdown")

	b.say("hang")
	b.sees(".reply", "half a")
	b.sees(".composer .primary", "Steer")
	b.say("and be quick")
	b.sees(".said", "and be quick")
	b.click(".interrupt")
	b.sees(".notice", "Interrupted")
	b.sees(".spoken", "Cut short")
	require.Len(t, rig.Only[*agents.TurnStarted](f.stored(report)), 2, "the steer joined the turn")
	b.say("fail")
	b.sees(".notice", "no such model")
	b.click(".menu summary")
	b.look("failed")
	b.click(".menu .danger")
	b.sees("dialog", "End this session?")
	b.click("dialog .danger")
	b.sees("footer", "This session has ended")
	b.look("ended")

	b.press("\x1b/")
	b.press("errand")
	b.until(shown(".row") + `.length === 1`)
	b.press("\x1b")
	b.press("j")
	b.sees("h1", "An errand")
	b.sees(".approval", `"amount": 5`)
	b.sees(".tool:has(.subagent)", "Waiting")
	b.sees(".row", "Needs approval")
	b.look("subagent")
	b.click("a.subagent")
	b.sees("footer", "A subagent takes its messages from its parent")
	b.sees(".approval", `"amount": 5`)
	b.press("\x1bm\t\t\t\r")
	b.sees(".verdict", "Withdrawn")
	b.sees(".tool", "Not run")

	b.write("input[type=search]", "r")
	evaluate[bool](b, `document.querySelector("select[name=status]").focus() ?? true`)
	b.press("E")
	// The errand has not ended, and its subagent is not listed.
	b.until(shown(".row strong") + `.map(e => e.innerText).sort().join() === "Quarterly report"`)
	b.press("\x1b?")
	b.sees("dialog", "Keyboard")
	b.look("keys")
	b.press("\x1b")
	b.misses("dialog")
	b.goTo("#/sessions/absent")
	b.sees("main", "No such session")
	b.look("absent")

	b.click(`[aria-label="Sign out"]`)
	b.signIn(f.operator)
	b.goTo("#/sessions/" + report.ID())
	b.until(`document.querySelector(".menu a")?.href === ` + encode(f.options.TemporalUI+"/workflows/session%2F"+report.ID()))

	b.press("\x1bn")
	b.write("input[name=agent]", f.agent.Name)
	b.click("input[name=ask]")
	b.say("call look {}")
	b.click(".allow")
	b.sees(".reply", "saw: found")
}

func TestEachScreenWaitsFailsAndRecoversBehindAProxy(t *testing.T) {
	var down atomic.Value
	down.Store("/v1/")
	answer := make(chan struct{})
	f := setUp(t, withoutAuthentication, func(f *fixture) {
		f.proxy = func(w http.ResponseWriter, r *http.Request) bool {
			if !regexp.MustCompile(down.Load().(string)).MatchString(r.URL.Path) {
				return false
			}
			if r.URL.Path != "/v1/me" {
				select {
				case <-answer:
				case <-r.Context().Done():
				}
			}
			w.WriteHeader(http.StatusBadGateway)
			return true
		}
	})
	session := f.session("A payment")
	callback := f.block(session, payFive)
	b := f.browse()
	b.visit("")
	b.sees("main", "The console did not load")
	b.look("console-failed")
	down.Store("/v1/(sessions|callbacks)")
	b.click(".door button")

	screens := [][3]string{{"session", "#/sessions/" + session.ID(), "#/sessions"}, {"approval", linkTo(callback), "#/approvals"}}
	for _, screen := range screens {
		b.goTo(screen[1])
		b.until(shown(".skeleton") + ".length === 2")
		b.look(screen[0] + "-loading")
	}
	close(answer)
	for _, screen := range screens {
		b.goTo(screen[1])
		b.sees("main", "The "+screen[0]+" did not load")
		b.sees(".list", "cannot be reached (502)")
		b.look(screen[0] + "-failed")
		b.goTo(screen[2])
		b.look(screen[0] + "s-failed")
	}

	// An EventSource gives up at a status, so the console must open another.
	down.Store("/events")
	b.goTo(screens[0][1])
	b.sees(".banner", "Reconnecting")
	down.Store("^$")
	b.sees(".approval", `"amount": 5`)
	b.sees(".row", "A payment")
	b.misses(".banner, .error")

	b.goTo(linkTo(callback))
	b.sees("h1", "Approval")
	b.sees(".approval", `"amount": 5`)
	require.NoError(t, session.Erase(f.ctx))
	b.sees("main", "No such approval")
	b.goTo(screens[0][1])
	b.sees("main", "No such session")
}

func TestMarkupInAnyTextStaysText(t *testing.T) {
	var fetched atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	t.Cleanup(elsewhere.Close)
	const script = `<script>window.ran=1</script>`
	markup := script + `<img src="` + elsewhere.URL + `" onerror="window.ran=1"> ![pixel](` + elsewhere.URL + `/p.png) ` +
		`[press](javascript:window.ran=1) [press](JAVASCRIPT:window.ran=1) [press](data:text/html,x) <b onclick="window.ran=1">bold</b><style>*{display:none}</style>`
	f := setUp(t)
	session := f.session(markup)
	f.run(session, markup)
	callback := f.block(session, "call pay "+object("to", markup))

	b := f.browse()
	staysText := func(places ...string) {
		t.Helper()
		for _, place := range places {
			b.sees(place, script)
		}
		assert.Empty(t, evaluate[[]string](b, `[...document.querySelectorAll(
			".panes :is(script, img, b, style, iframe, [onerror], [onclick], [href^=javascript i], [href^=data])")].map(e => e.outerHTML)`))
		assert.False(t, evaluate[bool](b, `"ran" in window`))
	}
	b.visit(linkTo(callback))
	b.signIn(f.owner)
	staysText(".arguments", ".row .gist")
	b.write("input[name=reason]", markup)
	b.click(".allow")
	staysText(".verdict")

	b.goTo("#/sessions/" + session.ID())
	b.sees(".reply", "saw: paid")
	b.click(".tool summary")
	staysText("h1", ".row strong", ".said", ".reply", ".tool .line", ".tool pre")
	b.sees(".reply", "Image: pixel")
	b.look("markup")
	assert.Zero(t, fetched.Load())

	// Text that is hard on a parser must come through whole, and not hang the page.
	assert.Empty(t, evaluate[[]string](b, `import("./console/markdown.js").then(({markdown}) =>
		["*", "**a", "[", "[a](", "> ", "- ", "_a", "a\x60", "|-", "http://", "\n> - a", " "].filter(piece => {
			const box = document.createElement("div");
			box.append(...markdown(piece.repeat(20000) + "end"));
			return !box.textContent.endsWith("end");
		}))`))
}

// The page's own reading of JSON is held to the browser's, on seeded random values.
func TestTheConsoleLaysOutJSONWithoutChangingIt(t *testing.T) {
	b := setUp(t).browse()
	b.visit("")
	assert.Empty(t, evaluate[[]string](b, `import("./console/json.js").then(({parse, pretty}) => {
		let seed = 1;
		const below = n => (seed = seed * 48271 % 2147483647) % n, many = make => Array.from({length: below(4)}, make);
		const word = () => many(() => ['"', "\\", "{", "]", ":", ",", "input", "arguments", " ", "é"][below(10)]).join("");
		const value = depth => [word, () => below(99) - 9.5, () => null, () => true,
			() => many(() => value(depth - 1)), () => Object.fromEntries(many(() => [word(), value(depth - 1)]))][below(depth ? 6 : 4)]();
		return Array.from({length: 2000}, () => ({held: value(4)})).filter(v => {
			const read = parse(JSON.stringify({input: v, usage: {input: 3}, arguments: v.held}));
			return pretty(read.input) !== JSON.stringify(v, null, 2) || read.usage.input !== 3 || read.arguments !== JSON.stringify(v.held);
		}).map(v => JSON.stringify(v));
	})`))
}
