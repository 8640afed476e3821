package local

import (
	"github.com/temporalio/ui-server/v2/server"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/server_options"
	"go.temporal.io/sdk/client"
)

func (r *Runtime) startUI() {
	ui := server.NewServer(server_options.WithConfigProvider(&config.Config{
		TemporalGRPCAddress: r.Address(),
		Host:                loopback,
		Port:                r.record.UIPort,
		EnableUI:            true,
		DefaultNamespace:    client.DefaultNamespace,
		CORS:                config.CORS{CookieInsecure: true}, // it is served over plain HTTP
		DisableNewsFetch:    true,
		HideLogs:            true,
	}))
	go func() { _ = ui.Start() }() // it reports its own errors
	r.closers = append(r.closers, ui.Stop)
}
