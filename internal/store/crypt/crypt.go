// Package crypt encrypts with a ring of keys: the first seals, and any opens.
package crypt

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/crypto/chacha20poly1305"
)

// Variable names the environment variable that holds the keys.
const Variable = "PERDURE_KEYS"

// A sealed text is magic, the key's id, a nonce and the ciphertext. No JSON begins with magic.
const (
	magic       = "\x00pe1"
	idBytes     = 8
	headerBytes = len(magic) + idBytes
)

// ErrDamaged reports a text that its key does not open.
var ErrDamaged = errors.New("it was changed after it was encrypted")

// A MissingKeyError names a key that the ring lacks.
type MissingKeyError struct{ ID string }

func (e *MissingKeyError) Error() string {
	return fmt.Sprintf("it is encrypted with key %s, which this process lacks; add that key to %s", e.ID, Variable)
}

// A Ring is safe for concurrent use. A nil Ring has no keys, and seals nothing.
type Ring struct {
	ids []string
	// XChaCha20's nonces are long enough to be random however many texts a key seals.
	ciphers []cipher.AEAD
	// root derives from the first key, which a closure keeps out of any printout.
	root func(purpose string) []byte
}

// Parse reads keys in base64, between commas or spaces. No error quotes one.
func Parse(text string) (*Ring, error) {
	r := &Ring{}
	for i, field := range strings.FieldsFunc(text, func(c rune) bool { return c == ',' || c == '\uFEFF' || unicode.IsSpace(c) }) {
		key, err := base64.StdEncoding.DecodeString(field)
		if err != nil || len(key) != chacha20poly1305.KeySize {
			return nil, fmt.Errorf("key %d is not 32 bytes in base64; make one with `perdure keygen`", i+1)
		}
		aead, err := chacha20poly1305.NewX(key)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			r.root = func(purpose string) []byte { return derive(key, purpose) }
		}
		id := derive(key, "id")
		r.ids, r.ciphers = append(r.ids, hex.EncodeToString(id[:idBytes/2])), append(r.ciphers, aead)
	}
	if len(r.ids) == 0 {
		return nil, errors.New("there is no key in it; make one with `perdure keygen`")
	}
	return r, nil
}

func derive(key []byte, purpose string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("perdure " + purpose))
	return mac.Sum(nil)
}

// Derive returns a secret that follows from the first key and a name.
func (r *Ring) Derive(name string) []byte { return r.root("secret " + name) }

// NewKey returns a random key as Parse reads it.
func NewKey() string { return base64.StdEncoding.EncodeToString(random(chacha20poly1305.KeySize)) }

func random(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.Read(data) // it never fails
	return data
}

// IDs returns the public names of the keys, the one that seals first.
func (r *Ring) IDs() []string {
	if r == nil {
		return nil
	}
	return slices.Clone(r.ids)
}

// Seal encrypts a text. It opens only under the same label, so it cannot be moved to another place.
func (r *Ring) Seal(label string, text []byte) []byte {
	if r == nil {
		return text
	}
	nonce := random(chacha20poly1305.NonceSizeX)
	return r.ciphers[0].Seal(slices.Concat([]byte(magic+r.ids[0]), nonce), nonce, text, []byte(label))
}

// Open is the inverse of Seal. A text that is not sealed comes back as it is,
// since it may date from before there was a key.
func (r *Ring) Open(label string, sealed []byte) ([]byte, error) {
	if !IsSealed(sealed) {
		return sealed, nil
	}
	if len(sealed) < headerBytes+chacha20poly1305.NonceSizeX {
		return nil, ErrDamaged
	}
	id, rest := string(sealed[len(magic):headerBytes]), sealed[headerBytes:]
	if _, err := hex.DecodeString(id); err != nil {
		return nil, ErrDamaged
	}
	i := slices.Index(r.IDs(), id)
	if i < 0 {
		return nil, &MissingKeyError{ID: id}
	}
	text, err := r.ciphers[i].Open(nil, rest[:chacha20poly1305.NonceSizeX], rest[chacha20poly1305.NonceSizeX:], []byte(label))
	if err != nil {
		return nil, ErrDamaged
	}
	return text, nil
}

// IsSealed reports whether data is what Seal returns.
func IsSealed(data []byte) bool { return len(data) >= len(magic) && string(data[:len(magic)]) == magic }
