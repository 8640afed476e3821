package encryption_test

import (
	"context"
	"log"
	"os"

	"go.temporal.io/sdk/client"
	"gocloud.dev/blob/fileblob"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/encryption"
	"github.com/perdure-run/agents/models/mistral"
	"github.com/perdure-run/agents/starter"
	"github.com/perdure-run/agents/worker"
)

// A program that dials Temporal itself gives the same keys to all three parts. This needs a server.
func ExampleKeys_ClientOptions() {
	ctx := context.Background()
	agent := &agents.Agent{Name: "helpdesk", Model: mistral.New("mistral-medium-latest", nil)}
	bucket, err := fileblob.OpenBucket("/srv/archive", nil)
	check(err)

	keys, err := encryption.ParseKeys(os.Getenv("PERDURE_KEYS"))
	check(err)
	c, err := client.Dial(keys.ClientOptions(client.Options{}))
	check(err)
	sessions, err := starter.New(ctx, c, &starter.Options{Archive: bucket, Keys: keys})
	check(err)
	w, err := worker.New(ctx, c, &worker.Options{Archive: bucket, Keys: keys}, agent)
	check(err)

	check(w.Start())
	defer w.Stop()
	_, err = sessions.Run(ctx, agent.Name, agents.Text("Where is order A7?"), nil)
	check(err)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
