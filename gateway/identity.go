package gateway

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perdure-run/agents/internal/base/names"
)

// A Role is a set of things that a caller may do. One caller may have several.
type Role string

// The roles.
const (
	RoleUser     Role = "user"     // starts sessions, and reaches their own
	RoleApprover Role = "approver" // reaches the approvals and questions that they may answer, and nothing else of their sessions
	RoleOperator Role = "operator" // reaches everything
)

var allRoles = []Role{RoleUser, RoleApprover, RoleOperator}

// An Identity is a verified caller.
type Identity struct {
	// Name owns the caller's sessions, is matched against an approval's
	// approvers, and is recorded with each answer.
	Name  string
	Roles []Role
	// Expires ends the caller's open streams. Zero means never.
	Expires time.Time
}

func (id Identity) has(role Role) bool { return slices.Contains(id.Roles, role) }

func checkRoles(roles []Role) error {
	for _, role := range roles {
		if !slices.Contains(allRoles, role) {
			return fmt.Errorf("the role %.40q is not user, approver or operator", role)
		}
	}
	return nil
}

// A Token is a fixed bearer token, and who presents it.
type Token struct {
	// Secret has 16 to 1,024 characters of hex or base64.
	Secret string
	Name   string
	Roles  []Role
}

var secretSyntax = regexp.MustCompile(`^[A-Za-z0-9._~+/=-]+$`)

func (t Token) validate() error {
	switch {
	case len(t.Secret) < 16 || len(t.Secret) > 1024 || !secretSyntax.MatchString(t.Secret):
		return errors.New("its secret must have 16 to 1,024 characters of hex or base64, as from `openssl rand -hex 32`")
	case len(t.Roles) == 0:
		return errors.New("it has no role")
	}
	return errors.Join(checkName(t.Name), checkRoles(t.Roles))
}

// checkName also refuses what a decoder leaves of bytes that it could not read, in which two people's names become one.
func checkName(name string) error {
	if strings.ContainsRune(name, utf8.RuneError) {
		return fmt.Errorf("the name %.80q was garbled by a wrong text encoding", name)
	}
	return names.CheckPerson(name)
}

// An authenticator says who a request is from.
type authenticator struct {
	// tokens are found by their hash, so that a lookup's time tells nothing of a secret.
	tokens map[[sha256.Size]byte]Identity
	issuer *issuer
	custom func(*http.Request) (Identity, error)
}

func newAuthenticator(ctx context.Context, o *Options) (a *authenticator, err error) {
	a = &authenticator{tokens: map[[sha256.Size]byte]Identity{}, custom: o.Authenticate}
	for _, token := range o.Tokens {
		hash := sha256.Sum256([]byte(token.Secret))
		if err := token.validate(); err != nil {
			return nil, fmt.Errorf("the token of %.80q: %w", token.Name, err)
		} else if other, taken := a.tokens[hash]; taken {
			return nil, fmt.Errorf("%q and %q have the same token", other.Name, token.Name)
		}
		a.tokens[hash] = Identity{Name: token.Name, Roles: slices.Clone(token.Roles)}
	}
	if o.OIDC != nil {
		a.issuer, err = discover(ctx, *o.OIDC)
	}
	return a, err
}

// open reports whether there is no authentication.
func (a *authenticator) open() bool { return len(a.tokens) == 0 && a.issuer == nil && a.custom == nil }

// hasTokenOf reports whether a token lets someone in who may start sessions.
func (a *authenticator) hasTokenOf(name string) bool {
	for _, id := range a.tokens {
		if names.SamePerson(id.Name, name) && (id.has(RoleUser) || id.has(RoleOperator)) {
			return true
		}
	}
	return false
}

var errNoToken = errors.New("the request has no bearer token")

// identify takes the token from the header, or else from the console's cookie.
func (a *authenticator) identify(r *http.Request, cookie string) (Identity, error) {
	if a.open() {
		return Identity{Roles: allRoles}, nil
	}
	token := cookie
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	id, err := a.verify(r.Context(), token)
	if err == nil || a.custom == nil {
		return id, err
	}
	// The application's reasons are not for the caller.
	if id, err = a.custom(r); err != nil || checkName(id.Name) != nil {
		return Identity{}, errors.New("the application did not identify the caller")
	}
	return id, nil
}

func (a *authenticator) verify(ctx context.Context, token string) (Identity, error) {
	id, known := a.tokens[sha256.Sum256([]byte(token))]
	switch {
	case known:
		return id, nil
	case token == "":
		return id, errNoToken
	case a.issuer != nil && strings.Count(token, ".") == 2:
		id, _, err := a.issuer.verify(ctx, token)
		return id, err
	}
	return id, errors.New("the token is not known")
}
