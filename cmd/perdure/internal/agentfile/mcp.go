package agentfile

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"golang.org/x/net/http/httpguts"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/mcptools"
)

var (
	serverKeys  = []string{"url", "command", "disabled_tools", "startup_timeout", "call_timeout", "trust_hints", "tools"}
	httpKeys    = []string{"auth_env", "auth_header", "headers", "oauth"}
	commandKeys = []string{"dir", "env", "secret_env"}

	serverName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,63}$`)
)

func (d *decoder) servers(v value) []agents.ToolSource {
	if !v.set() {
		return nil
	}
	servers := []agents.ToolSource{}
	if list, ok := v.node.(*ast.SequenceNode); ok && len(list.Values) == 0 {
		return servers
	}
	for _, member := range d.pairs(v) {
		servers = append(servers, d.server(member))
	}
	return servers
}

func (d *decoder) server(v value) agents.ToolSource {
	name := v.name
	if !serverName.MatchString(name) || name == "agents" || name == "perdure" {
		d.fail(v.line, "a server's name begins its tools' ids, so it has only letters, digits and underscores, as in my_shop, and is not agents or perdure")
	}
	v.name = "an MCP server"
	o := d.object(v, slices.Concat(serverKeys, httpKeys, commandKeys)...)
	opts := &mcptools.Options{
		DisabledTools:  each(d, o.get("disabled_tools"), d.word),
		StartupTimeout: d.duration(o.get("startup_timeout")),
		CallTimeout:    d.duration(o.get("call_timeout")),
		TrustHints:     d.flag(o.get("trust_hints")),
		Tools:          d.toolSettings(o.get("tools")),
	}
	switch byURL, byCommand := o.get("url").set(), o.get("command").set(); {
	case byURL && !byCommand:
		d.forbid(o, "is only for a server with a command", commandKeys...)
		opts.AuthEnv, opts.Header = d.variable(o.get("auth_env")), d.headers(o.get("headers"))
		if header := o.get("auth_header"); header.set() {
			opts.AuthHeader = d.headerName(header.line, d.word(header))
			d.required(o, "auth_env", "auth_env: SHOP_TOKEN")
		}
		if opts.OAuth = d.oauth(o.get("oauth")); opts.OAuth != nil {
			d.forbid(o, "cannot be combined with oauth", "auth_env")
		}
		return mcptools.HTTP(name, d.url(o.get("url"), "http://localhost:9000/mcp", "auth_env"), opts)
	case byCommand && !byURL:
		d.forbid(o, "is only for a server with a url", httpKeys...)
		opts.Dir, opts.Env, opts.SecretEnv = d.dir(o.get("dir")), d.env(o.get("env")), each(d, o.get("secret_env"), d.variable)
		return mcptools.Command(name, d.command(o.get("command")), opts)
	case !o.flawed:
		d.fail(v.line, "an MCP server needs either url or command")
	}
	return nil
}

func (d *decoder) oauth(v value) *mcptools.OAuth {
	if !v.isMapping() {
		if v.node != nil && !v.set() {
			d.fail(v.line, "oauth must be true or false, or have a client_id")
		} else if d.flag(v) {
			return &mcptools.OAuth{}
		}
		return nil
	}
	o := d.object(v, "client_id", "client_secret_env", "scopes")
	if o.get("client_secret_env").set() {
		d.required(o, "client_id", "client_id: perdure")
	}
	return &mcptools.OAuth{ClientID: d.word(o.get("client_id")), ClientSecretEnv: d.variable(o.get("client_secret_env")), Scopes: each(d, o.get("scopes"), d.word)}
}

func (d *decoder) toolSettings(v value) (settings map[string]mcptools.ToolOptions) {
	if v.set() && !v.isMapping() {
		d.fail(v.line, `tools holds settings by a tool's name, as in "tools: {pay: {business_key: [invoice]}}"; disabled_tools leaves tools out`)
		return nil
	}
	for _, member := range d.pairs(v) {
		name := member.name
		member.name = "a tool's settings"
		o := d.object(member, "read_only", "idempotent", "retry_for", "business_key", "reconcile", "private")
		before := len(d.mistakes)
		opts := mcptools.ToolOptions{
			ReadOnly: d.statedFlag(o.get("read_only")), Idempotent: d.statedFlag(o.get("idempotent")),
			RetryFor: d.duration(o.get("retry_for")), BusinessKey: each(d, o.get("business_key"), d.word), Reconcile: d.word(o.get("reconcile")),
			Private: *cmp.Or(d.statedFlag(o.get("private")), new(false)),
		}
		// An empty one would be taken for a setting that was left out.
		switch {
		case len(d.mistakes) > before:
		case o.get("retry_for").node != nil && opts.RetryFor == 0:
			d.fail(o.get("retry_for").line, "retry_for must be longer than zero, such as 1h")
		case o.get("business_key").node != nil && len(opts.BusinessKey) == 0:
			d.fail(o.get("business_key").line, `business_key must name arguments, as in "business_key: [invoice]"`)
		case o.get("reconcile").node != nil && opts.Reconcile == "":
			d.fail(o.get("reconcile").line, `reconcile must name a tool, as in "reconcile: find_payment"`)
		}
		if settings == nil {
			settings = map[string]mcptools.ToolOptions{}
		}
		settings[name] = opts
	}
	return settings
}

func (d *decoder) forbid(o object, why string, keys ...string) {
	for _, key := range keys {
		if v := o.get(key); v.set() {
			d.fail(v.line, "%s %s", key, why)
		}
	}
}

func (d *decoder) headerName(line int, name string) string {
	if !httpguts.ValidHeaderFieldName(name) {
		d.fail(line, "this is not the name of a header, such as X-Region")
	}
	return name
}

func (d *decoder) headers(v value) http.Header {
	var header http.Header
	for _, member := range d.pairs(v) {
		name := d.headerName(member.line, member.name)
		member.name = mention(name)
		if secretName.MatchString(name) {
			d.refuseSecret(member.line, member.name, "auth_env")
		} else if !httpguts.ValidHeaderFieldValue(d.word(member)) {
			d.fail(member.line, "a header's value must be one line")
		}
		if header == nil {
			header = http.Header{}
		}
		header.Set(name, strings.TrimSpace(d.freeText(member)))
	}
	return header
}

// dir starts from the file's folder, so that a file means the same wherever the worker is started.
func (d *decoder) dir(v value) string {
	dir := strings.TrimSpace(d.literal(v))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(filepath.Dir(d.path), dir)
	}
	if info, err := os.Stat(dir); v.set() && (err != nil || !info.IsDir()) {
		d.fail(v.line, "dir must be a folder that exists; a relative one starts from this file's folder")
	}
	return dir
}

func (d *decoder) env(v value) (env []string) {
	for _, member := range d.pairs(v) {
		name := member.name
		member.name = mention(name)
		switch text := d.literal(member); {
		case !variableName.MatchString(name):
			d.fail(member.line, "this is not the name of an environment variable, such as LOG_LEVEL")
		case secretName.MatchString(name) || hasPassword(text):
			d.refuseSecret(member.line, member.name, "secret_env")
		case member.set():
			env = append(env, name+"="+text)
		default:
			env = append(env, name)
		}
	}
	return env
}

func (d *decoder) command(v value) []string {
	command := each(d, v, func(item value) string {
		argument := d.literal(item)
		option, _, _ := strings.Cut(argument, "=")
		if (strings.HasPrefix(option, "--") && secretName.MatchString(option)) || hasPassword(argument) {
			d.refuseSecret(item.line, "a secret among the arguments", "secret_env")
		}
		return argument
	})
	if len(command) == 0 || command[0] == "" || (v.node.Type() != ast.SequenceType && strings.Contains(command[0], " ")) {
		d.fail(v.line, `command must be a list of the program and its arguments, as in "command: [mcp-files, ./docs]"; no shell reads it`)
	}
	return command
}

func hasPassword(text string) bool {
	u, err := url.Parse(text)
	if err != nil {
		return false
	}
	_, has := u.User.Password()
	return has
}
