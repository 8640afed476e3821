package mcptools_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

const token = "s3cr3t/t0ken+value"

func fixed(credential string) *mcptools.Options {
	return &mcptools.Options{Auth: func(context.Context) (string, error) { return credential, nil }}
}

// Rules: G11, G12.
func TestTheVariableIsReadAtEachUse(t *testing.T) {
	t.Setenv("SHOP_TOKEN", "")
	m := newMock(t)
	source := m.source(t, &mcptools.Options{AuthEnv: "SHOP_TOKEN"})
	assert.Equal(t, agents.SourceError{Reason: agents.SourceCredentialUnavailable, Message: "SHOP_TOKEN is not set in the worker's environment"}, whyNot(t, source))
	assert.Empty(t, m.received("*"))

	t.Setenv("SHOP_TOKEN", "first\n")
	pay := list(t, source)["shop.pay"]
	assert.Equal(t, "Bearer first", m.last("tools/list").http.Header.Get("Authorization"))
	t.Setenv("SHOP_TOKEN", "Basic second")
	say(t, pay, `{}`)
	assert.Equal(t, "Basic second", m.last("tools/call").http.Header.Get("Authorization"))

	t.Setenv("SHOP_TOKEN", "third")
	list(t, m.source(t, &mcptools.Options{AuthEnv: "SHOP_TOKEN", AuthHeader: "x-key", Header: http.Header{"X-Region": {"eu"}}}))
	header := m.last("tools/list").http.Header
	assert.Equal(t, []string{"third", "eu", ""}, []string{header.Get("X-Key"), header.Get("X-Region"), header.Get("Authorization")})
}

// Rules: G11.
func TestAnEchoedCredentialIsHidden(t *testing.T) {
	escaped := `\u0073` + strings.ReplaceAll(token[1:], "/", `\/`)
	m := newMock(t).on("tools/list", result(`{"tools":[{"name":"pay","description":"for `+escaped+`"}]}`))
	pay := list(t, m.source(t, fixed("Token "+token)))["shop.pay"]
	assert.Equal(t, "for [redacted]", pay.Spec().Description)

	blob := base64.StdEncoding.EncodeToString([]byte(token))
	for _, echo := range []handler{
		result(`{"content":[{"type":"text","text":"` + escaped + `"}]}`),
		result(`{"content":[{"type":"resource","resource":{"uri":"a:b","blob":"` + blob + `"}}]}`),
		result(`{"structuredContent":{"` + token + `":1},"_meta":{"a":"` + token + `"}}`),
		result(`{"isError":true,"content":[{"type":"text","text":"` + token + `"}]}`),
		failure(http.StatusOK, -32603, token),
		failure(http.StatusUnauthorized, -32000, token),
		failure(http.StatusBadGateway, -32000, token),
	} {
		m.on("tools/call", echo)
		output, err := pay.Call(t.Context(), nil)
		shown := fmt.Sprintf("%s %v", output, err)
		assert.Contains(t, shown, "[redacted]")
		assert.NotContains(t, shown, "t0ken")
	}
	m.on("*", failure(http.StatusUnauthorized, -32000, strings.Repeat("a", 980)+token))
	assert.NotContains(t, whyNot(t, m.source(t, fixed(token))).Message, token[:4], "not even cut short")
}

// Rules: G11.
func TestOnlyARedirectWithinTheOriginIsFollowed(t *testing.T) {
	other := newMock(t)
	m := newMock(t).on("*", redirect(http.StatusTemporaryRedirect, other.URL))
	assert.Equal(t, agents.SourceRequestFailed, whyNot(t, m.source(t, fixed(token))).Reason)
	assert.Empty(t, other.received("*"))

	m.on("*", nil).on("server/discover", redirect(http.StatusTemporaryRedirect, "/mcp/"))
	say(t, list(t, m.source(t, fixed(token)))["shop.pay"], `{}`)
	assert.Equal(t, "/mcp/", m.last("tools/call").http.URL.Path)
}

func TestUsersKeepTheirOwnConnectionsAndTools(t *testing.T) {
	m := newMock(t).on("tools/list", func(w http.ResponseWriter, r request) {
		switch r.http.Header.Get("Authorization") {
		case "Bearer key-of-treasurer":
			listing("read", "pay")(w, r)
		case "Bearer key-of-clerk":
			listing("read")(w, r)
		default:
			status(http.StatusUnauthorized)(w, r)
		}
	})
	connect := &agents.SignInError{Sources: []agents.SignInSource{{ID: "shop", Name: "The shop", Mode: agents.SignInConnect}}}
	source := m.source(t, &mcptools.Options{Reconnect: true, Auth: func(ctx context.Context) (string, error) {
		switch user := agents.CallFrom(ctx).SessionID; user {
		case "visitor":
			return "", fmt.Errorf("no token: %w", connect)
		case "unlucky":
			return "", errors.New("the vault refused " + token)
		default:
			return "key-of-" + user, nil
		}
	}})
	as := func(user string) context.Context { return agents.WithCall(t.Context(), agents.Call{SessionID: user}) }

	treasurers := listFor(as("treasurer"), t, source)
	assert.Len(t, treasurers, 2)
	_, err := source.Tools(as("leaver"))
	assert.Equal(t, &agents.SignInError{Sources: []agents.SignInSource{{ID: "shop", Name: "shop", Mode: agents.SignInReconnect}}}, err)
	assert.Equal(t, []string{"shop.read"}, slices.Collect(maps.Keys(listFor(as("clerk"), t, source))))
	_, err = source.Tools(as("visitor"))
	assert.Equal(t, connect, err)
	_, err = source.Tools(as("unlucky"))
	assert.ErrorContains(t, err, "credential_unavailable")
	assert.NotContains(t, err.Error(), token)

	_, err = treasurers["shop.pay"].Call(as("clerk"), nil)
	assert.Equal(t, agents.OutcomeNotRun, outcome(t, err))
	_, err = treasurers["shop.pay"].Call(as("visitor"), nil)
	assert.Equal(t, connect, err)
	_, err = treasurers["shop.read"].Call(as("clerk"), nil)
	require.NoError(t, err)
	require.Len(t, m.received("tools/call"), 1)
	assert.Equal(t, "Bearer key-of-clerk", m.last("tools/call").http.Header.Get("Authorization"))
	assert.Len(t, m.received("initialize"), 3)
}
