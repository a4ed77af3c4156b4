package master

import (
	"github.com/natronhq/natron/master/salt"
)

// openDoor takes ret_port for the rest of the process's life, if Salt's protocol is on. It returns what gives the port up.
func (p *process) openDoor() (closeDoor func(), err error) {
	if !p.salt.Enabled {
		return func() {}, nil
	}
	options := p.busOptions()
	door, err := salt.Listen(salt.Config{Options: p.salt, Host: options.Host, Port: options.Port, Bus: p.server.Load, Log: p.options.Log})
	if err != nil {
		return nil, err
	}
	return door.Close, nil
}
