package testenv

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "4711")
	_ = flag.Set("rapid.checks", "2000")
	_ = flag.Set("rapid.nofailfile", "true")
	m.Run()
}

func fields(name string) []string {
	return map[string][]string{"Agent": {`a "b" OR c`}, "Status": {"blocked"}, "Approvers": {"clerk", "treasurer"}}[name]
}

func TestFilters(t *testing.T) {
	for query, want := range map[string]bool{
		``:                                        true,
		`Agent = "a \"b\" OR c"`:                  true,
		`Status != 'blocked'`:                     false,
		`Absent != 'x'`:                           false,
		`Absent is null and Status IS NOT NULL`:   true,
		`Approvers = 'treasurer'`:                 true,
		`Approvers IN ('auditor', 'clerk')`:       true,
		`Status STARTS_WITH 'lock'`:               false,
		`Status = 'blocked' OR A = 1 AND B = 2`:   true,
		`(Status = 'blocked' OR A = 1) AND B = 2`: false,
	} {
		matches, err := parseFilter(query)
		require.NoError(t, err, query)
		assert.Equal(t, want, matches(fields), query)
	}
	for _, query := range []string{`Status`, `Status =`, `(Status = 'a'`, `StartTime > '2030'`, `Status = 'a' ORDER BY StartTime`} {
		_, err := parseFilter(query)
		assert.Error(t, err, query)
	}
}

func TestAFilterThatParsesMatchesAsItDoesInParentheses(t *testing.T) {
	words := rapid.SampledFrom([]string{"Status = 'blocked'", "Agent IS NULL", "AND", "OR", "(", ")", "IN", ",", "=", "'x'"})
	rapid.Check(t, func(t *rapid.T) {
		query := strings.Join(rapid.SliceOfN(words, 1, 5).Draw(t, "words"), " ")
		if bare, err := parseFilter(query); err == nil {
			enclosed, err := parseFilter("(" + query + ")")
			require.NoError(t, err)
			require.Equal(t, bare(fields), enclosed(fields))
		}
	})
}
