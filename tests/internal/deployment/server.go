package deployment

import "github.com/perdure-run/agents/tests/internal/rig"

// A Server is a process that can be killed, and launched again on its port and its data.
type Server struct {
	*rig.Process
	Launch func() (*rig.Process, error)
}

// StartGateway runs `perdure serve`, and returns its URL too.
func (d *Deployment) StartGateway() (*Server, string, error) {
	binary, err := rig.Binary()
	if err != nil {
		return nil, "", err
	}
	listen := address(d.port())
	server, err := d.start(func() (*rig.Process, error) { return rig.Start(d.Env, binary, "serve", "--listen", listen) })
	return server, "http://" + listen, err
}

// startServers runs the program in tests/cmd/servers.
func (d *Deployment) startServers(args ...string) (*Server, error) {
	program, err := rig.Servers()
	if err != nil {
		return nil, err
	}
	return d.start(func() (*rig.Process, error) { return rig.Start(offline, program, args...) })
}

func (d *Deployment) start(launch func() (*rig.Process, error)) (*Server, error) {
	process, err := launch()
	return &Server{process, launch}, d.keep(process, err)
}

func (d *Deployment) keep(process *rig.Process, err error) error {
	if err == nil {
		d.closers = append(d.closers, process.Kill)
	}
	return err
}
