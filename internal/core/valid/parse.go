package valid

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/perdure-run/agents/internal/core/format"
	"github.com/perdure-run/agents/internal/core/limits"
)

// Parse reads a signal. It is strict, since a misspelt field such as a scope must not be passed over in silence.
// A run refuses what its format lacks, in the words of a worker that knows no other.
func Parse[T any](n format.Number, payload []byte, into *T, check func(*T) error) error {
	if len(payload) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(payload))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(into)
		if field := format.UnknownField[T](n, payload); err == nil && field != "" {
			err = fmt.Errorf("json: unknown field %q", field)
		}
		if err != nil {
			return fmt.Errorf("its payload is not the JSON object expected: %w", err)
		}
	}
	if err := check(into); err != nil {
		return err
	}
	return Portable(into)
}

// envelopeDepth is more than the levels of JSON that any payload puts around a request.
const envelopeDepth = 32

// Portable reports a request that could be read but not passed on. Package json
// reads times that it will not write, and writes nesting that it will not read.
func Portable[T any](request T) error {
	encoded, err := json.Marshal(request)
	if err != nil {
		return fmt.Errorf("it has a value that is out of range: %w", err)
	}
	if !json.Valid(slices.Concat(bytes.Repeat([]byte("["), envelopeDepth), encoded, bytes.Repeat([]byte("]"), envelopeDepth))) {
		return fmt.Errorf("it nests deeper than the limit of %d levels", limits.JSONDepth)
	}
	return nil
}
