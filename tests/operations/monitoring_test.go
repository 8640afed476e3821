package operations_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

func TestTheAlertRulesPassPromtool(t *testing.T) {
	t.Parallel()
	promtool := rig.Need(t, "promtool")
	for _, args := range [][]string{{"check", "rules", "../../examples/cluster/alerts.yaml"}, {"test", "rules", "testdata/alerts_test.yaml"}} {
		output, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func fetch(t *testing.T, url string, header ...string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	if len(header) > 0 {
		request.Header.Set(header[0], header[1])
	}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(data)
}

func TestTroubleShowsInMetricsProbesAndLogs(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	binary, err := rig.Binary()
	require.NoError(t, err)
	dev, err := rig.Dev(data, "--ask", "--metrics", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	serve, err := rig.Start(nil, binary, "serve", "--data", data, "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(serve.Kill)
	find := func(p *rig.Process, pattern string) string {
		return regexp.MustCompile(pattern).FindStringSubmatch(p.Output())[1]
	}
	metrics, console, probes := find(dev, `url=(\S+)`), find(serve, `console at (\S+)`), find(serve, `url=(\S+)`)
	until := func(what string, holds func() bool) {
		t.Helper()
		for began := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
			require.Less(t, time.Since(began), patience, "never: %s\n%s", what, serve.Output())
		}
	}
	answers := func(url string, want int) func() bool {
		return func() bool { status, _ := fetch(t, url); return status == want }
	}

	for _, alert := range []string{"4712", "4711"} {
		run := exec.CommandContext(t.Context(), binary, "run", "--data", data, "payment-reviewer", "Review alert "+alert+".")
		run.Env = rig.Environ()
		output, _ := run.CombinedOutput() // the second exits as blocked
		require.Contains(t, []int{0, 3}, run.ProcessState.ExitCode(), "%s", output)
	}
	fetch(t, find(dev, `console at ([^\s,]+)`)+"/healthz")
	var scraped string
	until("the approval is counted", func() bool {
		_, scraped = fetch(t, metrics+"/metrics")
		return strings.Contains(scraped, `perdure_sessions{standing="blocked"} 1`) && strings.Contains(scraped, "perdure_archive_seals_total") &&
			!strings.Contains(scraped, "perdure_oldest_approval_age_seconds 0\n")
	})
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		text, err := os.ReadFile(filepath.Join(rig.Root(), "examples", "cluster", file))
		require.NoError(t, err)
		for _, name := range regexp.MustCompile(`\b(perdure|gen_ai)_\w+`).FindAllString(string(text), -1) {
			assert.Regexp(t, `\b`+name+`\b`, scraped, "%s names a metric or a label that is not served", file)
		}
	}

	status, _ := fetch(t, console+"/v1/sessions?q=private-words", "Origin", "https://elsewhere.example")
	require.Equal(t, http.StatusForbidden, status)
	until("the refusal is logged", func() bool {
		return strings.Contains(serve.Output(), "path=/v1/sessions status=403 problem=foreign_origin")
	})
	require.NotContains(t, serve.Output(), "private-words")

	archive := filepath.Join(data, "archive")
	for _, outage := range []struct {
		cause string
		begin func()
	}{{"reaching the archive", func() { require.NoError(t, os.Rename(archive, archive+"-away")) }}, {"reaching Temporal", dev.Kill}} {
		until("it is ready", answers(console+"/readyz", http.StatusNoContent))
		outage.begin()
		until("the gateway is not ready", answers(console+"/readyz", http.StatusServiceUnavailable))
		until("the process is not ready", answers(probes+"/readyz", http.StatusServiceUnavailable))
		until("it is alive", answers(probes+"/healthz", http.StatusNoContent))
		until("the cause is logged", func() bool { return strings.Contains(serve.Output(), outage.cause) })
		_ = os.Rename(archive+"-away", archive) // it is there only after the first
	}
}
