// Package target finds the Temporal server, archive and NATS that the environment points to.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/BurntSushi/toml"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/perdure-run/agents/internal/host/datadir"
)

// The environment variables that describe a cluster, beside Temporal's own.
const (
	ArchiveVariable = "PERDURE_ARCHIVE"
	NATSVariable    = "PERDURE_NATS"
)

// ErrNoRuntime reports a data folder on which no `perdure dev` is running.
var ErrNoRuntime = errors.New("no runtime is running")

// A Target is where Temporal, the archive and NATS are.
type Target struct {
	Temporal client.Options
	// The archive is a folder, or else a bucket URL.
	Folder, Bucket string
	// ArchiveID is the identity that the archive must have, if a data folder records one.
	ArchiveID string
	NATS      string
	// Unreachable says what to do if Temporal does not answer.
	Unreachable error
}

// Locate returns the cluster of the environment, or else the runtime of a data folder.
func Locate(dataDir string) (*Target, error) {
	if dataDir == "" && os.Getenv(ArchiveVariable) != "" {
		return locateCluster()
	}
	dir, err := datadir.Resolve(dataDir)
	if err != nil {
		return nil, err
	}
	runtime, err := dir.Runtime()
	if err != nil {
		return nil, err
	}
	named, folderGiven := os.Getenv("TEMPORAL_ADDRESS"), dataDir != "" || os.Getenv(datadir.Variable) != ""
	if named != "" && !folderGiven && strings.Replace(named, "localhost:", "127.0.0.1:", 1) != datadir.Address(runtime.Port) {
		return nil, fmt.Errorf("TEMPORAL_ADDRESS names a cluster, but %s is not set: set it to the bucket URL of the cluster's archive, or give the data folder of a `perdure dev` in %s", ArchiveVariable, datadir.Variable)
	}
	absent := fmt.Errorf("%w on the data folder %s; start one with `perdure dev`", ErrNoRuntime, dir)
	if runtime.PID == 0 {
		return nil, absent
	}
	return &Target{
		// On loopback, compression only costs time.
		Temporal:    client.Options{HostPort: datadir.Address(runtime.Port), ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}}},
		Folder:      dir.Archive(),
		ArchiveID:   runtime.Archive,
		NATS:        "nats://" + datadir.Address(runtime.NATSPort),
		Unreachable: absent,
	}, nil
}

func locateCluster() (*Target, error) {
	options, err := envconfig.LoadDefaultClientOptions()
	if malformed, ok := errors.AsType[toml.ParseError](err); ok {
		// The parser quotes what it stumbled on, which may be an API key.
		return nil, fmt.Errorf("line %d of Temporal's config file is not valid TOML", malformed.Position.Line)
	} else if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	t := &Target{
		Temporal: options, Bucket: os.Getenv(ArchiveVariable), NATS: os.Getenv(NATSVariable),
		Unreachable: fmt.Errorf("no Temporal server answers at %s; check TEMPORAL_ADDRESS and its credentials", cmp.Or(options.HostPort, client.DefaultHostPort)),
	}
	switch address, err := parseBucket(t.Bucket); {
	case err != nil:
		return nil, err
	case address.Scheme == "file":
		t.Folder = folderOf(address, filepath.Separator)
	}
	return t, nil
}
