package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/perdure-run/agents/internal/core/limits"
)

const (
	jsonType = "application/json"
	// mostValues keeps a body of tiny values from growing fiftyfold as it is decoded.
	mostValues = 250_000
)

// readJSON returns a body that is within the limits. It may be empty, or malformed.
func (c *call) readJSON() ([]byte, error) {
	data, err := c.readBody()
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); err != nil || len(data) == 0 {
		return nil, err
	}
	switch media, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); {
	case media != jsonType:
		return nil, notJSON.because("send it with Content-Type: %s", jsonType)
	case !utf8.Valid(data):
		return nil, invalid.because("the body is not UTF-8")
	case limits.TooDeep(data):
		return nil, invalid.because("the body nests deeper than the limit of %d levels", limits.JSONDepth)
	case countValues(data) > mostValues:
		return nil, tooLarge.because("the body has more JSON values than the limit of %d", mostValues)
	}
	return data, nil
}

// decode reads the body into a struct. An empty body is an empty object.
func (c *call) decode(into any, strictly bool) error {
	data, err := c.readJSON()
	if len(data) == 0 {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if strictly {
		decoder.DisallowUnknownFields()
	}
	err = decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid.because("%s cannot be a JSON %.40s", strings.TrimSpace("the body "+fieldName(mismatch.Field)), mismatch.Value)
	} else if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return invalid.because("%.80q is not a time like 2030-01-31T17:00:00Z", wrong.Value)
	} else if err != nil {
		return invalid.because("the body does not fit: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	} else if decoder.InputOffset() < int64(len(data)) {
		return invalid.because("the body goes on after its JSON value")
	}
	return nil
}

func fieldName(path string) string {
	if path == "" {
		return ""
	}
	return "field " + path[strings.LastIndex(path, ".")+1:]
}

func (c *call) readBody() ([]byte, error) {
	over := tooLarge.because("the limit is %d bytes", c.limits.BodyBytes)
	if c.r.ContentLength > int64(c.limits.BodyBytes) {
		return nil, over
	}
	control := http.NewResponseController(c.w)
	_ = control.SetReadDeadline(time.Now().Add(c.limits.Stall)) // some wrapped writers have none
	data, err := io.ReadAll(metered{c, http.MaxBytesReader(innermost(c.w), c.r.Body, int64(c.limits.BodyBytes))})
	_, refused := errors.AsType[*problem](err)
	switch _, passed := errors.AsType[*http.MaxBytesError](err); {
	case err == nil:
		// Left in place, the deadline would end a wait or a stream.
		_ = control.SetReadDeadline(time.Time{})
		return data, nil
	case passed:
		return nil, over
	case refused:
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, stalled.because("the limit is %v", c.limits.Stall)
	}
	return nil, invalid.because("the body was cut short")
}

// metered counts a body against its caller as it arrives, so that a declared length alone holds nothing.
type metered struct {
	call *call
	body io.Reader
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if refusal := m.call.hold(load{bytes: n}); refusal != nil {
		return 0, refusal
	}
	return n, err
}

// countValues is exact but for empty objects and lists, which count twice.
func countValues(data []byte) int {
	count, quoted := 1, false
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case b == '"':
			quoted = !quoted
		case quoted && b == '\\':
			i++
		case !quoted && (b == ',' || b == '[' || b == '{'):
			count++
		}
	}
	return count
}

// innermost returns the server's own writer. Only through that can MaxBytesReader keep the server from reading on.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	if wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter }); ok {
		return innermost(wrapper.Unwrap())
	}
	return w
}
