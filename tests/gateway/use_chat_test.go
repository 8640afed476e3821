package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// servingPage serves the example page on an origin of its own, with the given script, and sets its address.
func servingPage(script string, address *string) func(*fixture) {
	return func(f *fixture) {
		example, folder := filepath.Join(rig.Root(), "examples", "use-chat"), f.TempDir()
		esbuild := filepath.Join(example, "node_modules", ".bin", "esbuild")
		for _, installed := range []string{esbuild, filepath.Join(rig.Root(), "clients", "typescript", "node_modules")} {
			if _, err := os.Stat(installed); err != nil && os.Getenv("CI") != "true" {
				rig.SkipWithout(f.T, "`make node-modules`")
			}
		}
		require.NoError(f, os.CopyFS(folder, os.DirFS(filepath.Join(example, "public"))))
		output, err := exec.CommandContext(f.ctx, esbuild, filepath.Join(rig.Root(), script), "--bundle", "--format=esm", "--outfile="+filepath.Join(folder, "chat.js")).CombinedOutput()
		require.NoError(f, err, "%s", output)
		site := httptest.NewServer(http.FileServer(http.Dir(folder)))
		f.Cleanup(site.Close)
		f.options.Tokens, f.options.Origins = nil, []string{site.URL}
		*address = site.URL + "/?" + url.Values{"gateway": {f.url}, "agent": {f.agent.Name}}.Encode()
	}
}

type chat struct{ *browser }

func openChat(t *testing.T, changes ...func(*fixture)) chat {
	var address string
	b := setUp(t, append(changes, servingPage("examples/use-chat/chat.tsx", &address))...).browse()
	b.do(chromedp.Navigate(address))
	return chat{b}
}

func (c chat) say(text string) {
	c.Helper()
	c.misses("form[aria-busy=true]")
	c.write("input", text)
	c.press("\r")
}

// survivesReload requires that the page shows the same once it has loaded the history and replayed the last reply.
func (c chat) survivesReload() {
	c.Helper()
	c.misses("form[aria-busy=true]")
	before := c.texts("article")
	c.do(chromedp.Reload())
	c.until(`performance.getEntriesByType("resource").some(e => e.name.endsWith("/stream"))`)
	c.misses("form[aria-busy=true]")
	require.Equal(c, before, c.texts("article"))
}

func TestUseChatRunsToolsApprovalsAndQuestions(t *testing.T) {
	c := openChat(t, delegating, keepingTime)
	c.say(`call look {"to":"<b>me</b>"}; time_zone {}; pay {"amount":5,"to":"supplier"}`)
	c.sees(".tool", "approval-requested")
	c.do(chromedp.Reload())
	c.sees(".tool", "approval-requested")
	c.look("use-chat")
	c.click(".allow")
	c.sees(".assistant", "| paid supplier")
	c.sees(".assistant", "saw: found <b>me</b> | ")
	require.Len(t, c.texts(".tool"), 3)
	c.survivesReload()

	c.say(`delegate call pay {"amount":6}`)
	c.click(".deny")
	c.sees(".assistant", "denied the call")
	c.say(`call agents.ask_user {"question":"Which?","choices":["red","blue"]}`)
	c.click(".choice")
	c.sees(".assistant", "saw: blue")
	c.survivesReload()
	require.Equal(t, []payment{{5, "supplier"}}, c.payments())
	require.Len(t, c.texts("article"), 6)
}

// Rules: E16.
func TestUseChatResumesAfterAReloadAndDropsADiscardedAttempt(t *testing.T) {
	goOn := make(chan struct{})
	var attempts atomic.Int32
	var mended atomic.Bool
	c := openChat(t, func(f *fixture) {
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			switch text := lastText(req); {
			case text == "fail" && !mended.Load():
				return agentstest.Reply{Status: http.StatusNotFound, ErrorMessage: "no such model"}
			case text != "stumble":
				return rig.Puppet(ctx, req)
			case attempts.Add(1) == 1:
				return agentstest.Reply{Text: "a false start", Wait: goOn, Cut: true}
			}
			return agentstest.Reply{Reasoning: "second thoughts", Text: "the real reply"}
		}
	})
	c.say("stumble")
	c.sees(".assistant", "a false")
	c.do(chromedp.Reload())
	c.sees(".assistant", "a false")
	close(goOn)
	c.sees(".assistant", "the real reply")
	require.Equal(t, []string{"stumble", "the real reply"}, c.texts("article"))

	c.say("fail")
	c.sees("[role=alert]", "no such model")
	mended.Store(true)
	c.click(".retry")
	c.sees(".assistant", "echo: fail")
	c.say("hang")
	c.sees(".assistant", "half a")
	c.click(".stop")
	c.survivesReload()
}

func TestUseChatWaitsForOtherApprovers(t *testing.T) {
	c := openChat(t, forTreasurer)
	c.say(payFive)
	c.sees("[role=status]", "Waiting for someone else")
	var open []agents.Callback
	c.eventually("the approval is listed", func() bool {
		open = rig.Collect(c, c.client.ListCallbacks(c.ctx, &starter.ListOptions{Agent: c.agent.Name}))
		return len(open) == 1
	})
	_, err := c.client.Session(open[0].SessionID).Answer(c.ctx, open[0].ID, agents.Answer{Decision: agents.DecisionAllow, By: c.treasurer.name}, nil)
	require.NoError(t, err)
	c.sees(".assistant", "saw: paid supplier")
}

func TestOnlyOnePageIsHandedACallThatHasAnEffect(t *testing.T) {
	f := setUp(t)
	post := func(texts ...string) string {
		var messages []string
		for _, text := range texts {
			messages = append(messages, `{"id":`+encode(text)+`,"role":"user","parts":[{"type":"text","text":`+encode(text)+`}]}`)
		}
		return f.owner.post("/v1/chat/"+f.agent.Name, `{"id":"c","client_tools":[{"id":"client.wire","input_schema":{"type":"object"}}],"messages":[`+strings.Join(messages, ",")+`]}`).is(200).body
	}
	require.Contains(t, post("call wire {}"), `"providerExecuted":false`)
	require.Equal(t, "[]\n", f.stranger.get("/v1/chat/"+f.agent.Name+"/c/messages").is(200).body)

	reloaded := f.readUntil(f.owner.follow("/v1/chat/"+f.agent.Name+"/c/stream"), func(e event) bool { return e.Type == "data-waiting" })
	require.Equal(t, "data-waiting", reloaded[len(reloaded)-1].Type)
	after := post("call wire {}", "never mind")
	require.NotContains(t, after, `"providerExecuted":false`)
	require.Contains(t, after, "The outcome is unknown")
}

func TestTheTypeScriptClientRunsInABrowser(t *testing.T) {
	var address string
	b := setUp(t, servingPage("clients/typescript/src/index.ts", &address)).browse()
	b.do(chromedp.Navigate(address))
	require.Equal(t, []string{"saw: useChat on Perdure", "turn_ended"}, evaluate[[]string](b, `import("./chat.js").then(async ({Perdure}) => {
		const perdure = new Perdure({url: `+encode(b.url)+`});
		const record = await perdure.run(`+encode(b.agent.Name)+`, "call title {}", {tools: {title: {run: () => document.title}}});
		let last;
		for await (last of perdure.session(record.session_id).turn(record.turn_id).events());
		return [record.text, last.type];
	})`))
}

func TestAPageLeavesOthersCallsAlone(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Tools = append(f.agent.Tools, agents.NewClientTool[struct{}, string]("wire", "Wires money.", nil))
	})
	session := f.session("")
	chat := "/v1/chat/" + f.agent.Name + "/" + session.ID() + "/stream"
	for text, onlooker := range map[string]*caller{"call wire {}": f.owner, "call print {}": f.operator} {
		turn, err := session.SendMessage(f.ctx, agents.Message{
			Content: agents.Text(text).Content, ClientTools: []agents.ToolSpec{{ID: "client.print", InputSchema: []byte(`{"type":"object"}`)}},
		}, nil)
		require.NoError(t, err)
		seen := f.readUntil(onlooker.follow(chat), func(e event) bool { return e.Type == "data-waiting" })
		require.Equal(t, "data-waiting", seen[len(seen)-1].Type)
		record, err := turn.Result(f.ctx, nil)
		require.NoError(t, err)
		call := rig.As[*agents.Blocked](t, record).Callbacks[0]
		require.Nil(t, call.Claim)
		_, err = turn.Answer(f.ctx, call.ID, agents.ToolResult("done"), nil)
		require.NoError(t, err)
		record, err = turn.Result(f.ctx, &starter.ResultOptions{After: record})
		require.NoError(t, err)
		require.Equal(t, "saw: done", record.Info().Text)
	}
}
