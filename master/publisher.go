package master

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/master/rpc"
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/guards"
	"github.com/natronhq/natron/master/salt/publisher"
)

// newLink returns how a term reaches minions. With Salt's protocol on, it takes publish_port until the term ends, and also
// returns the publisher.
func (p *process) newLink(t *term, jobs *jobs.Service) (publisher.Link, *publisher.Publisher, error) {
	link := rpc.Link{Server: t.bus, Dispatched: p.options.Dispatched}
	protocol, err := config.Section[salt.Options](p.config.Files)
	if err != nil || !protocol.Enabled {
		return link, nil, err
	}
	options, err := config.Section[publisher.Options](p.config.Files)
	if err != nil {
		return nil, nil, err
	}
	pub, err := publisher.New(options, p.saltPorts.Publish, t.store, jobs, t.tasks, t.log)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(p.busOptions().Host, strconv.Itoa(protocol.PublishPort)))
	if err != nil {
		return nil, nil, fmt.Errorf("cannot take publish_port; is Salt's master still running? %w", err)
	}
	jobs.Guard = guards.Check
	if p.cluster != nil {
		pub.Join(t.bus, p.cluster)
	}
	pub.KeepAddresses(filepath.Join(p.config.DataDir, "salt.addresses"))
	pub.Serve(listener)
	return pub.Beside(link), pub, nil
}
