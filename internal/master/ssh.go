package master

func (m *master) wireSSH() error { return nil }
