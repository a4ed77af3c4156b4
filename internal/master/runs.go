package master

import "github.com/natronhq/natron/orchestrate"

func (m *master) wireRuns() error {
	runs := &orchestrate.Driver{Store: m.Store, Jobs: m.dispatcher(), MasterID: m.Config.ID, Timeout: m.Config.Timeout}
	m.observers = append(m.observers, m.observeLocal, runs.Observe)
	return nil
}
