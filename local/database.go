package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"go.temporal.io/sdk/client"
	"go.temporal.io/server/common/config"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/schema/sqlite"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/perdure-run/agents/internal/host/target"
)

// The server has one connection to each file. Lists have their own, because a
// write to them takes as long as a few steps of a workflow, which would wait for it.
const (
	workflowsFile = "temporal.db"
	listsFile     = "visibility.db"
)

func sqliteFile(path string, pragmas map[string]string) *config.SQL {
	pragmas["mode"] = "rwc"
	// The plugin puts the name in a URI as it is.
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), ConnectAttributes: pragmas}
}

func (r *Runtime) dataStore(file string) config.DataStore {
	// Full synchronization: what the server has acknowledged survives a power cut.
	// Secure deletion is what package scrub builds on.
	// The cache is in KiB. SQLite's own 2 MB hold little of a large store's indexes.
	pragmas := map[string]string{"journal_mode": "wal", "synchronous": "2", "secure_delete": "1", "cache_size": "-32768"}
	return config.DataStore{SQL: sqliteFile(r.dir.File(file), pragmas)}
}

// prepareStores makes the archive and databases of a new folder. The workflows' comes last, and so says that all are whole.
func (r *Runtime) prepareStores(ctx context.Context) error {
	if _, err := os.Stat(r.dir.File(workflowsFile)); err == nil {
		if _, err := os.Stat(r.dir.File(listsFile)); err != nil {
			return fmt.Errorf("the data folder has %s without %s; restore the whole folder from a backup: %w", workflowsFile, listsFile, err)
		}
		if err := r.findArchive(ctx); err != nil {
			return err
		}
		return r.rebuildOnce(ctx)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	r.record.SecureDelete = true
	if err := r.createArchive(ctx); err != nil {
		return err
	}
	namespace, err := sqlite.NewNamespaceConfig(clusterName, client.DefaultNamespace, false, target.SearchAttributes())
	if err != nil {
		return err
	}
	namespace.Detail.Config.Retention = durationpb.New(target.Retention)
	if err := r.createDatabase(listsFile, func(draft *config.SQL) error {
		return dropIdleIndexes(ctx, draft, namespace.Detail.GetConfig().GetCustomSearchAttributeAliases())
	}); err != nil {
		return err
	}
	return r.createDatabase(workflowsFile, func(draft *config.SQL) error { return sqlite.CreateNamespaces(draft, namespace) })
}

// createDatabase works under another name, so that a crash cannot leave half of one.
func (r *Runtime) createDatabase(file string, fill func(*config.SQL) error) error {
	path := r.dir.File(file)
	// SQLite would apply the log of an earlier database to this one.
	for _, leftover := range []string{".new", "-wal", "-shm"} {
		if err := os.RemoveAll(path + leftover); err != nil {
			return err
		}
	}
	draft := sqliteFile(path+".new", map[string]string{"journal_mode": "off"})
	if err := sqlite.SetupSchema(draft); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// withDatabase is for the time before the server starts.
func (r *Runtime) withDatabase(file string, use func(*sql.DB) error) error {
	db, err := sql.Open("sqlite", "file:"+r.dataStore(file).SQL.DatabaseName+"?_pragma=secure_delete=1&_pragma=busy_timeout=10000")
	if err != nil {
		return err
	}
	return errors.Join(use(db), db.Close())
}
