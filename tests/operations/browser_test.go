package operations_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each page of the Temporal UI")

// A browser is Chromium on the Temporal UI.
type browser struct {
	*testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(rig.Need(t, "chromium")), chromedp.StartTimeout(patience), chromedp.IgnoreCertErrors,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1400, 1000), chromedp.Navigate(shared.ui+"/namespaces/default/workflows"))
	t.Cleanup(func() {
		if t.Failed() {
			b.look("failed")
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	require.NoError(b, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, script string) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	require.NoError(b, err, script)
	return value
}

// frames are the documents in which the UI renders Markdown.
const frames = `[...document.querySelectorAll("iframe")].map(f => f.contentDocument).filter(d => d?.body)`

func (b *browser) text() string {
	return evaluate[string](b, `[document, ...`+frames+`].map(d => d.body.innerText).join("\n")`)
}

func (b *browser) until(what string, holds func() bool) {
	b.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.FailNow(b, "gave up waiting", "for %s on this page:\n%s", what, b.text())
		}
	}
}

func (b *browser) shows(phrases ...string) (text string) {
	b.Helper()
	b.until(fmt.Sprintf("%q", phrases), func() bool {
		text = b.text()
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) })
	})
	return text
}

// use calls a method of the first visible element that fits a selector and whose text starts as given.
func (b *browser) use(selector, text, method string) {
	b.Helper()
	b.until(selector+" "+text, func() bool {
		return evaluate[bool](b, fmt.Sprintf(`{
			const e = [...document.querySelectorAll(%q)].find(e => e.checkVisibility({visibilityProperty: true}) && !e.disabled && e.innerText.trim().startsWith(%q));
			e?.%s(); !!e }`, selector, text, method))
	})
}

func (b *browser) click(selector, text string) { b.Helper(); b.use(selector, text, "click") }

// fill replaces the text of a field, as pasting does.
func (b *browser) fill(selector, text string) {
	b.Helper()
	b.use(selector, "", "focus")
	evaluate[bool](b, `document.execCommand("selectAll")`)
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(b, err)
}

func (b *browser) look(name string) {
	if *screenshots != "" {
		// The UI's dialogs and frames take a moment to settle.
		b.do(chromedp.Sleep(time.Second))
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		require.NoError(b, err)
		require.NoError(b, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
