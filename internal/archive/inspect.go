package archive

import (
	"context"

	"gocloud.dev/blob"
)

// Inspect returns a bucket's identity, or [ErrMissing], and the ids of the keys
// that it has been opened with. Unlike [Open] it writes nothing and needs no key.
func Inspect(ctx context.Context, bucket *blob.Bucket) (id string, keyIDs []string, err error) {
	a := &Archive{bucket: bucket}
	if keyIDs, err = a.keyIDs(ctx); err != nil {
		return "", nil, err
	}
	data, err := a.read(ctx, idName)
	return string(data), keyIDs, err
}
