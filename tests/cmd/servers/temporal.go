package main

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"go.temporal.io/server/common/authorization"
	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/log"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/metrics"
	"go.temporal.io/server/common/persistence/sql"
	"go.temporal.io/server/common/persistence/sql/sqlplugin"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/resolver"
	"go.temporal.io/server/schema"
	versions "go.temporal.io/server/schema/postgresql/v12"
	"go.temporal.io/server/temporal"
)

// startTemporal makes its two databases if PostgreSQL lacks them, and registers no namespace.
func startTemporal(postgres, dynamicConfig string, ports []int) error {
	logger := log.NewZapLogger(log.BuildZapLogger(log.Config{Level: "error"}))
	stores := map[string]config.DataStore{}
	for name, version := range map[string]string{"temporal": versions.Version, "visibility": versions.VisibilityVersion} {
		database := config.SQL{
			PluginName: postgresql.PluginName, ConnectAddr: postgres, ConnectProtocol: "tcp", User: "postgres",
			DatabaseName: name, MaxConns: 8, MaxIdleConns: 8,
		}
		if err := createDatabase(database, version, logger); err != nil {
			return fmt.Errorf("creating the database %s: %w", name, err)
		}
		stores[name] = config.DataStore{SQL: &database}
	}

	frontend := fmt.Sprintf("%s:%d", loopback, ports[0])
	c := &config.Config{
		Global:      config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Persistence: config.Persistence{DefaultStore: "temporal", VisibilityStore: "visibility", NumHistoryShards: 4, DataStores: stores},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10, MasterClusterName: "test", CurrentClusterName: "test",
			ClusterInformation: map[string]cluster.ClusterInformation{"test": {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend}},
		},
		DynamicConfigClient: &dynamicconfig.FileBasedClientConfig{Filepath: dynamicConfig, PollInterval: time.Minute},
		PublicClient:        config.PublicClient{HostPort: frontend},
		Services:            map[string]config.Service{},
	}
	hosts := map[primitives.ServiceName]static.Hosts{}
	for i, name := range []primitives.ServiceName{primitives.FrontendService, primitives.HistoryService, primitives.MatchingService, primitives.WorkerService} {
		c.Services[string(name)] = config.Service{RPC: config.RPC{GRPCPort: ports[i], BindOnIP: loopback}}
		hosts[name] = static.SingleLocalHost(fmt.Sprintf("%s:%d", loopback, ports[i]))
	}
	server, err := temporal.NewServer(
		temporal.WithConfig(c), temporal.ForServices(temporal.DefaultServices), temporal.WithStaticHosts(hosts), temporal.WithLogger(logger),
		temporal.WithAuthorizer(authorization.NewNoopAuthorizer()), temporal.WithCustomMetricsHandler(metrics.NoopMetricsHandler),
	)
	if err != nil {
		return err
	}
	return server.Start()
}

// createDatabase does what temporal-sql-tool would.
func createDatabase(database config.SQL, version string, logger log.Logger) error {
	administer := func(c config.SQL, do func(sqlplugin.AdminDB) error) error {
		admin, err := sql.NewSQLAdminDB(sqlplugin.DbKindUnknown, &c, resolver.NewNoopResolver(), logger, metrics.NoopMetricsHandler)
		if err != nil {
			return err
		}
		return errors.Join(do(admin), admin.Close())
	}
	name, initial := database.DatabaseName, database
	initial.DatabaseName = "postgres"
	if err := administer(initial, func(admin sqlplugin.AdminDB) error { return admin.CreateDatabase(name) }); err != nil {
		return err
	}
	tables, err := fs.ReadFile(schema.Assets(), "postgresql/v12/"+name+"/schema.sql")
	if err != nil {
		return err
	}
	return administer(database, func(admin sqlplugin.AdminDB) error {
		if made, err := admin.ListTables(name); err != nil || len(made) > 0 {
			return err
		}
		return errors.Join(admin.Exec(string(tables)), admin.CreateSchemaVersionTables(), admin.UpdateSchemaVersion(name, version, version))
	})
}
