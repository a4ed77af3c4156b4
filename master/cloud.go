package master

import "github.com/natronhq/natron/runners/cloud"

func (m *master) wireCloud() error {
	m.Cloud = cloud.NewService(m.ctx, cloud.Site{Config: m.Config, Store: m.Store, Jobs: m.Jobs, Fingerprint: m.Fingerprint, Log: m.options.Log})
	m.observers = append(m.observers, m.Cloud.Observe)
	return nil
}
