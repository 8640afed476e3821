package sheet

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
)

func TestNoCellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " @SUM(A1)": " '@SUM(A1)", "-2": "'-2", "＝1": "'＝1", `a;"=1"`: `a;"'=1"`, "a-b = c": "a-b = c",
	} {
		require.Equal(t, want, cell(text))
	}
	require.NotRegexp(t, "[\t\r\n]", cell("a\t=1\r\n=2"))
}

func TestAnUnknownCostIsNoNumber(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Usage(&out, []agents.UsageRow{{Owner: "=me", Requests: 2, Cost: agents.Cost{AtLeast: "0.1"}}}))
	require.Contains(t, out.String(), ",'=me,2,0,0,0,0,unknown,0.1\r\n")
}
