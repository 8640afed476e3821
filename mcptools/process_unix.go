//go:build unix

package mcptools

import (
	"os/exec"
	"syscall"
)

// ownGroup also keeps a terminal's Ctrl-C from the child, so that the worker can let its calls finish.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(cmd *exec.Cmd, signal syscall.Signal) {
	_ = syscall.Kill(-cmd.Process.Pid, signal) // fails if all have ended
}
