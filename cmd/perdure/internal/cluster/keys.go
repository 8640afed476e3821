package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/perdure-run/agents/internal/host/target"
	"github.com/perdure-run/agents/internal/store/crypt"
)

// checkKeys compares ids. To open the archive would record this process's key
// in it, and so lock out every process that lacks that key.
func (v *visit) checkKeys(context.Context) Finding {
	keys, err := target.Keys(nil)
	if err != nil {
		return found(Failed, "%v", err).mend("Correct %s, or unset it to do without encryption.", crypt.Variable)
	}
	held := keys.IDs()
	lacking := slices.DeleteFunc(slices.Clone(v.archiveKeys), func(id string) bool { return slices.Contains(held, id) })
	switch {
	case len(lacking) > 0:
		return found(Failed, "the archive has used keys that this process lacks: %s", strings.Join(lacking, ", ")).
			mend("Add them to %s. What they encrypted cannot be read without them.", crypt.Variable)
	case len(held) == 0:
		return found(OK, "none, so nothing is encrypted")
	case !slices.Contains(v.archiveKeys, held[0]):
		v.newKey = true
		return found(Warning, "key %s is new to the archive", held[0]).
			mend("Give it to every worker and client first: once one has started with it, the archive refuses those that lack it.")
	}
	return found(OK, "key %s encrypts, and none that the archive has used is missing", held[0])
}
