package safe

import (
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrEncoding is why a file is refused. To guess its encoding could make two names one.
var ErrEncoding = errors.New("it is not UTF-8 text; save it as UTF-8")

// NewTextReader takes UTF-8, or UTF-16 with a byte-order mark, and gives UTF-8 with none.
func NewTextReader(r io.Reader) io.Reader {
	return textReader{transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))}
}

type textReader struct{ decoded io.Reader }

func (r textReader) Read(p []byte) (int, error) {
	n, err := r.decoded.Read(p)
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = ErrEncoding
	}
	return n, err
}
