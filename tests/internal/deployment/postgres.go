package deployment

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/perdure-run/agents/tests/internal/rig"
)

// startPostgres returns the address of a new server, whose user postgres needs no password.
func (d *Deployment) startPostgres() (string, error) {
	// Debian keeps the server's programs off the PATH.
	candidates, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	candidates = slices.Insert(candidates, 0, "initdb")
	initdb, err := lookPath(candidates[len(candidates)-1], "PostgreSQL, such as Debian's postgresql")
	if err != nil {
		return "", err
	}
	// Its own folder, as its user may not be ours.
	data, err := os.MkdirTemp("", "perdure-postgres-")
	if err != nil {
		return "", err
	}
	d.closers = append(d.closers, func() { _ = os.RemoveAll(data) })
	var as []string
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		as = []string{"setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "--pdeathsig=keep"}
		if _, err := run(nil, "chown", "postgres:", data); err != nil {
			return "", err
		}
	}
	if _, err := run(nil, append(as, initdb, "-D", data, "-U", "postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", "--no-sync")...); err != nil {
		return "", err
	}

	port := d.port()
	command := slices.Concat(as, []string{filepath.Join(filepath.Dir(initdb), "postgres"), "-D", data, "-h", loopback, "-p", port, "-k", ""})
	server, err := rig.StartUntil(func(line string) bool { return strings.Contains(line, "ready to accept connections") }, nil, command[0], command[1:]...)
	if err != nil {
		return "", err
	}
	// A kill would leave its shared memory behind.
	d.closers = append(d.closers, func() { server.Stop(syscall.SIGQUIT) })
	return address(port), nil
}
