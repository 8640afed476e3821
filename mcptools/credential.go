package mcptools

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"unicode"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/outbound"
)

// A credential is the secrets that a connection is made with: a header's
// value, or a child's variables as NAME=value.
type credential struct {
	values []string
	hide   outbound.Redactor
}

func (c credential) key() string { return strings.Join(c.values, "\x00") }

func (e *httpEndpoint) credential(ctx context.Context) (credential, error) {
	var value string
	switch {
	case e.opts.OAuth != nil:
		var err error
		if value, err = e.token(ctx); value == "" {
			return credential{}, err
		}
	case e.opts.Auth != nil:
		ctx, cancel := context.WithTimeout(ctx, e.opts.StartupTimeout)
		defer cancel()
		var err error
		value, err = e.opts.Auth(ctx)
		if signIn, ok := errors.AsType[*agents.SignInError](err); ok {
			return credential{}, signIn
		} else if told, ok := errors.AsType[*agents.SourceError](err); ok {
			return credential{}, told
		} else if err != nil {
			return credential{}, unusable(agents.SourceCredentialUnavailable, "the Auth function failed, with a %T", err)
		}
	case e.opts.AuthEnv != "":
		if value = os.Getenv(e.opts.AuthEnv); strings.TrimSpace(value) == "" {
			return credential{}, unset(e.opts.AuthEnv)
		}
	default:
		return credential{}, nil
	}
	if value = strings.TrimSpace(value); value == "" || strings.ContainsFunc(value, unicode.IsControl) {
		return credential{}, unusable(agents.SourceCredentialUnavailable, "the credential is empty, or holds a line break or another control character")
	}
	_, token, hasScheme := strings.Cut(value, " ")
	hide := outbound.NewRedactor(value, strings.TrimSpace(token))
	if !hasScheme && strings.EqualFold(e.authHeader(), "Authorization") {
		value = "Bearer " + value
	}
	return credential{values: []string{value}, hide: hide}, nil
}

func (e *httpEndpoint) authHeader() string { return cmp.Or(e.opts.AuthHeader, "Authorization") }

func (e *commandEndpoint) credential(context.Context) (credential, error) {
	var variables, secrets []string
	for _, name := range e.opts.SecretEnv {
		value := os.Getenv(name)
		if strings.TrimSpace(value) == "" {
			return credential{}, unset(name)
		}
		variables, secrets = append(variables, name+"="+value), append(secrets, strings.TrimSpace(value))
	}
	return credential{values: variables, hide: outbound.NewRedactor(secrets...)}, nil
}

func unset(variable string) error {
	return unusable(agents.SourceCredentialUnavailable, "%s is not set in the worker's environment", variable)
}
