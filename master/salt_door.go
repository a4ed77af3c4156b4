package master

import (
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/clients"
)

// openDoor takes ret_port for the rest of the process's life, if Salt's protocol is on. It also opens the sockets of
// Salt's clients, and returns what closes both.
func (p *process) openDoor() (closeDoor func(), err error) {
	if !p.salt.Enabled {
		return func() {}, nil
	}
	options := p.busOptions()
	settings := salt.Config{Options: p.salt, Host: options.Host, Port: options.Port, Bus: p.server.Load, Connections: p.saltPorts.Ret, Log: p.options.Log}
	if p.cluster != nil {
		settings.Member = p.cluster.Self
	}
	door, err := salt.Listen(settings)
	if err != nil {
		return nil, err
	}
	local := clients.New(p.config, p.options.Log)
	door.Serve(local.Handle)
	return func() {
		door.Close()
		local.Close()
	}, nil
}
