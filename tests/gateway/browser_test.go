package gateway_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

var screenshots = flag.String("screenshots", "", "write a picture of each screen to this `folder`")

// chromium is started by the first test that needs it, since starting one costs more than most tests.
var chromium struct {
	once sync.Once
	root context.Context
	err  error
	stop func()
}

func startChromium(path string) {
	allocator, release := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.StartTimeout(patience), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// With no GPU, a pulsing dot takes much of a core.
		chromedp.Flag("force-prefers-reduced-motion", true),
	})...)
	root, _ := chromedp.NewContext(allocator) // releasing the allocator ends it
	chromium.root, chromium.err = root, chromedp.Do(root)
	chromium.stop = func() { _ = chromedp.Cancel(root); release() }
}

// A browser is a window with cookies and storage of its own, worked by its mouse and keyboard.
type browser struct {
	*fixture
	tab context.Context
}

const wide, narrow = 1180, 390

// browse also fails the test for any exception in the page, and anything that its policy had to block.
func (f *fixture) browse() *browser {
	path := rig.Need(f.T, "chromium")
	chromium.once.Do(func() { startChromium(path) })
	require.NoError(f, chromium.err)
	tab, closeTab := chromedp.NewContext(chromium.root, chromedp.WithNewBrowserContext())
	context.AfterFunc(f.ctx, closeTab)
	b := &browser{f, tab}
	var reading sync.WaitGroup
	f.Cleanup(func() { closeTab(); reading.Wait() })
	b.resize(wide)
	messages := chromedp.Console(tab)
	reading.Go(func() {
		for message, err := range messages {
			if err == nil && (message.IsException() || strings.Contains(message.Text, "Content Security Policy")) {
				f.Errorf("the page logged: %s", message)
			}
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.tab, steps...))
}

func (b *browser) resize(width int64) {
	b.do(chromedp.EmulateViewport(width, 760))
}

// visit loads the console afresh, at the given part of its address.
func (b *browser) visit(hash string) {
	b.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+b.prefix+"/"+hash))
}

func (b *browser) goTo(hash string) { evaluate[string](b, "location.hash = "+encode(hash)) }

func (b *browser) signIn(as *caller) {
	b.Helper()
	b.write("input[name=token]", as.token)
	b.click(".door button")
	b.sees(".bar", "Approvals")
}

func evaluate[T any](b *browser, expression string) T {
	b.Helper()
	value, err := chromedp.Run(b.tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	require.NoError(b, err)
	return value
}

// until waits for an expression to be true, through any loading of the page.
func (b *browser) until(expression string) {
	b.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		holds, err := chromedp.Run(b.tab, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if holds {
			return
		} else if time.Since(began) > patience {
			b.Fatalf("never: %s (%v)\nThe page says:\n%s", expression, err, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func shown(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].filter(e => e.checkVisibility())", encode(selector))
}

func (b *browser) sees(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf("%s.some(e => e.innerText.includes(%s))", shown(selector), encode(text)))
}

func (b *browser) misses(selector string) {
	b.Helper()
	b.until(shown(selector) + ".length === 0")
}

func (b *browser) texts(selector string) []string {
	b.Helper()
	return evaluate[[]string](b, shown(selector)+".map(e => e.innerText.trim())")
}

// click presses the last match with the mouse, once it is enabled, uncovered and at rest.
// If the page moves under the pointer meanwhile, the press is kept from it and made again.
func (b *browser) click(selector string) {
	b.Helper()
	b.eventually("a click lands on "+selector, func() bool {
		b.until(`(() => {
			const e = window.target = ` + shown(selector) + `.at(-1), was = String(window.aim);
			e?.scrollIntoView({block: "nearest"});
			const box = e?.getBoundingClientRect();
			window.aim = box && [box.x + box.width / 2, box.y + box.height / 2];
			return box && was === String(aim) && !e.matches(":disabled") && e.contains(document.elementFromPoint(...aim));
		})()`)
		at := evaluate[[]float64](b, `(() => {
			window.missed = true;
			window.guard ??= event => (window.missed = !target.contains(event.target)) && (event.preventDefault(), event.stopPropagation());
			addEventListener("click", guard, {capture: true, once: true});
			return aim;
		})()`)
		b.do(chromedp.MouseClickXY(at[0], at[1]))
		missed, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("window.missed === true")) // it fails if the click has left the page
		return !missed
	})
}

// write replaces what a field holds.
func (b *browser) write(selector, text string) {
	b.Helper()
	b.click(selector)
	evaluate[bool](b, "document.activeElement.select() ?? true")
	_, err := chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b, err)
}

// press sends each key's text with its keydown, as a keyboard does, so that a page can keep it from being typed.
func (b *browser) press(keys string) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		if len(events) == 3 {
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			_, err := chromedp.Call(b.tab, input.DispatchKeyEvent, *event)
			require.NoError(b, err)
		}
	}
}

func (b *browser) say(text string) {
	b.Helper()
	b.write(".composer textarea", text)
	b.press("\r")
}

// look checks that the screen fits a wide and a narrow window, and pictures it if asked to.
func (b *browser) look(name string) {
	b.Helper()
	for _, width := range []int64{narrow, wide} {
		b.resize(width)
		b.until(fmt.Sprintf("innerWidth === %d", width))
		assert.Empty(b, evaluate[[]string](b, shown("html, .bar, .pane, .rows, .heading, footer")+".filter(e => e.scrollWidth > e.clientWidth).map(e => e.tagName + e.className)"),
			"%s overflows at %d", name, width)
		if *screenshots == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			require.NoError(b, err)
			picture, err := chromedp.Run(b.tab, chromedp.CaptureScreenshot())
			require.NoError(b, err)
			require.NoError(b, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o600))
		}
	}
}
