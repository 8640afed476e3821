package local

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/cenkalti/backoff/v5"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/server/common/authorization"
	servercluster "go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	sqliteplugin "go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/schema/sqlite"
	"go.temporal.io/server/temporal"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/perdure-run/agents/internal/cluster"
	"github.com/perdure-run/agents/internal/datadir"
	"github.com/perdure-run/agents/signals"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "active"
	logFile     = "temporal.log"
)

// tuning changes the server's defaults where they suit a large cluster and not one process.
var tuning = dynamicconfig.StaticClient{
	// At the default of 20 polls a second, every hop between workflows waits for a 50 ms step.
	dynamicconfig.TransferProcessorMaxPollRPS.Key():   10000,
	dynamicconfig.TimerProcessorMaxPollRPS.Key():      10000,
	dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 100,
	dynamicconfig.TimerProcessorMaxTimeShift.Key():    100 * time.Millisecond,
	// A workflow is deleted, and a restart skips finished work, only as far as these have checkpointed.
	dynamicconfig.TransferProcessorUpdateAckInterval.Key():   2 * time.Second,
	dynamicconfig.VisibilityProcessorUpdateAckInterval.Key(): 2 * time.Second,
	// An interrupt is pushed to its model call or tool, and need not wait for a heartbeat.
	dynamicconfig.EnableCancelActivityWorkerCommand.Key(): true,
	dynamicconfig.WorkerCommandsEnabled.Key():             true,
	// A worker that is stopping is handed no task that would then have to time out.
	dynamicconfig.EnableCancelWorkerPollsOnShutdown.Key(): true,
	// By default the server reports its version and its clients' to Temporal's makers.
	dynamicconfig.EnableServerVersionCheck.Key(): false,

	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():                  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key():                 1,
	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        1000,
	dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): 20000,
}

func (r *Runtime) startTemporal(ctx context.Context, internal internalPorts) error {
	database, err := r.prepareDatabase()
	if err != nil {
		return err
	}
	// The log starts afresh with each run, so it cannot grow without end.
	if err := os.WriteFile(r.dir.File(logFile), nil, 0o600); err != nil {
		return err
	}
	services, hosts := map[string]config.Service{}, map[primitives.ServiceName]static.Hosts{}
	for name, port := range map[primitives.ServiceName]int{
		primitives.FrontendService: r.record.Port,
		primitives.HistoryService:  internal[0],
		primitives.MatchingService: internal[1],
		primitives.WorkerService:   internal[2],
	} {
		services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
		hosts[name] = static.SingleLocalHost(datadir.Address(port))
	}

	server, err := temporal.NewServer(
		temporal.WithConfig(r.serverConfig(database, services)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error", OutputFile: r.dir.File(logFile)}))),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithDynamicConfigClient(tuning),
		temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	r.closers = append(r.closers, func() { _ = server.Stop() })
	return r.awaitTemporal(ctx)
}

func (r *Runtime) serverConfig(database *config.SQL, services map[string]config.Service) *config.Config {
	return &config.Config{
		Global: config.Global{Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore: sqliteplugin.PluginName, VisibilityStore: sqliteplugin.PluginName, NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{sqliteplugin.PluginName: {SQL: database}},
		},
		ClusterMetadata: &servercluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: clusterName, CurrentClusterName: clusterName,
			ClusterInformation: map[string]servercluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: r.Address()},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		Services:            services,
		PublicClient:        config.PublicClient{HostPort: r.Address()},
	}
}

func sqliteFile(path string, pragmas map[string]string) *config.SQL {
	pragmas["mode"] = "rwc"
	// The plugin puts the name in a URI as it is.
	return &config.SQL{PluginName: sqliteplugin.PluginName, DatabaseName: (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath(), ConnectAttributes: pragmas}
}

// prepareDatabase makes a new database under another name, so that a crash cannot leave half of one.
func (r *Runtime) prepareDatabase() (*config.SQL, error) {
	path := r.dir.File("temporal.db")
	// Full synchronization: what the server has acknowledged survives a power cut.
	database := sqliteFile(path, map[string]string{"journal_mode": "wal", "synchronous": "2"})
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return database, err
	}
	if err := os.RemoveAll(path + ".new"); err != nil {
		return nil, err
	}
	draft := sqliteFile(path+".new", map[string]string{"journal_mode": "off"})
	namespace, err := sqlite.NewNamespaceConfig(clusterName, client.DefaultNamespace, false, cluster.SearchAttributes())
	if err != nil {
		return nil, err
	}
	namespace.Detail.Config.Retention = durationpb.New(cluster.Retention)
	if err := sqlite.SetupSchema(draft); err != nil {
		return nil, err
	}
	if err := sqlite.CreateNamespaces(draft, namespace); err != nil {
		return nil, err
	}
	return database, os.Rename(path+".new", path)
}

// awaitTemporal returns once every service answers.
func (r *Runtime) awaitTemporal(ctx context.Context) error {
	c, err := client.NewLazyClient(client.Options{HostPort: r.Address(), Logger: sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		_, err := c.DescribeTaskQueue(ctx, signals.TaskQueue(""), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	return err
}
