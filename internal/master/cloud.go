package master

func (m *master) wireCloud() error { return nil }
