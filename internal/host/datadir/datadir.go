// Package datadir is the layout of the data folder, through which programs find the local runtime.
package datadir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

// Variable names the environment variable that holds the data folder.
const Variable = "PERDURE_DATA"

// ErrInUse reports a data folder that another runtime has.
var ErrInUse = errors.New("in use")

// A Dir is the absolute path of a data folder.
type Dir string

// Resolve returns the folder given, or else the one in the environment, or else the user's.
func Resolve(given string) (Dir, error) {
	path := cmp.Or(given, os.Getenv(Variable))
	if path == "" {
		base, err := userData()
		if err != nil {
			return "", fmt.Errorf("no data folder: set %s: %w", Variable, err)
		}
		path = filepath.Join(base, "perdure")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

func userData() (string, error) {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return os.UserConfigDir()
	}
	if path := os.Getenv("XDG_DATA_HOME"); path != "" {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}

// Archive returns the archive's folder.
func (d Dir) Archive() string { return d.File("archive") }

// File returns the path of a file in the folder.
func (d Dir) File(name string) string { return filepath.Join(string(d), name) }

// Runtime says which runtime has, or last had, the folder.
type Runtime struct {
	// PID is zero once the runtime has stopped.
	PID     int       `json:"pid"`
	Program string    `json:"program"`
	Since   time.Time `json:"since"`
	// The ports are on 127.0.0.1.
	Port     int `json:"port"`
	UIPort   int `json:"ui_port"`
	NATSPort int `json:"nats_port"`
	// Archive is the identity of the folder's archive, by which another in its place is known.
	Archive string `json:"archive,omitempty"`
	// SecureDelete says that the databases have overwritten all that they deleted.
	// A release that does not do so drops this field, as it rewrites the record.
	SecureDelete bool `json:"secure_delete,omitempty"`
}

// Address returns the loopback address of a port.
func Address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

const runtimeFile = "runtime.json"

// Runtime returns the folder's runtime, or a zero one if it has had none.
func (d Dir) Runtime() (r Runtime, err error) {
	data, err := os.ReadFile(d.File(runtimeFile))
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return Runtime{}, fmt.Errorf("reading %s: %w", d.File(runtimeFile), err)
	}
	return r, nil
}

// SetRuntime replaces the record of the folder's runtime in one step.
func (d Dir) SetRuntime(r Runtime) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	draft := d.File(runtimeFile + ".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.File(runtimeFile))
}
