package agentfile

import (
	"net/url"
	"os"
	"regexp"
	"strings"
)

var (
	secretKey = regexp.MustCompile(`(?i)(^key|^token|(api|auth|access)[-_ ]?(key|token)|secret|password|authorization)$`)
	// secretName is for the names of variables, headers and options, which have longer prefixes.
	secretName   = regexp.MustCompile(`(?i)((api|auth|access|private|secret)[-_]?key|(^|[-_])token|secret|password|authorization|cookie)$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// Some keys would pass for a variable's name, but for their length.
	longWord = regexp.MustCompile(`[A-Za-z0-9]{20}`)
)

func (d *decoder) refuseSecret(line int, what, home string) {
	d.fail(line, "%s is refused, as secrets do not belong in this file; put the secret in an environment variable and name that in %s", what, home)
}

// secretsHome returns those of an object's keys that name a variable.
func secretsHome(keys []string) string {
	var homes []string
	for _, key := range keys {
		if strings.HasSuffix(key, "_env") {
			homes = append(homes, key)
		}
	}
	if homes == nil {
		return "a key that ends in _env"
	}
	return strings.Join(homes, " or ")
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// variable returns the name of an environment variable. It is empty after a mistake.
func (d *decoder) variable(v value) string {
	name := d.word(v)
	if v.set() && !isSet(name) && (!variableName.MatchString(name) || longWord.MatchString(name)) {
		d.fail(v.line, "%s must be the name of an environment variable that is set, such as MY_KEY, with no $, and never the key itself", v.name)
		return ""
	}
	return name
}

// secret returns the value of the variable that v names.
func (d *decoder) secret(v value) string {
	name := d.variable(v)
	if name != "" && !isSet(name) {
		d.fail(v.line, "the environment variable %s is not set", name)
	}
	return strings.TrimSpace(os.Getenv(name))
}

// url refuses one that holds credentials, and says that those go by the key home.
func (d *decoder) url(v value, example, home string) string {
	if !v.set() {
		return ""
	}
	text := d.word(v)
	switch u, err := url.Parse(text); {
	case err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https"):
		d.fail(v.line, "%s must start with http:// or https://, as in %s", v.name, example)
	case u.User != nil || hasSecret(u.Query()):
		d.fail(v.line, "%s holds credentials, which do not belong in this file; put them in an environment variable and name that in %s", v.name, home)
	default:
		return text
	}
	return ""
}

func hasSecret(query url.Values) bool {
	for key := range query {
		if secretKey.MatchString(key) {
			return true
		}
	}
	return false
}
