package local

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	persistencepb "go.temporal.io/server/api/persistence/v1"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence"
	serversql "go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/perdure-run/agents/internal/core/journal"
	"github.com/perdure-run/agents/internal/store/purge"
	"github.com/perdure-run/agents/local/internal/scrub"
)

// rebuildOnce drops what the databases kept of rows that were deleted without being overwritten, as an earlier release did.
func (r *Runtime) rebuildOnce(ctx context.Context) error {
	if r.record.SecureDelete {
		return nil
	}
	for _, file := range []string{workflowsFile, listsFile} {
		if err := r.withDatabase(file, func(db *sql.DB) error {
			_, err := db.ExecContext(ctx, "VACUUM")
			return err
		}); err != nil {
			return fmt.Errorf("clearing %s of deleted rows, which needs free space of twice its size: %w", r.dir.File(file), err)
		}
	}
	r.record.SecureDelete = true
	return r.dir.SetRuntime(r.record)
}

// scrubWhenAsked serves [purge.ScrubHeader].
func (r *Runtime) scrubWhenAsked(logger log.Logger) grpc.UnaryServerInterceptor {
	// The readers of one scrub would hold up the checkpoint of another.
	var oneAtATime sync.Mutex
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
		describe, ok := request.(*workflowservice.DescribeWorkflowExecutionRequest)
		if !ok || len(metadata.ValueFromIncomingContext(ctx, purge.ScrubHeader)) == 0 {
			return next(ctx, request)
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		sessionID, _ := journal.SessionOfWorkflow(describe.GetExecution().GetWorkflowId())
		err := r.scrub(ctx, workflowsFile, logger, func(db scrub.Database) error {
			return deleteHistories(ctx, db, describe.GetNamespace(), sessionID)
		})
		if err == nil {
			err = r.scrub(ctx, listsFile, logger, func(scrub.Database) error { return nil })
		}
		if _, told := errors.AsType[serviceerror.ServiceError](err); told {
			return nil, err
		} else if err != nil {
			return nil, serviceerror.NewFailedPreconditionf("clearing the data folder's databases: %v", err)
		}
		return next(ctx, request)
	}
}

func (r *Runtime) scrub(ctx context.Context, file string, logger log.Logger, first func(scrub.Database) error) error {
	settings := r.dataStore(file).SQL
	// For the same settings, the plugin hands out the server's own connection.
	writer, err := serversql.NewSQLAdminDB(sqlplugin.DbKindUnknown, settings, resolver.NewNoopResolver(), logger, metrics.NoopMetricsHandler)
	if err != nil {
		return err
	}
	defer writer.Close()
	reader, err := sql.Open("sqlite", "file:"+settings.DatabaseName+"?_pragma=busy_timeout=5000&_pragma=query_only=1")
	if err != nil {
		return err
	}
	defer reader.Close()
	db := scrub.Database{Path: r.dir.File(file), Reader: reader, Exec: writer.Exec}
	if err := first(db); err != nil {
		return err
	}
	return db.Run(ctx)
}

// deleteHistories deletes those of a session whose runs are all gone. The server deletes
// a history only after its run, and keeps for months that of a start which it refused.
func deleteHistories(ctx context.Context, db scrub.Database, namespace, sessionID string) error {
	rows, err := db.Reader.QueryContext(ctx, `SELECT t.shard_id, t.tree_id, t.data, n.id FROM history_tree t, namespaces n WHERE n.name = ? AND instr(t.data, ?)`, namespace, []byte(sessionID))
	if err != nil {
		return err
	}
	defer rows.Close()
	var trees [][]any
	for rows.Next() {
		var shard, runs int
		var treeID, data, namespaceID []byte
		var tree persistencepb.HistoryTreeInfo
		if err := errors.Join(rows.Scan(&shard, &treeID, &data, &namespaceID), proto.Unmarshal(data, &tree)); err != nil {
			return err
		}
		owner, workflowID, _, err := persistence.SplitHistoryGarbageCleanupInfo(tree.GetInfo())
		if err != nil || owner != primitives.UUIDString(namespaceID) || !journal.WorkflowBelongsTo(workflowID, sessionID) {
			continue
		}
		if err := db.Reader.QueryRowContext(ctx, `SELECT count(*) FROM executions WHERE shard_id = ? AND namespace_id = ? AND workflow_id = ?`, shard, namespaceID, workflowID).Scan(&runs); err != nil {
			return err
		} else if runs > 0 {
			return serviceerror.NewWorkflowNotReadyf("the workflow %s is not deleted yet", workflowID)
		}
		trees = append(trees, []any{shard, treeID})
	}
	if err := rows.Err(); err != nil {
		return err
	}
	for _, tree := range trees {
		// The tree's row goes last, so that a scrub that is cut short finds it again.
		for _, table := range []string{"history_node", "history_tree"} {
			if err := db.Exec("DELETE FROM "+table+" WHERE shard_id = ? AND tree_id = ?", tree...); err != nil {
				return err
			}
		}
	}
	return nil
}
