package agents

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/perdure-run/agents/internal/base/union"
)

func unmarshal[T any](variants *union.Union[T], data []byte, unknown func(tag string) (T, error)) (T, error) {
	variant, err := variants.Unmarshal(data, unknown)
	if errors.Is(err, union.ErrUntagged) {
		err = fmt.Errorf("%w: %w", ErrInvalidArgument, err)
	}
	return variant, err
}

// unmarshalMember reads the member of an object that is itself a union.
func unmarshalMember[T any](data []byte, name string, into *T, read func([]byte) (T, error)) (err error) {
	var members map[string]json.RawMessage
	if err = json.Unmarshal(data, &members); err != nil {
		return err
	} else if members[name] == nil {
		return fmt.Errorf("%w: the object has no %q", ErrInvalidArgument, name)
	}
	*into, err = read(members[name])
	return err
}
