package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/client"
	persistencespb "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/common/config"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents/signals"
)

// dropIdleIndexes keeps those that lists and the UI filter by: about ten of
// Temporal's sixty, each of which every write pays for. Other filters still work, by a scan.
func dropIdleIndexes(ctx context.Context, database *config.SQL, attributeColumns map[string]string) error {
	db, err := sql.Open("sqlite", "file:"+database.DatabaseName+"?_pragma=journal_mode=off")
	if err != nil {
		return err
	}
	defer db.Close()
	var names string
	err = db.QueryRowContext(ctx, `SELECT group_concat(name) FROM sqlite_master WHERE type = 'index' AND tbl_name = 'executions_visibility' AND name LIKE 'by%'`).Scan(&names)
	if err != nil {
		return err
	}
	kept := []string{"byworkflowid", "byworkflowtype", "bystatus", "byparentworkflowid", "byrootworkflowid"}
	for column, attribute := range attributeColumns {
		if attribute != signals.UpdatedAtAttribute {
			kept = append(kept, "by"+strings.ToLower(column))
		}
	}
	var drops strings.Builder
	for name := range strings.SplitSeq(names, ",") {
		if i := slices.Index(kept, strings.ReplaceAll(name, "_", "")); i >= 0 {
			kept = slices.Delete(kept, i, i+1)
		} else {
			drops.WriteString("DROP INDEX " + name + ";")
		}
	}
	if len(kept) > 0 {
		return fmt.Errorf("this Temporal server's schema lacks the indexes %v; build with the version in Perdure's go.mod", kept)
	}
	_, err = db.ExecContext(ctx, "BEGIN;"+drops.String()+"COMMIT;")
	return err
}

// Without these indexes, a stretch of an ordered list and the list of schedules each scan every session.
// With no statistics SQLite would prefer other indexes, so made-up ones have it take these wherever they apply.
const listIndexes = `BEGIN;
	CREATE INDEX IF NOT EXISTS listed_at ON executions_visibility (namespace_id, %[1]s) WHERE %[1]s IS NOT NULL;
	CREATE INDEX IF NOT EXISTS listed_as ON executions_visibility (namespace_id, %[2]s, %[1]s) WHERE %[1]s IS NOT NULL;
	CREATE INDEX IF NOT EXISTS schedules ON executions_visibility (namespace_id, TemporalNamespaceDivision) WHERE TemporalNamespaceDivision IS NOT NULL;
	ANALYZE sqlite_schema;
	DELETE FROM sqlite_stat1 WHERE idx IN ('listed_at', 'listed_as', 'schedules');
	INSERT INTO sqlite_stat1 VALUES ('executions_visibility', 'listed_at', '16 16 1'), ('executions_visibility', 'listed_as', '100 100 1 1'),
		('executions_visibility', 'schedules', '2 2 1');
	COMMIT;`

// indexLists runs at every start, so that a folder from an earlier release gains the indexes too.
func (r *Runtime) indexLists(ctx context.Context) error {
	var namespace persistencespb.NamespaceDetail
	if err := r.withDatabase(workflowsFile, func(db *sql.DB) error {
		var data []byte
		err := db.QueryRowContext(ctx, "SELECT data FROM namespaces WHERE name = ?", client.DefaultNamespace).Scan(&data)
		return errors.Join(err, proto.Unmarshal(data, &namespace))
	}); err != nil {
		return fmt.Errorf("reading the namespace from %s: %w", r.dir.File(workflowsFile), err)
	}
	columns := map[string]string{}
	for column, attribute := range namespace.GetConfig().GetCustomSearchAttributeAliases() {
		columns[attribute] = column
	}
	if err := r.withDatabase(listsFile, func(db *sql.DB) error {
		_, err := db.ExecContext(ctx, fmt.Sprintf(listIndexes, columns[signals.UpdatedAtAttribute], columns[signals.StatusAttribute]))
		return err
	}); err != nil {
		return fmt.Errorf("indexing %s: %w", r.dir.File(listsFile), err)
	}
	return nil
}
