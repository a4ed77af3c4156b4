package salt

import "github.com/natronhq/natron/master/salt/connlimit"

const (
	// maxUnproved bounds the connections to publish_port that have answered no probe.
	maxUnproved = 10_000
	// filesPerProxied is what a TLS connection takes: its own socket, and both ends of the one to the bus.
	filesPerProxied = 3
)

// Ports holds the limiters of a process's two ports.
type Ports struct {
	// Ret counts ZeroMQ connections, and TLS connections until they have signed in.
	Ret *connlimit.Limiter
	// Publish counts connections until they have answered a probe.
	Publish *connlimit.Limiter
}

// NewPorts returns the limiters. They leave a quarter of the open files to the log and to minions that have shown their keys.
func NewPorts(o Options, maxOpenFiles int) Ports {
	unproved := min(maxUnproved, maxOpenFiles/4)
	return Ports{
		Ret:     connlimit.New(min(o.MaxConnections, maxOpenFiles/2), o.MaxConnectionsPerAddress),
		Publish: connlimit.New(unproved, min(o.MaxConnectionsPerAddress, unproved/2)),
	}
}
