package master

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
)

// wireTree sets up the file server and pillar.
func (m *master) wireTree() error {
	fileserver.Serve(m.bus, m.Host.Files)
	shared := modules.SharedTreeOptions(m.Config.Files)
	bus.Handle(m.bus, modules.TreeOptionsMethod, bus.Minions, func(context.Context, bus.Peer, wire.Nothing) (*value.Dict, error) {
		return shared, nil
	})
	return nil
}
