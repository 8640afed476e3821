package gateway_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/tests/internal/rig"
)

// frontEnd plays a scene of testdata/agui with the published client, as the owner. The scene closes goOn when it wants to.
func (f *fixture) frontEnd(scene string, goOn chan struct{}) {
	node := rig.Need(f.T, "node")
	// In CI the scene then fails, at its import.
	if _, err := os.Stat("testdata/agui/node_modules/@ag-ui/client"); err != nil && os.Getenv("CI") != "true" {
		rig.SkipWithout(f.T, "`npm ci` in tests/gateway/testdata/agui")
	}
	release := sync.OnceFunc(func() { close(goOn) })
	control := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { release() }))
	defer control.Close()
	cmd := exec.CommandContext(f.ctx, node, "testdata/agui/scenes.mjs", scene)
	cmd.Env = rig.Environ("GATEWAY="+f.url, "AGENT="+f.agent.Name, "OWNER="+f.owner.token, "TREASURER="+f.treasurer.token, "GO_ON="+control.URL)
	output, err := cmd.CombinedOutput()
	require.NoError(f, err, "%s", output)
	require.Equal(f, "played "+scene+"\n", string(output), "the client must not warn")
}

func TestAGUIRunsToolsAndApprovals(t *testing.T) {
	f := setUp(t)
	f.frontEnd("conversation", nil)
	require.Equal(t, []payment{{5, "supplier"}, {4, "landlord"}}, f.payments())
}

func TestAGUIRunsTheFrontEndsOwnTools(t *testing.T) { setUp(t).frontEnd("ownTools", nil) }

func TestAGUIAsksForASubagent(t *testing.T) {
	f := setUp(t, delegating)
	f.frontEnd("subagent", nil)
	require.Len(t, f.payments(), 1)
}

func TestAGUIAsksQuestionsAndOutlastsASleep(t *testing.T) {
	setUp(t, delegating, keepingTime).frontEnd("question", nil)
}

func TestAGUIWaitsForOtherApprovers(t *testing.T) {
	f := setUp(t, forTreasurer)
	f.frontEnd("othersApprove", nil)
	require.Len(t, f.payments(), 1)
}

// Rules: L5.
func TestAGUIAsksAgainAfterAnEdit(t *testing.T) {
	f := setUp(t, func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.owner.name, f.treasurer.name}, Quorum: 2, OwnerMayAnswer: true}
	})
	f.frontEnd("edited", nil)
	require.Equal(t, []payment{{500, "supplier"}}, f.payments())
}

func TestAGUIPicksUpACutReply(t *testing.T) {
	goOn := make(chan struct{})
	setUp(t, counting, func(f *fixture) { f.agent.Model = halting{f.agent.Model, "two", goOn} }).frontEnd("reconnect", goOn)
}

// Rules: E16.
func TestAGUITakesBackARetriedReply(t *testing.T) {
	goOn := make(chan struct{})
	var attempts atomic.Int32
	setUp(t, func(f *fixture) {
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			switch {
			case lastText(req) == "fail":
				return agentstest.Reply{Status: http.StatusBadRequest, ErrorMessage: "no such model"}
			case lastText(req) != "stumble":
				return rig.Puppet(ctx, req)
			case attempts.Add(1) == 1:
				return agentstest.Reply{Text: "a false start", Wait: goOn, Cut: true}
			}
			return agentstest.Reply{Reasoning: "second thoughts", Text: "the real reply"}
		}
	}).frontEnd("faults", goOn)
}

func TestAGUIBringsAnEarlierConversation(t *testing.T) {
	setUp(t, func(f *fixture) {
		f.script = func(_ context.Context, req *agents.ModelRequest) agentstest.Reply {
			var seen []string
			for _, m := range req.Messages {
				seen = append(seen, fmt.Sprintf("%s: %s", m.Role, agents.JoinText(m.Content)))
			}
			return agentstest.Say(strings.Join(seen, "\n"))
		}
	}).frontEnd("earlier", nil)
}
