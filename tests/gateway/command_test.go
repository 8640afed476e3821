package gateway_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

func (f *fixture) file(text string) string {
	path := filepath.Join(f.TempDir(), "access.yaml")
	require.NoError(f, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// accessFile is saved as some editors do, with a byte-order mark and CRLF.
func (f *fixture) accessFile(roles map[*caller]string) (path string, env []string) {
	text := "\uFEFFtokens:\r\n"
	for c, role := range roles {
		variable := fmt.Sprint("TOKEN_", len(env))
		text += fmt.Sprintf("\r\n  - name: %s\r\n    roles: [%s]\r\n    token_env: %s\r\n", c.name, strings.ToUpper(role), variable)
		env = append(env, variable+"="+c.token+"\n")
	}
	return f.file(text), env
}

func TestServeRefusesToStartUnsafely(t *testing.T) {
	f := setUp(t)
	const secret = "0123456789abcdef0123456789abcdef"
	entry := func(fields string) []string {
		return []string{"--access", f.file("tokens:\n  - {name: a, " + fields + "}\n")}
	}
	for says, args := range map[string][]string{
		"0.0.0.0:0 is not a loopback address": {"--listen", "0.0.0.0:0"},
		"perdure: :0 is not a loopback":       {"--listen", ":0"},
		"a host and a port":                   {"--listen", "8240"},
		"needs authentication":                {"--url", "https://agents.example"},
		"an origin must be like":              {"--origin", "*"},
		"neither tokens nor oidc":             {"--access", f.file("# to do\n")},
		"no such file":                        {"--access", filepath.Join(t.TempDir(), "absent.yaml")},
		"must use https":                      {"--access", f.file("oidc: {issuer: 'http://issuer.example', client_id: c}")},
		`line 2: unknown field "token"`:       entry("roles: [user], token: " + secret),
		"must name an environment variable":   entry("roles: [user], token_env: " + secret),
		"ABSENT_TOKEN is not set":             entry("roles: [user], token_env: ABSENT_TOKEN"),
		"not UTF-8 text":                      {"--access", f.file("tokens:\n  - {name: Ren\xe9, roles: [user], token_env: GOOD}\n")},
		"wrong text encoding":                 {"--access", f.file("tokens:\n  - {name: Ren\uFFFD, roles: [user], token_env: GOOD}\n")},
		"16 to 1,024":                         entry("roles: [user], token_env: SHORT"),
		`"admin" is not user`:                 entry("roles: [admin], token_env: GOOD"),
	} {
		cmd := exec.CommandContext(f.ctx, binary, append([]string{"serve", "--data", dataDir, "--listen", "127.0.0.1:0"}, args...)...)
		cmd.Env = rig.Environ("SHORT=short", "GOOD="+secret)
		output, err := cmd.CombinedOutput()
		assert.Error(t, err, says)
		assert.Contains(t, string(output), says)
		assert.NotContains(t, string(output), secret)
	}
}

func TestDevOffersWhatItIsToldTo(t *testing.T) {
	f := setUp(t)
	dev, err := rig.Dev(t.TempDir(), "--offer", "elsewhere")
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	f.url = consoleAt.FindStringSubmatch(dev.Output())[1]
	require.Contains(t, f.nobody.get("/v1/me").is(200).body, `"agents":["elsewhere"]`)
}

func manual(t *testing.T, page string) string {
	text, err := os.ReadFile(filepath.Join(rig.Root(), "docs", page))
	require.NoError(t, err)
	return string(text)
}

func TestTheManualsAccessFileWorks(t *testing.T) {
	f, i := setUp(t), newIssuer(t)
	text := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(manual(t, "gateway-access.md"))[1]
	file := f.file(strings.NewReplacer("https://login.example.com", i.url, "perdure-console", clientID).Replace(text))
	f.url = f.serve("127.0.0.1:0", []string{"BILLING_TOKEN=" + f.operator.token, "OIDC_SECRET=" + clientSecret}, "--access", file).url
	require.Contains(t, f.operator.get("/v1/me").is(200).body, `"name":"billing-service","roles":["operator"]`)
	person := i.token(claims{"email": "treasurer@example.com", "email_verified": true, "groups": []string{"staff", "treasury"}})
	require.Contains(t, f.bearing(person).get("/v1/me").is(200).body, `"name":"treasurer@example.com","roles":["user","approver"]`)
}

// The walk-through's commands run in one shell, and must print what its comments show, where … stands for anything on a line.
func TestTheManualsWalkThrough(t *testing.T) {
	t.Parallel()
	shell := rig.Need(t, "bash")
	if exec.CommandContext(t.Context(), rig.Need(t, "curl"), "--json", "{}", "--version").Run() != nil {
		rig.SkipWithout(t, "curl 7.82 or later, for --json")
	}
	dev, err := rig.Dev(t.TempDir(), "--ask")
	require.NoError(t, err)
	t.Cleanup(dev.Kill)

	_, section, _ := strings.Cut(manual(t, "gateway.md"), "## A walk-through\n")
	section, _, _ = strings.Cut(section, "\n## ")
	var script, want string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1) {
		script += strings.ReplaceAll(block[1], "http://127.0.0.1:8240", consoleAt.FindStringSubmatch(dev.Output())[1])
	}
	for _, printed := range regexp.MustCompile(`(?m)^#> (.*)`).FindAllStringSubmatch(script, -1) {
		want += `(?s:.*?)(?m:^` + strings.ReplaceAll(regexp.QuoteMeta(printed[1]), "…", ".*") + `$)`
	}
	require.GreaterOrEqual(t, strings.Count(want, "(?m:"), strings.Count(script, "curl "))
	require.NotEmpty(t, want)

	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	defer cancel()
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, shell, "-eu", "-c", script)
	cmd.Env, cmd.Stderr = rig.Environ("no_proxy=127.0.0.1"), &log
	output, err := cmd.Output()
	require.NoError(t, err, "%s%s", output, &log)
	require.Regexp(t, want, string(output))
}
