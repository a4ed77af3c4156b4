// Package salt is the master's door for Salt's own minions and clients. It speaks Salt's ZeroMQ protocol, and turns each
// request into a call of the services that the NATS door leads to.
package salt

import (
	"math"

	"github.com/natronhq/natron/internal/config"
)

// Options are the master's options for Salt's protocol.
type Options struct {
	Enabled     bool `arg:"salt_protocol" default:"False" doc:"Also serve Salt's own minions and clients, on ret_port and publish_port."`
	PublishPort int  `arg:"publish_port" default:"4505" doc:"Port from which Salt's minions get their jobs."`

	MaxConnections           int `arg:"salt_max_connections" default:"50000" doc:"The most connections on ret_port, apart from Natron's own that have signed in. A Salt minion has two or three."`
	MaxConnectionsPerAddress int `arg:"salt_max_connections_per_address" default:"10000" doc:"The same for one address, other than the master's own."`
}

// ReadOptions returns a master's options.
func ReadOptions(cfg *config.Master) (Options, error) {
	o, err := config.Section[Options](cfg.Files)
	switch {
	case err != nil || !o.Enabled:
		return o, err
	case o.PublishPort < 1 || o.PublishPort > math.MaxUint16:
		return o, cfg.Files.Errorf("publish_port", "publish_port is %d, want 1 to %d", o.PublishPort, math.MaxUint16)
	case o.PublishPort == cfg.Port:
		return o, cfg.Files.Errorf("publish_port", "publish_port and ret_port are both %d, want two ports", cfg.Port)
	case o.MaxConnections < 1:
		return o, cfg.Files.Errorf("salt_max_connections", "salt_max_connections is %d, want at least 1", o.MaxConnections)
	case o.MaxConnectionsPerAddress < 1:
		return o, cfg.Files.Errorf("salt_max_connections_per_address", "salt_max_connections_per_address is %d, want at least 1", o.MaxConnectionsPerAddress)
	}
	return o, nil
}
