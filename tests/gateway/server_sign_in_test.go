package gateway_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/mcptools"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/tests/internal/rig"
)

const whoami = "call bank.whoami {}"

func banking(bank *rig.Bank) func(*fixture) {
	return func(f *fixture) {
		f.agent.ToolSources = []agents.ToolSource{mcptools.HTTP("bank", bank.URL, &mcptools.Options{OAuth: &mcptools.OAuth{}})}
	}
}

func TestEachOwnerSignsInToAnMCPServer(t *testing.T) {
	bank, key := rig.NewBank(t), crypt.NewKey()
	f := setUp(t, onOwnRuntime, banking(bank), func(f *fixture) { f.keys, _ = encryption.ParseKeys(key) })
	session := f.session("")
	asked := f.block(session, whoami)
	require.Equal(t, agents.SignInConnect, asked.Sources[0].Mode)

	// Someone who is lured to the address that another began with lends them nothing.
	lure := decode[struct{ URL string }](f.owner.post(pathTo(asked)+"/sign-in", `{"source":"bank"}`)).URL
	lured, err := http.Get(lure) //nolint:noctx // it is on loopback
	require.NoError(t, err)
	require.NoError(t, lured.Body.Close())
	require.Equal(t, http.StatusBadRequest, lured.StatusCode)

	b := f.browse()
	b.visit("#/sessions/" + session.ID())
	b.signIn(f.owner)
	bank.RefuseNext()
	b.click("button.sign-in")
	b.sees(".approval", "access_denied")
	b.look("server-sign-in")
	b.click("button.sign-in")
	b.sees("main", "saw: sign-in 1 with Bearer [redacted]")
	b.sees(".verdict", "Signed in")

	// Another owner signs in from the command line, while four workers stand ready to refresh the token.
	for range 3 {
		other := *f.agent
		banking(bank)(&fixture{agent: &other})
		f.connect(&other)
	}
	var sessions []*starter.Session
	for range 8 {
		started, err := f.client.StartSession(f.ctx, f.agent.Name, &starter.SessionOptions{Owner: f.stranger.name})
		require.NoError(t, err)
		asked, sessions = f.block(started, whoami), append(sessions, started)
	}
	command, err := rig.StartUntil(func(line string) bool { return strings.HasPrefix(line, "To sign in") }, []string{"PERDURE_KEYS=" + key}, binary, "sign-in", "--data", f.dataDir, asked.SessionID, asked.ID)
	require.NoError(t, err)
	t.Cleanup(command.Kill)
	back, err := http.Get(regexp.MustCompile(`http\S+`).FindString(command.Output())) //nolint:noctx // it is on loopback
	require.NoError(t, err)
	require.NoError(t, back.Body.Close())
	f.eventually("the command has stored the tokens", func() bool { return strings.Contains(command.Output(), "signed in") })
	var together errgroup.Group
	for _, waiting := range sessions[:7] {
		together.Go(func() error {
			_, err := waiting.BeginSignIn(f.ctx, asked.ID, "bank", "http://127.0.0.1/")
			return err
		})
	}
	require.NoError(t, together.Wait())
	for _, waiting := range sessions {
		require.Contains(t, record[*agents.Completed](f.stranger.get(pathOf(waiting)+"/turns/latest?wait=90s")).Text, "sign-in 2 ")
	}
	require.Zero(t, bank.Reuses())
	require.NoError(t, filepath.WalkDir(f.dataDir, func(path string, _ fs.DirEntry, _ error) error {
		stored, _ := os.ReadFile(path) // a folder has no bytes, and a draft may be gone
		require.NotContains(t, string(stored), rig.TokenPrefix, path)
		return nil
	}))

	f.owner.do(http.MethodDelete, "/v1/sign-ins?owner="+f.stranger.name, "").refused(403, "forbidden")
	f.owner.do(http.MethodDelete, "/v1/sign-ins", "").is(204)
	require.Equal(t, agents.CallbackSignIn, f.block(session, whoami).Kind)
	b.click("button.decline")
	b.sees(".verdict", "Declined")
	bank.Revoke()
	require.Equal(t, agents.CallbackSignIn, f.block(sessions[0], whoami).Kind)
}

func TestWithoutAKeyNoTokenIsAskedFor(t *testing.T) {
	f := setUp(t, banking(rig.NewBank(t)))
	session := f.session("")
	rig.As[*agents.Completed](t, f.run(session, "hello"))
	require.Contains(t, rig.Only[*agents.Notice](f.stored(session))[0].Message, "perdure keygen")
}
