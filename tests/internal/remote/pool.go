// Package remote hosts a test's agents on worker processes. The workflows, the
// activities, the archive and the live feed are those processes' own. Only the
// model and the tools, which are closures, are called back in the test.
package remote

import (
	"errors"
	"fmt"
	"net/rpc"
	"os"
	"strings"
	"sync"

	"github.com/perdure-run/agents"
	"github.com/perdure-run/agents/tests/internal/rig"
	"github.com/perdure-run/agents/worker"
)

// A Pool is some worker processes, each a copy of the running program.
type Pool struct {
	processes []*rig.Process
	clients   []*rpc.Client
}

// StartPool starts n processes with env. The program must call [ServeIfWorker] first of all.
func StartPool(n int, env []string) (*Pool, error) {
	p := &Pool{}
	for range n {
		if err := p.grow(env); err != nil {
			return nil, errors.Join(err, p.Stop())
		}
	}
	return p, nil
}

func (p *Pool) grow(env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	process, err := rig.Start(env, self, workerArgument)
	if err != nil {
		return err
	}
	p.processes = append(p.processes, process)
	var address string
	if _, err := fmt.Sscanf(process.Output(), "ready %s", &address); err != nil {
		return err
	}
	client, err := rpc.Dial("tcp", address)
	p.clients = append(p.clients, client)
	return err
}

// Stop kills the processes. It reports any that had crashed, or met a data race.
func (p *Pool) Stop() (err error) {
	for _, process := range p.processes {
		if process.Stop(os.Kill) != -1 || strings.Contains(process.Output(), "DATA RACE") {
			err = errors.Join(err, fmt.Errorf("a worker process failed:\n%s", process.Output()))
		}
	}
	return err
}

// Hosting is one agent on every process of a pool.
type Hosting struct {
	pool *Pool
	line *line
	once sync.Once
}

// Host returns once every process has a worker for the agent. It reports
// [ErrNotPortable] for an agent that would not be the same there.
func (p *Pool) Host(agent *agents.Agent, tuning worker.Tuning) (*Hosting, error) {
	order, err := describe(agent, tuning)
	if err != nil {
		return nil, err
	}
	h := &Hosting{pool: p}
	if h.line, err = openLine(*agent); err != nil {
		return nil, err
	}
	order.Line = h.line.address()
	if err := p.callAll("Host", order); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Close stops the agent's workers, as closing a connect.Runtime does.
func (h *Hosting) Close() {
	h.once.Do(func() {
		_ = h.pool.callAll("Stop", h.line.address()) // Pool.Stop reports a process that has died
		h.line.close()
	})
}

func (p *Pool) callAll(method string, argument any) (err error) {
	var calls []*rpc.Call
	for _, client := range p.clients {
		calls = append(calls, client.Go(serviceName+"."+method, argument, new(bool), nil))
	}
	for _, call := range calls {
		err = errors.Join(err, (<-call.Done).Error)
	}
	return err
}
