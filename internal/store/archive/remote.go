package archive

import (
	"context"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"
)

const (
	// requestTimeout ends a request to a store that has stopped answering, for which no driver has a limit.
	requestTimeout = 2 * time.Minute
	// sightingLasts is how long one look at the identity serves for the reads that begin after it.
	sightingLasts = time.Second
)

// remote holds objects in any bucket but a folder. Nothing can hold a bucket in
// place, so it looks at the identity before a request, and again after every one
// that did not find an object.
type remote struct {
	bucket *blob.Bucket
	id     string
	// sighted is nil after any fault, since the request that follows may meet the end of an outage.
	sighted atomic.Pointer[time.Time]
}

func (r *remote) within(ctx context.Context, request func(context.Context) (found bool, _ error)) (found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if at := r.sighted.Load(); at == nil || time.Since(*at) > sightingLasts {
		err = r.check(ctx)
	}
	if err == nil {
		found, err = request(ctx)
	}
	if err == nil && !found {
		err = r.check(ctx)
	}
	if err != nil {
		r.sighted.Store(nil)
	}
	return found, err
}

func (r *remote) check(ctx context.Context) error {
	at := time.Now()
	id, _, err := identify(ctx, r.bucket)
	if err == nil {
		err = CheckIdentity(id, r.id)
	}
	if err == nil {
		r.sighted.Store(&at)
	}
	return err
}

func (r *remote) read(ctx context.Context, name string) (data []byte, found bool, err error) {
	found, err = r.within(ctx, func(ctx context.Context) (_ bool, err error) {
		data, err = r.bucket.ReadAll(ctx, name)
		return err == nil, unlessAbsent(err)
	})
	return data, found, err
}

func (r *remote) exists(ctx context.Context, name string) (bool, error) {
	return r.within(ctx, func(ctx context.Context) (bool, error) {
		_, err := r.bucket.Attributes(ctx, name)
		return err == nil, unlessAbsent(err)
	})
}

func (r *remote) list(ctx context.Context, prefix string) (names []string, err error) {
	for token := blob.FirstPageToken; err == nil && len(token) > 0; {
		_, err = r.within(ctx, func(ctx context.Context) (_ bool, err error) {
			var page []*blob.ListObject
			page, token, err = r.bucket.ListPage(ctx, token, 1000, &blob.ListOptions{Prefix: prefix})
			for _, object := range page {
				names = append(names, object.Key)
			}
			return false, err
		})
	}
	return names, err
}

func (r *remote) write(ctx context.Context, name string, data []byte) error {
	r.sighted.Store(nil) // so that nothing is left in a bucket that has just stopped being the archive
	_, err := r.within(ctx, func(ctx context.Context) (bool, error) { return false, writeOnce(ctx, r.bucket, name, data) })
	return err
}

func (r *remote) remove(ctx context.Context, name string) error {
	_, err := r.within(ctx, func(ctx context.Context) (bool, error) {
		err := r.bucket.Delete(ctx, name)
		return err == nil, unlessAbsent(err)
	})
	return err
}

// BeforeWrite lets a package that links a cloud's SDK adjust each write, through its driver's types.
var BeforeWrite = func(*blob.Bucket, func(any) bool) {}

func writeOnce(ctx context.Context, bucket *blob.Bucket, name string, data []byte) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	w, err := bucket.NewWriter(ctx, name, &blob.WriterOptions{
		ContentType: "application/octet-stream",
		IfNotExist:  true,
		BeforeWrite: func(as func(any) bool) error {
			BeforeWrite(bucket, as)
			return nil
		},
	})
	if err != nil {
		return err
	}
	if _, err = w.Write(data); err != nil {
		abort()
		_ = w.Close() // it would report the abort, and hide the cause
		return err
	}
	if err := w.Close(); !isPresent(err) {
		return err
	}
	return nil
}

func unlessAbsent(err error) error {
	if isAbsent(err) {
		return nil
	}
	return err
}
