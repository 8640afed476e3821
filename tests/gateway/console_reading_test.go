package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/starter"
)

func TestMarkdownChangesNoFigureAndDropsNoText(t *testing.T) {
	b := setUp(t).browse()
	b.visit("")
	drawn := func(source, read string) string {
		return evaluate[string](b, `import("./console/markdown.js").then(({markdown}) => {
			const box = document.createElement("div");
			box.append(...markdown(`+encode(source)+`));
			return `+read+`;
		})`)
	}
	for _, source := range []string{
		"12*100 + 3*50", "(a+b)*(c+d)*(e)", "2**10 + 3**2", "__init__", "~5 to ~10", `\\server\share`, "&amp; &lt;", "[1]: https://example.com/a",
		"SELECT COUNT(*), MAX(*) FROM t", "delete *.log and tmp.*", "*.*", `C:\Users\me\.ssh\_old`, `^\d+\.\d+\$`,
		"| a | b |\n|---|---|\n| 1 | 2 | 3 |", "| a | b |\n|---|---|\n| 1 | `x|y` |", `{"note": "*a* [b](https://c.example)"}`,
	} {
		assert.Equal(t, source, drawn(source, "box.textContent"))
	}
	assert.Equal(t, "-,+,", drawn("- 50\n+ €20\n- fees", `[...box.querySelectorAll("li")].map(e => e.dataset.sign).join()`))
	assert.Equal(t, "3,7", drawn("3. three\n7. seven", `[...box.querySelectorAll("li")].map(e => e.value).join()`))
	assert.Equal(t, "https://example.com/a_(b)_c?d=*e*", drawn("See [it](https://example.com/a_(b)_c?d=*e*).", `box.querySelector("a").getAttribute("href")`))
	assert.Equal(t, "重点", drawn("这是**重点**内容", `box.querySelector("strong").textContent`))

	// Every word of seeded random Markdown is still there.
	assert.Empty(t, evaluate[[]string](b, `import("./console/markdown.js").then(({markdown}) => {
		let seed = 1;
		const below = n => (seed = seed * 48271 % 2147483647) % n;
		const marks = ["*", "**", "_", "~~", "\x60", "\x60\x60\x60", "\n", "\n\n", "|", "\n|-|\n", "> ", "- ", "1. ", "# ", "[", "]", "](", ")", "![", ": ", "    ", "<", ">", "\\", '"', "https://a.example/"];
		return Array.from({length: 3000}, () => Array.from({length: 14}, (_, i) => below(3) ? marks[below(marks.length)] : "word" + i + "x").join("")).filter(source => {
			const box = document.createElement("div");
			box.append(...markdown(source));
			const all = box.textContent + [...box.querySelectorAll("[title]")].map(e => e.title).join(" ");
			return !(source.match(/word\d+x/g) ?? []).every(word => all.includes(word));
		}).slice(0, 5);
	})`))
}

func TestAReplyThatStreamsKeepsItsReadersSelection(t *testing.T) {
	const said = "First **line** here.\n\nSecond part HALT and the rest."
	goOn := make(chan struct{})
	f := setUp(t, func(f *fixture) {
		f.script = agentstest.Sequence(agentstest.Reply{Chunks: strings.SplitAfter(said, " ")})
		f.agent.Model = halting{f.agent.Model, "HALT", goOn}
	})
	b := f.browse()
	b.visit("#/sessions/" + f.session("Streaming").ID())
	b.signIn(f.owner)
	b.say("Go.")
	b.sees(".reply", "HALT")
	selected := evaluate[string](b, `(() => {
		const [first, second] = document.querySelectorAll(".reply p");
		getSelection().setBaseAndExtent(first.firstChild, 2, second.firstChild, 6);
		return String(getSelection());
	})()`)
	require.Contains(t, selected, "Second")
	close(goOn)
	b.sees(".reply[aria-busy=false]", "and the rest.")
	assert.Equal(t, selected, evaluate[string](b, "String(getSelection())"))

	assert.Len(t, b.texts("time.clock"), 2)
	b.click(`[aria-label="Show as written"]`)
	b.sees(".reply pre", said)
	evaluate[bool](b, `!!(navigator.clipboard.writeText = async text => (window.copied = text))`)
	b.click(`[aria-label="Copy"]`)
	b.until("window.copied === " + encode(said))
}

func TestAnySessionIsFoundAndAFailedOneResumedOrForked(t *testing.T) {
	mended := make(chan struct{})
	f := setUp(t, func(f *fixture) {
		usual := f.script
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			select {
			case <-mended:
			default:
				if lastText(req) == "two" {
					return agentstest.Reply{Status: http.StatusUnauthorized}
				}
			}
			return usual(ctx, req)
		}
	})
	wanted, early := f.session("Refund for Müller, order 7"), f.session("Early")
	f.run(wanted, "one")
	f.run(wanted, "two")
	for i := range 52 {
		f.session(fmt.Sprint("Filler ", i))
	}
	f.run(early, "hello")
	b := f.browse()
	b.visit("")
	b.signIn(f.owner)
	titles := shown(".row strong") + ".map(e => e.innerText)"
	b.until(titles + `.length === 50 && ` + titles + `.slice(0, 2).join() === "Early,Filler 51"`)
	onlyWanted := titles + `.join() === "Refund for Müller, order 7"`
	for _, words := range []string{wanted.ID(), "ORDER müller"} {
		b.write("input[type=search]", words)
		b.until(onlyWanted)
	}
	b.click("a.row")
	b.do(chromedp.Reload())
	b.until(onlyWanted + ` && document.querySelector("input[type=search]").value === "ORDER müller"`)
	b.goTo("#/sessions/" + wanted.ID() + "?status=failed")
	b.until(onlyWanted + ` && document.querySelector("input[type=search]").value === ""`)
	b.sees(".row", "Failed")
	b.sees(".heading", "Failed")
	b.look("found")
	close(mended)
	b.click(".resume")
	b.sees(".reply", "echo: two")
	b.sees(".rows", "No match")

	b.click(".spoken + .turn-end:has(~ .notice.bad) .fork")
	b.sees(".heading", "Fork of another session")
	b.until(shown(".reply") + `.map(e => e.innerText).join() === "echo: one"`)
	b.goTo("#/sessions?q=order")
	b.sees(".row", "fork")

	_, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{ID: ".."})
	require.ErrorIs(t, err, agents.ErrInvalidArgument)
}

func TestSubagentsStandInTheConversationAndLeaveAPhoneItsScreen(t *testing.T) {
	f := setUp(t, delegating, func(f *fixture) { f.agent.SubagentPolicy.MaxRunning = 2 })
	session := f.session("Many errands")
	b := f.browse()
	b.visit("#/sessions/" + session.ID())
	b.signIn(f.owner)
	b.resize(narrow)
	b.say("call " + strings.Repeat(`agents.spawn {"agent":"clerk","task":"hang"}; `, 33) + `agents.spawn {"agent":"clerk","task":"hang"}`)
	b.until(shown("a.subagent") + `.filter(e => e.innerText.trim() === "clerk").length === 34`)
	b.until(shown(".tool .live") + ".length === 2 && " + shown(".tool .neutral") + ".length === 32")
	assert.Greater(t, evaluate[int](b, `document.querySelector(".pane").clientHeight`), 450)
	b.sees(".who", f.owner.name)
	b.look("subagents")
	b.click(".tool:nth-child(1 of .tool) a.subagent")
	b.sees(".reply", "half a")
	require.NoError(t, session.Cancel(f.ctx, nil))
}
