package master

import "github.com/natronhq/natron/internal/fileserver"

// wireTree sets up the file server and pillar.
func (m *master) wireTree() error {
	fileserver.Serve(m.bus, m.Host.Files)
	return nil
}
