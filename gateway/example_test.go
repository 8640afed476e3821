package gateway_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/perdure-run/agents/connect"
	"github.com/perdure-run/agents/gateway"
)

// This mounts the API and the console under /agents/, for a running `perdure dev` or a cluster.
func Example() {
	ctx := context.Background()
	runtime, err := connect.Open(ctx, nil)
	if err != nil {
		log.Fatal(err)
	}
	handler, err := gateway.New(ctx, runtime.Client(), &gateway.Options{
		URL:    "http://localhost:8080/agents",
		Tokens: []gateway.Token{{Secret: os.Getenv("TREASURER_TOKEN"), Name: "treasurer", Roles: []gateway.Role{gateway.RoleApprover}}},
	})
	if err != nil {
		log.Fatal(err)
	}

	mux := http.NewServeMux()
	mux.Handle("/agents/", http.StripPrefix("/agents", handler))
	server := &http.Server{Addr: "localhost:8080", Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	server.RegisterOnShutdown(handler.EndStreams)
	log.Fatal(server.ListenAndServe())
}
