package gateway_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/agentstest"
	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/tests/internal/rig"
)

func withFourEyes(f *fixture) { f.agent.Approvals.OwnerMayAnswer = false }

func TestAnOwnerIsToldWhichSettingKeepsThemFromAllowing(t *testing.T) {
	f := setUp(t, withFourEyes, func(f *fixture) {
		f.options.Tokens[0].Roles = []gateway.Role{gateway.RoleUser, gateway.RoleApprover, gateway.RoleOperator}
		f.agent.Approvals.Approvers = []string{f.owner.name, f.treasurer.name}
	})
	path := pathTo(f.block(f.session(""), payFive)) + "/answer"
	f.owner.post(path, object("decision", "allow", "by", f.treasurer.name)).refused(403, "not_approver", "owner_may_answer")
	f.owner.post(path, `{"decision":"deny"}`, "Perdure-Caller", f.treasurer.name).refused(409, "other_caller", f.owner.name)
	f.owner.post(path, `{"decision":"deny"}`).is(200)
	require.Empty(t, f.payments())
}

func TestNoRouteGivesAnOwnerAStaffNoteOrAPrivateToolsData(t *testing.T) {
	const note, argument, result = "on the fraud watchlist", "case-7431", "risk score 97"
	var read sync.Map
	f := setUp(t, withFourEyes, delegating, func(f *fixture) {
		f.agent.Approvals = agents.ApprovalTerms{Approvers: []string{f.treasurer.name, f.auditor.name}, Quorum: 2, Timeout: time.Hour}
		f.agent.Tools[1] = agents.NewTool("pay", "", func(context.Context, payment) (string, error) { return result, nil }, &agents.ToolOptions{Private: true})
		usual := f.script
		f.script = func(ctx context.Context, req *agents.ModelRequest) agentstest.Reply {
			if read.Store(encode(req.Messages), true); req.Messages[len(req.Messages)-1].Role == agents.RoleTool {
				return agentstest.Say("Done.")
			} else if lastText(req) == "Screen." {
				return agentstest.CallTool("client.pay", object("to", argument))
			}
			return usual(ctx, req)
		}
	})
	everything := func(c *caller, callback agents.Callback, sessions ...string) (all string) {
		for route := range accessTable {
			for _, id := range sessions {
				if path, ok := strings.CutPrefix(route, "GET /v1/"); ok {
					all += c.get("/v1/" + strings.NewReplacer("{session}", url.PathEscape(id), "{turn}", "turn-1", "{callback}", url.PathEscape(callback.ID)).Replace(path)).body
				}
			}
		}
		return all
	}
	for _, message := range []string{"Screen.", "delegate Screen."} {
		session := f.session("")
		callback := f.block(session, message)
		path := pathTo(callback)
		f.operator.post(path+"/reassign", object("approvers", callback.Approvers, "reason", note)).is(200)
		f.treasurer.post(path+"/extend", object("deadline", time.Now().AddDate(0, 0, 1), "reason", note)).is(200)
		f.treasurer.post(path+"/answer", object("decision", "allow", "reason", note, "arguments", payment{1, argument})).is(200)
		seen := everything(f.owner, callback, session.ID(), callback.SessionID)
		f.auditor.post(path+"/answer", object("decision", "allow", "revision", 1, "reason", note, "arguments", payment{2, argument})).is(200)
		f.treasurer.post(path+"/answer", object("decision", "allow", "revision", 2, "reason", note)).is(200)
		rig.Collect(t, session.Turn("turn-1").Events(f.ctx, nil))

		seen += f.owner.post(path+"/answer", `{"decision":"deny"}`).is(409).body
		fork := decode[agents.SessionInfo](f.owner.post(pathOf(session)+"/fork", ""))
		seen += everything(f.owner, callback, session.ID(), callback.SessionID, fork.ID)
		f.owner.post(pathOf(session)+"/cancel", "").is(200)
		seen += f.owner.send(f.owner.request(http.MethodGet, pathOf(session)+"/events", nil, "Accept", "text/event-stream")).is(200).body
		byStaff := everything(f.operator, callback, session.ID())
		for _, secret := range []string{note, argument, result} {
			assert.NotContains(t, seen, secret)
			assert.Contains(t, byStaff, secret)
		}
	}
	for messages := range read.Range {
		assert.NotContains(t, messages, note)
	}
}
