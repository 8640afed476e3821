package docs_test

import (
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// brokenLinks returns the relative links whose file or heading is absent.
func brokenLinks(files fs.FS, p page) []string {
	return slices.DeleteFunc(slices.Clone(p.links), func(link string) bool {
		to, err := url.Parse(link)
		if err != nil || to.IsAbs() {
			return err == nil
		}
		target := p.path
		if to.Path != "" {
			target = path.Join(path.Dir(p.path), to.Path)
		}
		if to.Fragment == "" {
			_, err := fs.Stat(files, target)
			return err == nil
		}
		source, err := fs.ReadFile(files, target)
		return err == nil && slices.Contains(parse(target, source).anchors, to.Fragment)
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		assert.Empty(t, brokenLinks(os.DirFS(rig.Root()), p), p.path)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	source := []byte(`# Tools

[a](#tools) [b](#absent) [c](../README.md#go-test-and-more) [d](../README.md#tools) [e](https://example.com/#x) ![f](absent.png)

| Table |
|---|
| [g](absent.md) [h](../docs) |
`)
	files := fstest.MapFS{"docs/tools.md": {Data: source}, "README.md": {Data: []byte("## `go test`, and more\n```sh\n# Tools\n```\n")}}
	require.Equal(t, []string{"#absent", "../README.md#tools", "absent.png", "absent.md"}, brokenLinks(files, parse("docs/tools.md", source)))
}

func TestTheReadmeLinksToEveryPage(t *testing.T) {
	pages := manual(t)
	for _, p := range pages[1:] {
		assert.Contains(t, pages[0].links, p.path)
	}
}
