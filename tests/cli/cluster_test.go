package cli_test

import (
	"context"
	"crypto/rand"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/signals"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// A site is a cluster that nobody has set up: the shared servers, with a namespace and an archive that do not exist yet.
type site struct {
	t                           *testing.T
	address, namespace, archive string
	env                         []string
}

func newSite(t *testing.T) site {
	t.Parallel()
	servers, err := target.Locate(sharedData)
	require.NoError(t, err)
	s := site{t: t, address: servers.Temporal.HostPort, namespace: newID(), archive: filepath.Join(t.TempDir(), "archive")}
	return s.with("TEMPORAL_ADDRESS="+s.address, "TEMPORAL_NAMESPACE="+s.namespace, "TEMPORAL_CONFIG_FILE="+os.DevNull,
		"PERDURE_ARCHIVE=file://"+s.archive, "PERDURE_NATS="+servers.NATS)
}

func (s site) with(env ...string) site {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s site) perdure(args ...string) outcome {
	s.t.Helper()
	return invocation{env: s.env}.run(s.t, args...)
}

func (s site) startWorker() *rig.Process {
	file, err := agentFile(s.namespace)
	require.NoError(s.t, err)
	worker, err := rig.Start(s.env, binary, "worker", "--agent", file)
	require.NoError(s.t, err)
	s.t.Cleanup(worker.Kill)
	return worker
}

// converse leaves an open session, and waits until it is listed.
func (s site) converse() {
	s.t.Helper()
	s.perdure("run", s.namespace, "hello", "--session", "first").exits(0).prints("1: hello\n")
	require.Eventually(s.t, func() bool { return strings.Contains(s.perdure("sessions").out, "first") }, patience, 100*time.Millisecond)
}

// register makes the namespace as an administrator would, with no search attributes.
func (s site) register(retention time.Duration) client.Client {
	c, err := client.Dial(client.Options{HostPort: s.address, Namespace: s.namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(s.t, err)
	s.t.Cleanup(c.Close)
	_, err = c.WorkflowService().RegisterNamespace(s.t.Context(), &workflowservice.RegisterNamespaceRequest{
		Namespace: s.namespace, WorkflowExecutionRetentionPeriod: durationpb.New(retention),
	})
	require.NoError(s.t, err)
	return c
}

// A report holds the findings of setup or doctor, by check.
type report struct {
	t        *testing.T
	findings map[string]finding
}

type finding struct{ Check, Status, Detail, Remedy string }

// check runs setup or doctor. Its findings must be ok, but for those that want lists as "check:status".
func (s site) check(want string, args ...string) report {
	s.t.Helper()
	o, r := s.perdure(append(args, "--json")...), report{s.t, map[string]finding{}}
	var got []string
	for _, f := range objects[finding](o) {
		if r.findings[f.Check] = f; f.Status != "ok" {
			got = append(got, f.Check+":"+f.Status)
		}
		require.Equal(s.t, f.Status == "failed" || f.Status == "warning", f.Remedy != "", "%+v", f)
	}
	require.Equal(s.t, want, strings.Join(got, " "), "%s%s", o.out, o.log)
	o.exits(min(1, strings.Count(want, "failed")))
	return r
}

func (r report) says(check string, phrases ...string) report {
	r.t.Helper()
	for _, phrase := range phrases {
		require.Contains(r.t, r.findings[check].Detail+"\n"+r.findings[check].Remedy, phrase)
	}
	return r
}

const allNew = "namespace:changed attributes:changed archive:changed"

// Rules: S3, U1.
func TestSetupMendsWhatDoctorFindsAndCanBeRepeated(t *testing.T) {
	s := newSite(t)
	s.check("namespace:failed retention:skipped attributes:skipped archive:failed keys:skipped sessions:skipped tasks:skipped workers:skipped", "doctor").
		says("namespace", "perdure setup").says("archive", "perdure setup")
	require.NoDirExists(t, s.archive)

	s.check(allNew, "setup").says("retention", "90 days")
	s.check("", "setup")
	s.check("workers:failed", "doctor", "--agent", s.namespace).says("workers", s.namespace, "perdure worker")

	worker := s.startWorker()
	s.converse()
	s.check("", "doctor").says("workers", s.namespace).says("sessions", `"first"`)
	require.Regexp(t, `(?m)^ok +server +Temporal \d`, s.perdure("doctor").exits(0).out)

	elsewhere := s.with("PERDURE_ARCHIVE=file://" + t.TempDir())
	elsewhere.check("archive:changed", "setup", "--new-archive")
	elsewhere.check("sessions:failed", "doctor").says("sessions", "wrong archive")

	worker.Kill() // the server lists it for minutes yet
	s.check("workers:failed", "doctor").says("workers", "no worker that answers")
}

func TestSetupKeepsANamespacesRetentionUnlessAsked(t *testing.T) {
	s := newSite(t)
	s.register(24 * time.Hour)
	require.Eventually(t, func() bool { return strings.Contains(s.perdure("doctor").out, "missing: Perdure") }, patience, 200*time.Millisecond)
	s.startWorker()
	s.perdure("run", s.namespace, "hello").exits(1).says("perdure setup")

	s.check("retention:warning attributes:changed", "setup").says("retention", "1 day", "--retention")
	s.check("retention:changed", "setup", "--retention", "30").says("retention", "30 days")
	s.check("", "doctor").says("retention", "30 days")
	s.converse()
}

func TestSetupLeavesAnAttributeOfAnotherTypeAlone(t *testing.T) {
	s := newSite(t)
	temporal := s.register(30 * 24 * time.Hour)
	require.Eventually(t, func() bool {
		_, err := temporal.OperatorService().AddSearchAttributes(context.Background(), &operatorservice.AddSearchAttributesRequest{
			Namespace: s.namespace, SearchAttributes: map[string]enumspb.IndexedValueType{signals.StatusAttribute: enumspb.INDEXED_VALUE_TYPE_INT},
		})
		return err == nil
	}, patience, 200*time.Millisecond)
	s.check("attributes:failed archive:changed", "setup").says("attributes", signals.StatusAttribute+" (Int)", "search-attribute remove")
}

// Rules: D8.
func TestDoctorChecksKeysWithoutPuttingOneToUse(t *testing.T) {
	s := newSite(t)
	s.check(allNew, "setup")
	first, second := encryption.NewKey(), encryption.NewKey()
	keyed := func(keys ...string) site { return s.with("PERDURE_KEYS=" + strings.Join(keys, ",")) }
	objectsIn := func() (names []string) {
		require.NoError(t, filepath.WalkDir(s.archive, func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return err
		}))
		return names
	}

	before := objectsIn()
	keyed(first).check("keys:warning sessions:skipped", "doctor").says("keys", "every worker")
	s.check("", "doctor").says("keys", "nothing is encrypted")
	require.Equal(t, before, objectsIn())

	keyed(first).startWorker()
	keyed(first).converse()
	keyed(first, second).check("", "doctor")
	keyed(second, first).check("keys:warning sessions:skipped", "doctor")
	parsed, err := encryption.ParseKeys(first)
	require.NoError(t, err)
	for _, lacking := range []site{s, keyed(second)} {
		lacking.check("keys:failed sessions:skipped tasks:skipped", "doctor").says("keys", parsed.IDs()[0], "PERDURE_KEYS")
	}
	s.check("", "setup")
}

func TestDoctorExaminesALocalRuntime(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	s := site{t: t, env: []string{"PERDURE_DATA=" + data}}
	require.Contains(t, s.perdure("doctor").exits(1).out, "perdure dev")
	startDev(t, data)
	s.check("", "doctor", "--agent", "payment-reviewer")
	s.check("", "setup")
}

func TestDoctorTellsWhichServerIsDown(t *testing.T) {
	s := newSite(t)
	s.check(allNew, "setup")
	// It holds a port, and speaks neither gRPC nor NATS.
	other := httptest.NewUnstartedServer(nil)
	other.Config.ReadHeaderTimeout = time.Millisecond
	other.Start()
	defer other.Close()
	nobody := other.Listener.Addr().String()

	s.with("PERDURE_NATS=").check("feed:warning", "doctor").says("feed", "PERDURE_NATS")
	s.with("PERDURE_NATS=nats://"+nobody).check("feed:failed", "doctor")
	s.with("TEMPORAL_ADDRESS="+nobody).
		check("server:failed namespace:skipped retention:skipped attributes:skipped sessions:skipped tasks:skipped workers:skipped", "doctor").says("server", nobody)

	for status, remedy := range map[int]string{http.StatusNotFound: "Create the bucket", http.StatusForbidden: "AWS_ACCESS_KEY_ID"} {
		store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			if status == http.StatusNotFound {
				_, _ = w.Write([]byte("<Error><Code>NoSuchBucket</Code></Error>"))
			}
		}))
		defer store.Close()
		s.onS3(store.URL, "").check("archive:failed keys:skipped sessions:skipped tasks:skipped", "doctor").says("archive", "s3://bucket", remedy)
	}
}

func (s site) onS3(endpoint, query string) site {
	return s.with("PERDURE_ARCHIVE=s3://bucket?region=us-east-1&use_path_style=true&endpoint="+endpoint+query,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
		"AWS_CONFIG_FILE="+os.DevNull, "AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_EC2_METADATA_DISABLED=true")
}

func TestAMistakenSettingIsNamedAndItsSecretIsNot(t *testing.T) {
	s, secret := newSite(t), rand.Text()
	store := httptest.NewServer(http.NotFoundHandler())
	defer store.Close()
	host, config := store.Listener.Addr().String(), filepath.Join(t.TempDir(), "temporal.toml")
	require.NoError(t, os.WriteFile(config, []byte("[profile.default]\napi_key = "+secret+"\n"), 0o600))
	s.check(allNew, "setup")
	onS3 := s.onS3(store.URL, "")
	for _, c := range []struct {
		site site
		says string
	}{
		{s.with("TEMPORAL_CONFIG_FILE=" + config), "line 2"},
		{s.with("PERDURE_KEYS=" + secret), "PERDURE_KEYS"},
		{s.with("PERDURE_NATS=nats://user:" + secret + "%@" + host), "PERDURE_NATS"},
		{s.with("PERDURE_ARCHIVE=" + secret), "bucket URL"},
		{s.with("PERDURE_ARCHIVE=nonsense://bucket?token=" + secret), "no driver"},
		{onS3.with("PERDURE_ARCHIVE=s3://user:" + secret + "@bucket?endpoint=" + store.URL), "must not hold credentials"},
		{onS3.with("PERDURE_ARCHIVE=s3://bucket/folder?endpoint=" + store.URL), "prefix=folder/"},
		{s.onS3("http://user:"+secret+"@"+host, ""), "must not hold credentials"},
		{s.onS3(store.URL, "&secret_key="+secret), "secret_key"},
	} {
		for _, command := range []string{"doctor", "sessions"} {
			o := c.site.perdure(command).exits(1)
			require.Contains(t, o.out+o.log, c.says)
			require.NotContains(t, o.out+o.log, secret)
		}
	}
}
