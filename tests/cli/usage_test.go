package cli_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// No runtime is needed to be told of wrong usage.
//
// Rules: T13.
func TestWrongUsageExits2(t *testing.T) {
	t.Parallel()
	nowhere := invocation{env: []string{"PERDURE_DATA=" + t.TempDir()}}
	for _, c := range []struct {
		args []string
		says string
	}{
		{nil, "Available Commands"},
		{[]string{"rnu"}, "did you mean run?"},
		{[]string{"help", "nonsense"}, "unknown command"},
		{[]string{"--nonsense"}, "unknown flag"},
		{[]string{"run", "echo"}, "missing MESSAGE"},
		{[]string{"run", "echo", "two", "words"}, "put quotes"},
		{[]string{"run", "echo", " "}, "MESSAGE is empty"},
		{[]string{"run", "echo", "hi", "--session", ""}, "it is empty"},
		{[]string{"run", "echo", "hi", "--timeout", "5"}, "such as 30s"},
		{[]string{"run", "echo", "hi", "--timeout", "-1s"}, "negative"},
		{[]string{"run", "echo", "hi", "--permission-mode", "never"}, "auto ask deny"},
		{[]string{"approve", "s"}, "missing CALLBACK"},
		{[]string{"approve", "s", "c", "--scope", "always"}, "once session"},
		{[]string{"completion"}, "missing SHELL"},
		{[]string{"completion", "csh"}, "bash fish powershell zsh"},
		{[]string{"sessions", "extra"}, "unexpected argument"},
		{[]string{"worker"}, "at least one --agent"},
		{[]string{"worker", "--agent", "a.yaml", "--stop-timeout", "0"}, "more than zero"},
		{[]string{"setup", "--retention", "72h"}, "number of days"},
		{[]string{"doctor", "--agent", "./agent.yaml"}, "takes a name"},
		{[]string{"dev", "--port", "70000"}, "65535"},
		{[]string{"dev", "--port", "0", "--ui-port", "0", "--no-worker", "--agent", "a.yaml"}, "cannot go with"},
		{[]string{"dev", "--port", "0", "--ui-port", "0", "--no-worker", "--ask"}, "--ask is for"},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) { nowhere.run(t, c.args...).exits(2).prints("").says(c.says, "--help") })
	}
}

func TestHelp(t *testing.T) {
	t.Parallel()
	help := perdure(t, "help", "dev").exits(0).out
	require.Contains(t, help, "(default 7233)")
	require.Contains(t, help, "(default 8233)")
	perdure(t, "dev", "--help").exits(0).prints(help)
}
