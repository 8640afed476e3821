package encryption

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.temporal.io/sdk/converter"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/core/limits"
	"github.com/perdure-run/agents/internal/store/archive"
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
	// Archive is the sessions'. The endpoint encrypts only with a key that it has on record, since a signal under
	// any other would hold its session up. With nil it only decrypts, and no signal can be sent through it.
	Archive *blob.Bucket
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
		case strings.HasSuffix(r.URL.Path, "/decode"):
			codec.ServeHTTP(w, r)
		default:
			if err := k.checkInUse(r.Context(), o.Archive); err != nil {
				http.Error(w, "the codec endpoint will not encrypt: "+err.Error(), http.StatusConflict)
			} else {
				codec.ServeHTTP(w, r)
			}
		}
	})
}

func (k *Keys) checkInUse(ctx context.Context, bucket *blob.Bucket) error {
	if bucket == nil {
		return errors.New("it has no archive, by which to tell that the workers have its key")
	}
	_, recorded, err := archive.Inspect(ctx, bucket)
	if first := (*crypt.Ring)(k).IDs()[0]; err == nil && !slices.Contains(recorded, first) {
		return fmt.Errorf("no worker or client of this deployment has used its key %s; give it the workers' %s", first, crypt.Variable)
	}
	return err
}
