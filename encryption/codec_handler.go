package encryption

import (
	"net/http"
	"slices"

	"go.temporal.io/sdk/converter"

	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/crypt"
	"github.com/perdure-run/agents/internal/store/history"
)

// maxCodecRequest is room for a page of a history, in base64.
const maxCodecRequest = 16 * limits.MiB

// CodecOptions say who may use a codec endpoint.
type CodecOptions struct {
	// Authorize reports whether a request is an operator's. Nil refuses everyone.
	Authorize func(*http.Request) bool
	// Origins are those of the Temporal UIs that may call from a browser, such as "https://temporal.example".
	Origins []string
}

// CodecHandler serves Temporal's remote codec protocol at any path that ends in
// /encode or /decode, with which its UI and command line show payloads. Whoever
// it authorizes can read all that they can see in Temporal.
func (k *Keys) CodecHandler(o CodecOptions) http.Handler {
	codec := http.MaxBytesHandler(converter.NewPayloadCodecHTTPHandler(history.Codec{Ring: (*crypt.Ring)(k)}), maxCodecRequest)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin, header := r.Header.Get("Origin"), w.Header()
		header.Set("Vary", "Origin")
		header.Set("Cache-Control", "no-store")
		if origin != "" && !slices.Contains(o.Origins, origin) {
			http.Error(w, "this origin is not one of the codec endpoint's", http.StatusForbidden)
			return
		} else if origin != "" {
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Allow-Credentials", "true")
			header.Set("Access-Control-Allow-Headers", "Authorization, Authorization-Extras, Content-Type, X-Namespace")
		}
		switch {
		case r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case k == nil:
			http.Error(w, "the codec endpoint has no keys", http.StatusServiceUnavailable)
		case o.Authorize == nil || !o.Authorize(r):
			http.Error(w, "not authorized", http.StatusUnauthorized)
		default:
			codec.ServeHTTP(w, r)
		}
	})
}
