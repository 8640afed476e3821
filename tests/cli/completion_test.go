package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// The last line of an answer to a shell says whether it may offer paths itself.
const (
	anyFile    = ":0\n"
	noFile     = ":4\n"
	onlyFolder = ":16\n"
)

func TestCompletionNeedsNoRuntime(t *testing.T) {
	t.Parallel()
	nowhere := invocation{env: []string{"PERDURE_DATA=" + t.TempDir()}}
	for line, want := range map[string]string{
		"approv":                  "approvals\napprove\n" + noFile,
		"help can":                "cancel\n" + noFile,
		"completion ":             "bash\nfish\npowershell\nzsh\n" + noFile,
		"run --permission-m":      "--permission-mode\n" + noFile,
		"run --permission-mode a": "ask\nauto\n" + noFile,
		"approve s c --scope ":    "once\nsession\n" + noFile,
		"dev --agent ":            anyFile,
		"serve --access ":         anyFile,
		"import helpdesk ":        anyFile,
		"sessions --data ":        onlyFolder,
		"sessions --agent ":       noFile,
		"run echo ":               noFile,
		"run --timeout ":          noFile,
		"result ":                 noFile,
		"cancel s ":               noFile,
		"keygen ":                 noFile,
	} {
		t.Run(line, func(t *testing.T) {
			nowhere.run(t, append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).exits(0).prints(want)
		})
	}
}

func TestCompletionOffersAgentsSessionsAndApprovals(t *testing.T) {
	t.Parallel()
	id := newID()
	// This one's id is no plain word, so it is never offered.
	perdure(t, "run", "echo", "Hello.", "--session", id+"$(date)").exits(0)
	eventually(t, id+"$(date)", "sessions")
	perdure(t, "run", "payment-reviewer", "Review alert 4711.", "--session", id).exits(3)

	eventually(t, id, "__complete", "approve", id[:8]).prints(id + "\n" + noFile)
	eventually(t, id, "__complete", "run", "echo", "--session", id[:8]).prints(id + "\n" + noFile)
	eventually(t, "payment", "__complete", "chat", "pay").prints("payment-reviewer\n" + noFile)
	eventually(t, "approval", "__complete", "deny", id, "").prints("approval-1-2-1\n" + noFile)
	perdure(t, "__complete", "deny", newID(), "").prints(noFile)
}

func TestTabCompletesInEachShell(t *testing.T) {
	t.Parallel()
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	for shell, lines := range map[string][]string{
		"bash": {"bash --norc", "source " + bashCompletion + "; source <(perdure completion bash)"},
		"zsh":  {"zsh -f", "autoload -U compinit; compinit -u -D; source <(perdure completion zsh)"},
		"fish": {"fish --no-config", "set fish_autosuggestion_enabled 0; perdure completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			rig.Need(t, shell)
			if _, err := os.Stat(bashCompletion); shell == "bash" && err != nil && os.Getenv("CI") != "true" {
				rig.SkipWithout(t, "bash-completion")
			}
			term := newTerminal(t, 160, 24)
			term.enter("HOME='" + term.folder + "' " + lines[0])
			term.enter(lines[1] + "; echo load''ed")
			term.shows("loaded")
			term.write("perdure approve s c --sco\t")
			term.shows("loaded", "perdure approve s c --scope")
			term.write("se\t")
			term.shows("loaded", "perdure approve s c --scope session")
		})
	}
}

func TestPowerShellCompletes(t *testing.T) {
	t.Parallel()
	script := perdure(t, "completion", "powershell").exits(0).out
	require.Contains(t, script, "Register-ArgumentCompleter -CommandName 'perdure'")
	shell, err := exec.LookPath("pwsh")
	if err != nil {
		rig.SkipWithout(t, "PowerShell")
	}
	env := []string{"PATH=" + scratch + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
	completed := invocation{program: shell, env: env}.run(t, "-NoProfile", "-Command", `Import-Module PSReadLine
		perdure completion powershell | Out-String | Invoke-Expression
		$line = 'perdure approve s c --scope se'
		(TabExpansion2 $line $line.Length).CompletionMatches.CompletionText`)
	require.Equal(t, "session", strings.TrimSpace(completed.exits(0).out))
}
