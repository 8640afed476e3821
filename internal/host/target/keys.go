package target

import (
	"fmt"
	"os"

	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/internal/store/crypt"
)

// Keys returns those given, or else the environment's, or else nil. A variable
// that is set and empty is an error: it is most often a secret that failed to load.
func Keys(given *encryption.Keys) (*encryption.Keys, error) {
	text, set := os.LookupEnv(crypt.Variable)
	if given != nil || !set {
		return given, nil
	}
	ring, err := crypt.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", crypt.Variable, err)
	}
	return (*encryption.Keys)(ring), nil
}
