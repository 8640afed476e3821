package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// withholding has the gateway take each post, and keeps the answer from the browser while it is set.
func withholding(set *atomic.Bool, taken chan<- struct{}) func(*fixture) {
	return func(f *fixture) {
		f.proxy = func(_ http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/v1/") || !set.CompareAndSwap(true, false) {
				return false
			}
			f.gateway.ServeHTTP(httptest.NewRecorder(), r)
			taken <- struct{}{}
			<-r.Context().Done()
			return true
		}
	}
}

func TestAReloadSendsNothingTwiceNorOtherThanItWasMeant(t *testing.T) {
	var withhold atomic.Bool
	taken := make(chan struct{}, 1)
	f := setUp(t, withholding(&withhold, taken), func(f *fixture) { f.options.Agents = []string{"another", f.agent.Name} })
	b := f.browse()
	b.visit("#/new")
	b.signIn(f.owner)
	evaluate[bool](b, `document.querySelector(".welcome select").focus() ?? true`)
	b.press("ag")
	b.click("input[name=ask]")
	b.write(".composer textarea", "call look {}")
	b.do(chromedp.Reload())
	b.until(`document.querySelector(".composer textarea")?.value === "call look {}" && document.querySelector("input[name=ask]").checked`)
	require.Equal(t, f.agent.Name, evaluate[string](b, `document.querySelector(".welcome select").value`))

	withhold.Store(true)
	b.click(".composer .primary")
	<-taken
	b.sees(".unsent", "Sending")
	b.do(chromedp.Reload())
	b.click(".allow")
	b.sees(".reply", "saw: found")

	withhold.Store(true)
	b.say("once")
	<-taken
	b.do(chromedp.Reload())
	b.sees(".reply", "echo: once")
	b.misses(".unsent")
	assert.Equal(t, []string{"call look {}", "once"}, b.texts(".said"))
	assert.Empty(t, evaluate[string](b, `document.querySelector(".composer textarea").value`))
	b.until(shown(".row") + ".length === 1")
}

func TestAMessageThatFindsNoWorkerShowsAsQueuedAndRunsOnce(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.waits.Pending = time.Second })
	session, err := f.patientClient().StartSession(f.ctx, f.agent.Name, nil)
	require.NoError(t, err)
	b := f.browse()
	b.visit("#/sessions/" + session.ID())
	b.signIn(f.operator)
	b.sees("main", "No messages yet")
	f.worker.Close()
	b.say("call look {}")
	b.sees(".unsent", "Queued")
	b.do(chromedp.Reload())
	b.sees(".unsent", "Queued")
	b.look("message-queued")

	f.connect(f.agent)
	b.sees(".reply", "saw: found")
	b.misses(".unsent")
	assert.Len(t, rig.Only[*agents.TurnStarted](f.stored(session)), 1)
	assert.Equal(t, []string{"call look {}"}, b.texts(".said"))
}

func TestNoKeyIsLostOrTakenForAShortcut(t *testing.T) {
	f := setUp(t, func(f *fixture) { f.options.Agents = []string{f.agent.Name} })
	other := f.session("Another")
	b := f.browse()
	b.visit("#/new")
	b.signIn(f.owner)
	typed := func(text string) { b.until(`document.querySelector(".composer textarea").value === ` + encode(text)) }
	b.write(".composer textarea", "hello")
	b.press("\rdo not refund, as the bank says")
	b.sees(".reply", "echo: hello")
	typed("do not refund, as the bank says")
	b.press("\rand ask")
	b.sees(".reply", "echo: do not refund, as the bank says")
	typed("and ask")

	b.click(`a.row[href*="` + other.ID() + `"]`)
	b.press("ask jane now")
	b.sees("h1", "Another")
	typed("ask jane now")

	require.NoError(t, other.Erase(f.ctx))
	b.sees("main", "No such session")
	b.until(`!document.body.innerText.includes("Another") && !JSON.stringify(sessionStorage).includes("jane")`)
}

func TestOnlyTheGatewaysOwnRefusalStopsAMessage(t *testing.T) {
	var restarting atomic.Bool
	var polled atomic.Int32
	f := setUp(t, func(f *fixture) {
		f.proxy = func(w http.ResponseWriter, r *http.Request) bool {
			if !restarting.Load() {
				return false
			} else if r.Method == http.MethodGet && strings.HasPrefix(r.URL.Path, "/v1/sessions/") {
				polled.Add(1)
			}
			http.NotFound(w, r)
			return true
		}
	})
	b := f.browse()
	b.visit("#/new")
	b.signIn(f.operator)
	b.write("input[name=agent]", "mistyped")
	b.say("hello")
	b.sees(".unsent", "Not sent")
	b.look("refused")
	b.click(".reword")
	b.write("input[name=agent]", f.agent.Name)
	b.click(".composer .primary")
	b.sees(".reply", "echo: hello")

	restarting.Store(true)
	b.write(".composer textarea", "again")
	b.click(".composer .primary")
	b.press("and not this")
	b.sees(".unsent", "Not confirmed")
	f.eventually("the page has met the proxy's 404", func() bool { return polled.Load() > 0 })
	restarting.Store(false)
	b.sees(".reply", "echo: again")
	assert.Equal(t, []string{"hello", "again"}, b.texts(".said"))
	assert.Equal(t, "and not this", evaluate[string](b, `document.querySelector(".composer textarea").value`))
}
