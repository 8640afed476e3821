package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// A Body is a value of type T that is either held inline or stored in the
// archive under its hash. The zero Body holds the zero T.
type Body[T any] struct {
	JSON json.RawMessage `json:"json,omitempty"`
	Hash string          `json:"hash,omitempty"`
}

// A Loader fetches a stored body by its hash.
type Loader func(hash string) ([]byte, error)

// Inline returns a body that holds value, which must be of a type that always encodes.
func Inline[T any](value T) Body[T] { return Body[T]{JSON: mustEncode(value)} }

// IsZero reports whether the body holds nothing.
func (b Body[T]) IsZero() bool { return len(b.JSON) == 0 && b.Hash == "" }

// Digest identifies the value, wherever it is held.
func (b Body[T]) Digest() string {
	if b.Hash != "" {
		return b.Hash
	}
	return Hash(b.JSON)
}

// Load returns the value.
func (b Body[T]) Load(load Loader) (value T, err error) {
	data := []byte(b.JSON)
	if b.Hash != "" {
		if data, err = load(b.Hash); err != nil {
			return value, err
		}
	}
	if len(data) > 0 {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// Hash returns the content address of data.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Size returns the length of value's JSON.
func Size[T any](value T) int { return len(mustEncode(value)) }

func mustEncode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("journal: encoding %T: %v", value, err))
	}
	return data
}
