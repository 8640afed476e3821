package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"gocloud.dev/blob"

	"github.com/perdure-run/agents/internal/archive"
	"github.com/perdure-run/agents/internal/datadir"
)

const (
	archiveVariable = "PERDURE_ARCHIVE"
	natsVariable    = "PERDURE_NATS"
)

// ErrNoRuntime reports a data folder on which no `perdure dev` is running.
var ErrNoRuntime = errors.New("no runtime is running")

// A target is where Temporal, the archive and NATS are.
type target struct {
	temporal client.Options
	// The archive is a folder, or else a bucket URL.
	folder, bucket string
	nats           string
	// unreachable says what to do if Temporal does not answer.
	unreachable error
}

func locate(dataDir string) (*target, error) {
	if dataDir == "" && os.Getenv(archiveVariable) != "" {
		return locateCluster()
	}
	if dataDir == "" && os.Getenv(datadir.Variable) == "" && os.Getenv("TEMPORAL_ADDRESS") != "" {
		return nil, fmt.Errorf("TEMPORAL_ADDRESS names a cluster, but %s is not set: set it to the bucket URL of the cluster's archive", archiveVariable)
	}
	dir, err := datadir.Resolve(dataDir)
	if err != nil {
		return nil, err
	}
	runtime, err := dir.Runtime()
	if err != nil {
		return nil, err
	}
	absent := fmt.Errorf("%w on the data folder %s; start one with `perdure dev`", ErrNoRuntime, dir)
	if runtime.PID == 0 {
		return nil, absent
	}
	return &target{
		temporal:    client.Options{HostPort: datadir.Address(runtime.Port)},
		folder:      dir.Archive(),
		nats:        "nats://" + datadir.Address(runtime.NATSPort),
		unreachable: absent,
	}, nil
}

func locateCluster() (*target, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	t := &target{
		temporal: options, bucket: os.Getenv(archiveVariable), nats: os.Getenv(natsVariable),
		unreachable: fmt.Errorf("no Temporal server answers at %s; check TEMPORAL_ADDRESS and its credentials", cmp.Or(options.HostPort, client.DefaultHostPort)),
	}
	switch address, err := url.Parse(t.bucket); {
	case err != nil || address.Scheme == "":
		return nil, fmt.Errorf("%s must be a bucket URL, such as s3://bucket or file:///folder", archiveVariable)
	case address.Scheme == "file":
		t.folder = filepath.FromSlash(address.Host + address.Path)
	}
	return t, nil
}

func (t *target) openArchive(ctx context.Context) (*blob.Bucket, error) {
	if t.folder != "" {
		return archive.OpenFolder(t.folder)
	}
	return blob.OpenBucket(ctx, t.bucket)
}
