package cli_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents/internal/host/datadir"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func startDev(t *testing.T, data string, args ...string) *rig.Process {
	t.Helper()
	dev, err := rig.Dev(data, args...)
	require.NoError(t, err)
	t.Cleanup(dev.Kill)
	return dev
}

func TestDevSaysWhatItHostsAndWhatToTry(t *testing.T) {
	t.Parallel()
	require.Regexp(t, `(?m)^ready.* http://127\.0\.0\.1:\d+`, sharedDev.Output())
	paste(t, waitFor(t, sharedDev, "perdure sessions"), "run").exits(3)
	require.Contains(t, sharedDev.Output(), "scripted model")
}

// Rules: S3, S15.
func TestDevStopsCleanlyAndKeepsItsSessions(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	file, err := agentFile("kept")
	require.NoError(t, err)
	run := func(message string) outcome {
		return perdure(t, "run", "kept", message, "--session", "s", "--data", data)
	}

	dev := startDev(t, data, "--agent", file, "--heartbeat-timeout", "5s", "--stop-timeout", "1s")
	run("one").exits(0)
	require.Equal(t, 0, dev.Stop(syscall.SIGTERM), dev.Output())
	run("lost").exits(1).says("no runtime is running", "perdure dev --data "+data)

	dev = background(t, `"type":"ready"`, "dev", "--data", data, "--port", "0", "--ui-port", "0", "--http-port", "0", "--agent", file, "--json")
	require.Regexp(t, `^\{"type":"ready","agents":\["kept"\],"ui_url":"http://[^"]+","temporal_address":"[^"]+","data_dir":"[^"]+","url":"http://[^"]+"\}\n`, dev.Output())
	run("two").exits(0).prints("2: two\n")

	// A second signal does not wait, and so leaves a stale record behind.
	process, err := os.FindProcess(dev.PID())
	require.NoError(t, err)
	require.NoError(t, process.Signal(os.Interrupt))
	require.Equal(t, 1, dev.Stop(syscall.SIGTERM), dev.Output())
	run("lost").exits(1).says("no runtime is running")
}

func TestDevRefusesAFolderThatLacksTheDatabaseOfLists(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(data, "temporal.db"), nil, 0o600))
	perdure(t, "dev", "--data", data, "--port", "0", "--ui-port", "0", "--http-port", "0").exits(1).says("temporal.db without visibility.db", "backup")
	require.NoFileExists(t, filepath.Join(data, "visibility.db"))
}

func TestDevBeginsAfreshOnceTheWorkflowsDatabaseIsDeleted(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	file, err := agentFile("afresh")
	require.NoError(t, err)
	dev := startDev(t, data, "--agent", file)
	perdure(t, "run", "afresh", "one", "--session", "forgotten", "--data", data).exits(0)
	eventually(t, "forgotten", "sessions", "--data", data)

	// A kill leaves SQLite's logs behind.
	dev.Kill()
	require.FileExists(t, filepath.Join(data, "visibility.db-wal"))
	require.NoError(t, os.Remove(filepath.Join(data, "temporal.db")))

	startDev(t, data, "--agent", file)
	perdure(t, "run", "afresh", "two", "--session", "listed", "--data", data).exits(0)
	require.NotContains(t, eventually(t, "listed", "sessions", "--data", data).out, "forgotten")
}

// Rules: X8, D1.
func TestARequestOutlastsItsWorker(t *testing.T) {
	t.Parallel()
	id := newID()
	file, err := agentFile("comes-and-goes")
	require.NoError(t, err)
	worker := background(t, "ready: hosting comes-and-goes", "worker", "--agent", file)
	perdure(t, "run", "comes-and-goes", "one", "--session", id).exits(0)
	require.Equal(t, 0, worker.Stop(os.Interrupt), worker.Output())
	perdure(t, "result", id).exits(0).prints("1: one\n")

	pending := perdure(t, "run", "comes-and-goes", "two", "--session", id).exits(1).says(`no worker for agent "comes-and-goes"`)
	key := regexp.MustCompile(`--key (\w+)`).FindStringSubmatch(pending.log)
	require.NotNil(t, key, pending.log)

	background(t, `{"type":"ready","agents":["comes-and-goes"]}`, "worker", "--agent", file, "--json")
	perdure(t, "run", "comes-and-goes", "two", "--session", id, "--key", key[1]).exits(0).prints("2: two\n")
}

func TestAWorkerHostsEveryFileAfterItsFlag(t *testing.T) {
	t.Parallel()
	first, err := agentFile("first")
	require.NoError(t, err)
	second, err := agentFile("second")
	require.NoError(t, err)
	background(t, `{"type":"ready","agents":["first","second"]}`, "worker", "--json", "--agent", first, second)
	perdure(t, "run", "second", "one").exits(0).prints("1: one\n")
}

func TestDevNamesWhatIsInUse(t *testing.T) {
	t.Parallel()
	perdure(t, "dev", "--port", "0", "--ui-port", "0", "--http-port", "0").exits(1).prints("").says("is in use by", strconv.Itoa(sharedDev.PID()), "--data")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	taken := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	perdure(t, "dev", "--data", t.TempDir(), "--port", taken, "--ui-port", "0", "--http-port", "0").exits(1).says("port "+taken, "--port")
	perdure(t, "dev", "--data", t.TempDir(), "--port", "0", "--ui-port", taken, "--http-port", "0").exits(1).says("port "+taken, "--ui-port")
	perdure(t, "dev", "--data", t.TempDir(), "--port", "0", "--ui-port", "0", "--http-port", taken).exits(1).says("port "+taken, "--http-port")
}

func TestDevSaysWhyTheServerEndsIt(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, datadir.ReservePort(t.Context(), listener))
	require.NoError(t, listener.Close())
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)

	// As a pipe that nobody reads yet, the log holds dev up between its check of the port and the server's start.
	data := t.TempDir()
	logPath := filepath.Join(data, "temporal.log")
	require.NoError(t, syscall.Mkfifo(logPath, 0o600))
	dev, err := rig.StartUntil(nil, nil, binary, "dev", "--data", data, "--port", port, "--ui-port", "0", "--http-port", "0")
	require.NoError(t, err)
	defer dev.Kill()
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(data, "temporal.db"))
		return err == nil
	}, patience, patience/1000)

	listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	defer listener.Close()
	log, err := os.OpenFile(logPath, os.O_RDWR, 0)
	require.NoError(t, err)
	defer log.Close()

	said := waitFor(t, dev, "address already in use")
	require.Contains(t, said, "127.0.0.1:"+port)
	require.Contains(t, said, logPath)
	require.Equal(t, 1, dev.Stop(syscall.Signal(0)), "it ends by itself")
}

func TestAgentFilesAreCheckedBeforeAnythingStarts(t *testing.T) {
	t.Parallel()
	broken := filepath.Join(t.TempDir(), "broken.yaml")
	require.NoError(t, os.WriteFile(broken, fmt.Appendf(nil, "model: chat/m\nbase_url: %s\nprompt: Help.\n", model.URL()), 0o600))
	good, err := agentFile("twice")
	require.NoError(t, err)
	helpdesk := filepath.Join(rig.Root(), "examples", "agents", "helpdesk.yaml")

	data := filepath.Join(t.TempDir(), "data")
	files := []string{"--data", data, "--agent", broken, "--agent", "absent.yaml", "--agent", helpdesk, "--agent", good, "--agent", good}
	for _, command := range [][]string{{"dev", "--port", "0", "--ui-port", "0", "--http-port", "0"}, {"worker"}} {
		perdure(t, append(command, files...)...).exits(1).prints("").
			says("broken.yaml:3", "prompt", "absent.yaml", "MISTRAL_API_KEY is not set", `both name their agent "twice"`)
	}
	require.NoDirExists(t, data)

	// With a key, all that the sample lacks is a server.
	keyed := invocation{env: []string{"MISTRAL_API_KEY=unused"}}.run(t, "worker", "--data", data, "--agent", helpdesk)
	require.NotContains(t, keyed.exits(1).says("no runtime is running").log, "helpdesk.yaml")
}

// waitFor returns a process's output once it holds a phrase.
func waitFor(t *testing.T, p *rig.Process, phrase string) string {
	t.Helper()
	require.Eventually(t, func() bool { return strings.Contains(p.Output(), phrase) }, patience, patience/1000, "no %q", phrase)
	return p.Output()
}
