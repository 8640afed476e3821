package wire

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/internal/base/builtin"
)

const maxToolName = 64

var (
	portableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)
	word         = regexp.MustCompile(`[A-Za-z][A-Za-z0-9]*`)
	portableID   = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)
)

// ToolName spells a tool id so that every provider takes it: client.get_alert
// is client__get_alert. It depends on the id alone, so that adding a tool
// never renames another in a cached prompt. A built-in tool has only its own name, such as sleep.
func ToolName(id string) string {
	if builtin.Has(id) {
		return strings.TrimPrefix(id, builtin.Namespace)
	}
	name := strings.Replace(id, ".", "__", 1)
	// If the first "__" is not the dot, another id could give the same name.
	dot := strings.Index(id, ".")
	if portableName.MatchString(name) && (dot < 0 || strings.Index(name, "__") == dot) {
		return name
	}
	return hashedName(id, "tool")
}

// hashedName keeps the words of a name, or else has fallback, before a hash of it.
func hashedName(name, fallback string) string {
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:5])
	stem := cmp.Or(strings.Join(word.FindAllString(name, maxToolName), "_"), fallback)
	return stem[:min(len(stem), maxToolName-len(suffix))] + suffix
}

// ToolID returns the id of the tool that is spelt name, or name if there is none.
func ToolID(tools []agents.ModelTool, name string) string {
	for _, tool := range tools {
		if ToolName(tool.ID) == name {
			return tool.ID
		}
	}
	return name
}

// CallID spells a tool call's id as nine letters and digits, the one form that
// every provider takes. The form has 53 bits, so the calls of one conversation
// do not collide in practice.
func CallID(id string) string {
	if portableID.MatchString(id) {
		return id
	}
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	sum := sha256.Sum256([]byte(id))
	short := sum[:9]
	for i, b := range short {
		short[i] = alphabet[int(b)%len(alphabet)]
	}
	return string(short)
}

// CacheKey fits a session id into the 64 characters that a prompt cache key may have.
func CacheKey(sessionID string) string {
	if len(sessionID) <= 2*sha256.Size {
		return sessionID
	}
	sum := sha256.Sum256([]byte(sessionID))
	return hex.EncodeToString(sum[:])
}
