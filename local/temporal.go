package local

import (
	"context"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	sdklog "go.temporal.io/sdk/log"
	"go.temporal.io/server/common/authorization"
	servercluster "go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/temporal"

	"github.com/perdure-run/agents/internal/host/datadir"
	"github.com/perdure-run/agents/signals"
)

const (
	loopback    = "127.0.0.1"
	clusterName = "active"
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
	// The default of 128,000 cached workflows would take gigabytes.
	dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 4000,
	// By default the server reports its version and its clients' to Temporal's makers.
	dynamicconfig.EnableServerVersionCheck.Key(): false,

	dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():                  1,
	dynamicconfig.MatchingNumTaskqueueWritePartitions.Key():                 1,
	dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance.Key():        1000,
	dynamicconfig.FrontendMaxConcurrentLongRunningRequestsPerInstance.Key(): 20000,
}

func (r *Runtime) startTemporal(ctx context.Context, internal internalPorts, own *slog.Logger) error {
	logger, err := r.openLog(own)
	if err != nil {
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
		temporal.WithConfig(r.serverConfig(services)),
		temporal.ForServices(temporal.DefaultServices),
		temporal.WithStaticHosts(hosts),
		temporal.WithLogger(logger),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()),
		temporal.WithChainedFrontendGrpcInterceptors(r.scrubWhenAsked(logger)),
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

func (r *Runtime) serverConfig(services map[string]config.Service) *config.Config {
	return &config.Config{
		Global: config.Global{Membership: config.Membership{MaxJoinDuration: 30 * time.Second, BroadcastAddress: loopback}},
		Persistence: config.Persistence{
			DefaultStore: "workflows", VisibilityStore: "lists", NumHistoryShards: 1,
			DataStores: map[string]config.DataStore{"workflows": r.dataStore(workflowsFile), "lists": r.dataStore(listsFile)},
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
