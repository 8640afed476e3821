package docs_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// gap is the line that stands for lines left out of an excerpt.
const gap = "// …\n"

// flatten drops indentation and blank lines.
func flatten(code string) string {
	var flat strings.Builder
	for line := range strings.Lines(code) {
		if line = strings.TrimSpace(line); line != "" {
			flat.WriteString(line + "\n")
		}
	}
	return flat.String()
}

// isExcerpt takes flattened code. A snippet with a package clause is for a reader to save, so it must be the whole file.
func isExcerpt(snippet, file string) bool {
	if strings.Contains("\n"+snippet, "\npackage ") {
		return snippet == file
	}
	for piece := range strings.SplitSeq(snippet, gap) {
		var found bool
		if _, file, found = strings.Cut("\n"+file, "\n"+piece); !found {
			return false
		}
	}
	return true
}

func goTool(t *testing.T, args ...string) string {
	t.Helper()
	var log strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = rig.Root(), &log
	output, err := cmd.Output()
	require.NoError(t, err, "%s", &log)
	return string(output)
}

// A source is a flattened Go file that the go tool builds or tests.
type source struct{ pkg, code string }

func sources(t *testing.T) (all []source) {
	const each = `{{$.ImportPath}} {{$.Dir}}/{{.}}{{"\n"}}{{end}}`
	for line := range strings.Lines(goTool(t, "list", "-f", "{{range .GoFiles}}"+each+"{{range .TestGoFiles}}"+each+"{{range .XTestGoFiles}}"+each, "./...")) {
		pkg, path, _ := strings.Cut(strings.TrimSpace(line), " ")
		code, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, source{pkg, flatten(string(code))})
	}
	return all
}

func TestGoBlocksAreExcerptsOfCodeThatCompiles(t *testing.T) {
	t.Parallel()
	all, quoted := sources(t), map[string]bool{}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			snippet := flatten(b.code)
			i := slices.IndexFunc(all, func(s source) bool { return isExcerpt(snippet, s.code) })
			if assert.NotEqual(t, -1, i, "%s has Go that is in no file. Copy it from an example, with a line %q for each gap:\n%s", p.path, gap, b.code) {
				quoted[all[i].pkg] = true
			}
		}
	}
	require.NotEmpty(t, quoted)
	// This compiles each package with its tests, and links and runs nothing.
	goTool(t, append([]string{"list", "-export", "-test"}, slices.Collect(maps.Keys(quoted))...)...)
}

func TestWhatCountsAsAnExcerpt(t *testing.T) {
	const file = "package main\n\nfunc main() {\n\topen()\n\n\tpay(1)\n\tshut()\n}\n"
	for snippet, want := range map[string]bool{
		file:                            true,
		"  open()\r\n  pay(1)":          true,
		"open()\n// …\nshut()":          true,
		"open()\nshut()":                false,
		"shut()\n// …\nopen()":          false,
		"pay(2)":                        false,
		"ay(1)":                         false,
		"package main\n\nfunc main() {": false,
	} {
		assert.Equal(t, want, isExcerpt(flatten(snippet), flatten(file)), snippet)
	}
}
