package bench_test

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/tests/internal/deployment"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A talk sends a message to one session, and waits for the answer.
type talk func(text string) error

func (t talk) turn() error { return t("go") }

// A rival is a runtime with one worker process, whose client is in this one.
type rival struct {
	name      string
	worker    *rig.Process
	launch    func() (*rig.Process, error)
	open      func(shape int) (talk, error)
	databases []string
}

func startRivals(b *testing.B, d *deployment.Deployment) []*rival {
	client := open(b, "").Client()
	ours := &rival{name: "Perdure", databases: []string{"temporal", "visibility"}, launch: func() (*rig.Process, error) { return startRole("perdure", d.Env) }}
	ours.open = func(shape int) (talk, error) {
		session, err := client.StartSession(b.Context(), shapes[shape].key, nil)
		return func(text string) error { return say(b.Context(), session, text, nil) }, err
	}
	url := databaseURL(d, "dbos")
	theirs := &rival{name: "DBOS", databases: []string{"dbos"}, launch: func() (*rig.Process, error) { return startRole("dbos", []string{peerURLVariable + "=" + url}) }}
	for _, r := range []*rival{ours, theirs} {
		r.restart(b)
		b.Cleanup(func() { r.worker.Kill() })
	}
	peer, err := dbos.NewClient(b.Context(), dbos.ClientConfig{AppName: peerApp, DatabaseURL: url, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(b, err)
	theirs.open = func(shape int) (talk, error) {
		return openOnPeer(b.Context(), peer, strings.Fields(theirs.worker.Output())[1], shape)
	}
	return []*rival{ours, theirs}
}

// restart kills the worker, if there is one, and starts another at once.
func (r *rival) restart(b *testing.B) {
	if r.worker != nil {
		r.worker.Kill()
	}
	var err error
	r.worker, err = r.launch()
	require.NoError(b, err)
}

func (r *rival) mustOpen(b *testing.B, shape int) talk {
	session, err := r.open(shape)
	require.NoError(b, err)
	return session
}

func databaseURL(d *deployment.Deployment, name string) string {
	return "postgres://postgres@" + d.Postgres + "/" + name + "?sslmode=disable"
}

// storedBytes weighs its tables and indexes without the rows that are dead.
func (r *rival) storedBytes(b *testing.B, d *deployment.Deployment) (total float64) {
	for _, name := range r.databases {
		conn, err := pgx.Connect(b.Context(), databaseURL(d, name))
		require.NoError(b, err)
		_, err = conn.Exec(b.Context(), "VACUUM FULL")
		require.NoError(b, err)
		var bytes float64
		require.NoError(b, conn.QueryRow(b.Context(), "SELECT sum(pg_total_relation_size(relid))::float FROM pg_stat_user_tables").Scan(&bytes))
		require.NoError(b, conn.Close(b.Context()))
		total += bytes
	}
	return total
}

var residentLine = regexp.MustCompile(`VmRSS:\s*(\d+) kB`)

func residentMiB(b *testing.B, p *rig.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	require.NoError(b, err, "this benchmark needs Linux")
	kiB, err := strconv.ParseFloat(string(residentLine.FindSubmatch(status)[1]), 64)
	require.NoError(b, err)
	return kiB / 1024
}
