package master

import (
	"maps"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// wireSSH lets jobs reach the hosts of the roster.
func (m *master) wireSSH() error {
	table := maps.Clone(m.Functions[wire.Runner])
	table[runners.SSHRunner.Name] = runners.SSHRunner
	m.Functions = maps.Clone(m.Functions)
	m.Functions[wire.Runner] = table
	return nil
}
