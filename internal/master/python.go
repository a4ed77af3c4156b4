package master

func (m *master) wirePython() error { return nil }
