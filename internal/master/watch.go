package master

func (m *master) wireWatch() error { return nil }
