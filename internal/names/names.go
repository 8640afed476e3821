// Package names checks the names that end up in task queues and list queries.
package names

import (
	"fmt"
	"regexp"
)

var agentSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// CheckAgent reports a name that no agent can have.
func CheckAgent(name string) error {
	if !agentSyntax.MatchString(name) {
		return fmt.Errorf("an agent's name has up to 100 letters, digits, dots, dashes and underscores, and starts with a letter or digit; %.120q does not", name)
	}
	return nil
}
