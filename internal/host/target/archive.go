package target

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/store/archive"
)

// drivers names the package to import for each cloud's scheme.
var drivers = map[string]string{
	"s3": "github.com/perdure-run/agents/connect/s3", "gs": "gocloud.dev/blob/gcsblob", "azblob": "gocloud.dev/blob/azureblob",
}

// OpenArchive opens the bucket, and creates nothing. Any scheme but file needs its driver to be linked.
func (t *Target) OpenArchive(ctx context.Context) (*blob.Bucket, error) {
	bucket, err := t.openBucket(ctx)
	if err != nil || t.Bucket != "" {
		return bucket, err
	}
	// A data folder's archive is made by its runtime alone.
	id, _, err := archive.Inspect(ctx, bucket)
	if err == nil && t.ArchiveID != "" {
		err = archive.CheckIdentity(id, t.ArchiveID)
	}
	if err != nil {
		_ = bucket.Close()
		return nil, err
	}
	return bucket, nil
}

// CreateArchive gives the bucket an identity, unless it has one, and returns it. It makes a folder, but no cloud's bucket.
func (t *Target) CreateArchive(ctx context.Context) (string, error) {
	if t.Folder != "" {
		if err := os.MkdirAll(t.Folder, 0o700); err != nil {
			return "", fmt.Errorf("creating the archive: %w", err)
		}
	}
	bucket, err := t.openBucket(ctx)
	if err != nil {
		return "", err
	}
	defer func() { _ = bucket.Close() }()
	return archive.Create(ctx, bucket)
}

func (t *Target) openBucket(ctx context.Context) (*blob.Bucket, error) {
	if t.Folder != "" {
		return archive.OpenFolder(t.Folder)
	}
	address, err := parseBucket(t.Bucket)
	if err != nil {
		return nil, err
	}
	if !blob.DefaultURLMux().ValidBucketScheme(address.Scheme) {
		advice := "a Go program can import one from gocloud.dev/blob"
		if driver, ok := drivers[address.Scheme]; ok {
			advice = fmt.Sprintf("a Go program links it with: import _ %q", driver)
		}
		return nil, fmt.Errorf("this program has no driver for the %s:// in %s; %s", address.Scheme, ArchiveVariable, advice)
	}
	// Other stores than Amazon's may refuse a checksum, or send none, at which its SDK logs a warning for every read.
	for _, checksums := range []string{"request_checksum_calculation", "response_checksum_validation"} {
		if query := address.Query(); address.Scheme == "s3" && query.Has("endpoint") && !query.Has(checksums) {
			address.RawQuery += "&" + checksums + "=when_required"
		}
	}
	bucket, err := blob.OpenBucket(ctx, address.String())
	if err != nil && address.RawQuery != "" {
		// Drivers quote the URL, whose query may hold a secret.
		return nil, errors.New(strings.ReplaceAll(err.Error(), "?"+address.RawQuery, ""))
	}
	return bucket, err
}

// ArchiveName returns the folder, or the bucket's URL without its query.
func (t *Target) ArchiveName() string {
	if t.Folder != "" {
		return t.Folder
	}
	name, _, _ := strings.Cut(t.Bucket, "?")
	return name
}

// parseBucket never quotes the text, which may hold a secret.
func parseBucket(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Scheme == "" || address.Host+address.Path == "":
		return nil, fmt.Errorf("%s must be a bucket URL, such as s3://bucket or file:///folder", ArchiveVariable)
	case address.Scheme != "file" && strings.Contains(text+address.Query().Get("endpoint"), "@"):
		return nil, fmt.Errorf("%s must not hold credentials; give them as its store expects, such as in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", ArchiveVariable)
	case address.Scheme == "s3" && strings.Trim(address.Path, "/") != "":
		// The driver would ignore the path, and write beside whatever else is in the bucket.
		return nil, fmt.Errorf("%s has a path after its bucket; write a folder as s3://bucket?prefix=folder/", ArchiveVariable)
	}
	return address, nil
}

// folderOf returns the path in a file URL. On Windows, file:///C:/x has a slash before its drive.
func folderOf(address *url.URL, separator rune) string {
	path := address.Host + address.Path
	if separator == '\\' && len(path) > 2 && path[0] == '/' && path[2] == ':' {
		path = path[1:]
	}
	return strings.ReplaceAll(path, "/", string(separator))
}
