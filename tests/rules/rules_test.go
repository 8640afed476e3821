// Package rules_test keeps the tests and the behaviour contract in step. A test
// cites the rules that it proves in a comment line that starts with "Rules:".
package rules_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

var (
	definition = regexp.MustCompile(`(?m)^- \*\*([A-Z]\d+)\*\*`)
	citation   = regexp.MustCompile(`(?m)^// Rules: (.*)\.$`)
)

func TestEveryRuleIsCitedAndEveryCitationIsARule(t *testing.T) {
	spec, err := os.ReadFile(filepath.Join(rig.Root(), "..", "shared", "spec.md"))
	if os.IsNotExist(err) {
		rig.SkipWithout(t, "the behaviour contract, ../shared/spec.md")
	}
	require.NoError(t, err)
	var rules, cited []string
	for _, match := range definition.FindAllStringSubmatch(string(spec), -1) {
		rules = append(rules, match[1])
	}
	require.NoError(t, filepath.WalkDir(rig.Root(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range citation.FindAllStringSubmatch(string(source), -1) {
			cited = append(cited, strings.Split(match[1], ", ")...)
		}
		return err
	}))
	require.NotEmpty(t, cited)
	require.Subset(t, rules, cited)
	require.Empty(t, slices.DeleteFunc(rules, func(rule string) bool { return slices.Contains(cited, rule) }))
}
