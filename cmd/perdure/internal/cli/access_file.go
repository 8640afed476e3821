package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"golang.org/x/text/unicode/norm"

	"github.com/perdure-run/agents/gateway"
	"github.com/perdure-run/agents/internal/base/safe"
	"github.com/perdure-run/agents/internal/core/limits"
)

// An accessFile says who may use a gateway. Secrets are named in it, never written.
type accessFile struct {
	Tokens []struct {
		Name     string   `yaml:"name"`
		Roles    []string `yaml:"roles"`
		TokenEnv string   `yaml:"token_env"`
	} `yaml:"tokens"`
	Webhooks []struct {
		Name      string `yaml:"name"`
		SecretEnv string `yaml:"secret_env"`
	} `yaml:"webhooks"`
	Slack *struct {
		AppTokenEnv string            `yaml:"app_token_env"`
		BotTokenEnv string            `yaml:"bot_token_env"`
		Users       map[string]string `yaml:"users"`
		APIURL      string            `yaml:"api_url"`
	} `yaml:"slack"`
	OIDC *struct {
		Issuer          string              `yaml:"issuer"`
		ClientID        string              `yaml:"client_id"`
		ClientSecretEnv string              `yaml:"client_secret_env"`
		Audience        string              `yaml:"audience"`
		Scopes          []string            `yaml:"scopes"`
		NameClaim       string              `yaml:"name_claim"`
		RolesClaim      string              `yaml:"roles_claim"`
		Roles           map[string][]string `yaml:"roles"`
	} `yaml:"oidc"`
}

const accessFileBytes = 64 * limits.KiB

func loadAccess(path string, into *gateway.Options) error {
	file, err := readAccess(path)
	if err == nil {
		err = file.apply(into)
	}
	if err != nil {
		return fmt.Errorf("the access file %s: %w", path, err)
	}
	return nil
}

func readAccess(path string) (file accessFile, err error) {
	f, err := os.Open(path)
	if err != nil {
		return file, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(safe.NewTextReader(f), accessFileBytes+1))
	switch {
	case err != nil:
		return file, err
	case len(data) > accessFileBytes:
		return file, fmt.Errorf("it is over the limit of %d KiB", accessFileBytes/limits.KiB)
	case limits.TooDeep(data):
		return file, fmt.Errorf("it nests deeper than the limit of %d levels", limits.JSONDepth)
	}
	err = yaml.UnmarshalWithOptions([]byte(strings.ReplaceAll(string(data), "\r\n", "\n")), &file, yaml.Strict())
	// The library's own text quotes the lines around, where a secret may have been written by mistake.
	if mistake, ok := errors.AsType[yaml.Error](err); ok && mistake.GetToken() != nil {
		return file, fmt.Errorf("line %d: %s", mistake.GetToken().Position.Line, mistake.GetMessage())
	} else if err != nil {
		return file, errors.New("it is not valid YAML")
	}
	return file, nil
}

func (file accessFile) apply(o *gateway.Options) (err error) {
	if len(file.Tokens) == 0 && file.OIDC == nil {
		return errors.New("it has neither tokens nor oidc")
	}
	for _, t := range file.Tokens {
		token := gateway.Token{Name: norm.NFC.String(t.Name)} // as in an agent file's approvers
		if token.Secret, err = secretFrom("token_env", t.TokenEnv); err != nil {
			return fmt.Errorf("the token of %.80q: %w", t.Name, err)
		}
		for _, role := range t.Roles {
			token.Roles = append(token.Roles, gateway.Role(strings.ToLower(role)))
		}
		o.Tokens = append(o.Tokens, token)
	}
	for _, w := range file.Webhooks {
		secret, err := secretFrom("secret_env", w.SecretEnv)
		if err != nil {
			return fmt.Errorf("the webhook of %.80q: %w", w.Name, err)
		}
		o.Webhooks = append(o.Webhooks, gateway.Webhook{Name: w.Name, Secret: secret})
	}
	if s := file.Slack; s != nil {
		app, appErr := secretFrom("app_token_env", s.AppTokenEnv)
		bot, botErr := secretFrom("bot_token_env", s.BotTokenEnv)
		if err := cmp.Or(appErr, botErr); err != nil {
			return fmt.Errorf("slack: %w", err)
		}
		for id, name := range s.Users {
			s.Users[id] = norm.NFC.String(name)
		}
		o.Slack = &gateway.Slack{AppToken: app, BotToken: bot, Users: s.Users, URL: s.APIURL}
	}
	c := file.OIDC
	if c == nil {
		return nil
	}
	o.OIDC = &gateway.OIDC{Issuer: c.Issuer, ClientID: c.ClientID, Audience: c.Audience, Scopes: c.Scopes, NameClaim: c.NameClaim, RolesClaim: c.RolesClaim}
	if c.Roles != nil {
		o.OIDC.Roles = map[gateway.Role][]string{}
	}
	for role, values := range c.Roles {
		o.OIDC.Roles[gateway.Role(strings.ToLower(role))] = values
	}
	if c.ClientSecretEnv != "" {
		o.OIDC.ClientSecret, err = secretFrom("client_secret_env", c.ClientSecretEnv)
	}
	return err
}

// variableName has an underscore or is short, which tells it from a secret pasted in its place.
var variableName = regexp.MustCompile(`^([A-Z][A-Z0-9]*(_[A-Z0-9]+)+|[A-Z]{1,15})$`)

func secretFrom(key, variable string) (string, error) {
	if secret := strings.TrimSpace(os.Getenv(variable)); secret != "" {
		return secret, nil
	} else if variableName.MatchString(variable) {
		return "", fmt.Errorf("%s is not set", variable)
	}
	return "", fmt.Errorf("%s must name an environment variable that is set", key)
}
