// Package cluster prepares and examines the servers that the environment points to.
package cluster

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	namespacepb "go.temporal.io/api/namespace/v1"
	"go.temporal.io/sdk/client"

	"github.com/perdure-run/agents/internal/host/target"
)

// stepTimeout keeps a server that never answers from holding up the other steps.
const stepTimeout = 20 * time.Second

// Doctor examines the servers of a data folder, or with none given those of the
// environment. It looks for workers of the agents named and of all that have open sessions.
func Doctor(ctx context.Context, dataDir string, agents []string) iter.Seq[Finding] {
	v := &visit{dataDir: dataDir, agents: agents}
	return v.take(ctx, []step{
		{"settings", nil, one(v.locate)},
		{"server", []string{"settings"}, one(v.dial)},
		{"namespace", []string{"server"}, one(v.checkNamespace)},
		{"retention", []string{"namespace"}, one(v.checkRetention)},
		{"attributes", []string{"namespace"}, one(v.checkAttributes)},
		{"archive", []string{"settings"}, one(v.checkArchive)},
		{"keys", []string{"archive"}, one(v.checkKeys)},
		{"feed", []string{"settings"}, one(v.checkFeed)},
		{"sessions", []string{"attributes", "keys"}, one(v.checkSessions)},
		{"tasks", []string{"attributes", "keys"}, one(v.checkTasks)},
		{"workers", []string{"namespace"}, v.checkWorkers},
	})
}

// Setup adds what the servers lack, and so can be repeated. With a zero
// retention, a namespace that exists keeps its own and a new one gets [Retention].
// A namespace that has sessions gets an archive only with newArchive.
func Setup(ctx context.Context, dataDir string, retention time.Duration, newArchive bool) iter.Seq[Finding] {
	v := &visit{dataDir: dataDir, retention: retention, newArchive: newArchive}
	return v.take(ctx, []step{
		{"settings", nil, one(v.locate)},
		{"server", []string{"settings"}, one(v.dial)},
		{"namespace", []string{"server"}, one(v.setUpNamespace)},
		{"retention", []string{"namespace"}, one(v.setUpRetention)},
		{"attributes", []string{"namespace"}, one(v.setUpAttributes)},
		{"archive", []string{"namespace"}, one(v.setUpArchive)},
	})
}

// A visit is one run of Doctor or Setup.
type visit struct {
	dataDir    string
	agents     []string
	retention  time.Duration
	newArchive bool

	// Earlier steps fill these in, for the steps that need them.
	target      *target.Target
	temporal    client.Client
	namespace   string
	config      *namespacepb.NamespaceConfig
	archiveKeys []string
	newKey      bool
}

// A step is skipped unless the earlier steps that it needs have passed.
type step struct {
	name  string
	needs []string
	run   func(context.Context) []Finding
}

func one(run func(context.Context) Finding) func(context.Context) []Finding {
	return func(ctx context.Context) []Finding { return []Finding{run(ctx)} }
}

// take yields the findings of each step as it ends, until ctx does.
func (v *visit) take(ctx context.Context, steps []step) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		defer func() {
			if v.temporal != nil {
				v.temporal.Close()
			}
		}()
		var broken []string
		for _, s := range steps {
			for _, f := range s.take(ctx, broken) {
				f.Check = s.name
				if f.Status == Failed || f.Status == Skipped {
					broken = append(broken, s.name)
				}
				if ctx.Err() != nil || !yield(f) {
					return
				}
			}
		}
	}
}

func (s step) take(ctx context.Context, broken []string) []Finding {
	for _, need := range s.needs {
		if slices.Contains(broken, need) {
			return []Finding{{Status: Skipped, Detail: fmt.Sprintf("needs the %s", need)}}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return s.run(ctx)
}
