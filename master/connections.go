package master

import (
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/drivers"
	"github.com/natronhq/natron/minion/runtime"
)

// newConnections reads and checks the options of the connections. Nothing is opened before this member leads.
func (t *term) newConnections(s *services, host *runtime.Host) (*connect.Service, error) {
	sinks, err := connect.ReadSinks(t.config.Files, drivers.Sinks())
	if err != nil {
		return nil, err
	}
	sources, err := connect.ReadSources(t.config.Files, drivers.Sources())
	if err != nil {
		return nil, err
	}
	master := connect.Master{
		ID: t.config.ID, Fingerprint: t.bus.Fingerprint(), Store: t.store, Events: s.Events, Intake: s.Intake, Resolve: host.ReadSDB,
		Tasks: t.tasks, Log: t.log,
	}
	service, err := connect.New(master, sinks)
	if err != nil {
		return nil, err
	}
	service.AddSources(sources)
	return service, nil
}
